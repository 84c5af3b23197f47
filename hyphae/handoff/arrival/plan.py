"""Work out the whole of an arrival without writing anything: the move, or what blocks it."""

from dataclasses import dataclass
from functools import cached_property

from hyphae.errors import HyphaeError
from hyphae.git.repo import DETACHED, HEADS, Repo
from hyphae.git.status import EXECUTABLE, FILE, LINK, before_operation, mode_on_disk
from hyphae.git.work_tree.merging import merge_commits
from hyphae.git.work_tree.refs import commits_only_in, work_tree_on
from hyphae.handoff.arrival.combining import ThreeWay, Trees, differences
from hyphae.handoff.arrival.incoming import Incoming, Landing, Step
from hyphae.handoff.arrival.move import Move, Side
from hyphae.handoff.arrival.moving import beyond_git, uncommitted
from hyphae.handoff.arrival.writes import Writes
from hyphae.machine.set_aside import OnlyCopy
from hyphae.results import Merged, Obstacle
from hyphae.store.layout import PrivateFiles
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import command, counted, shell_word, some_of
from hyphae.text.times import now
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import State, TakeOver, branch_of
from hyphae.work.snapshot import state_here

MOST_NAMED = 200


@dataclass(frozen=True)
class Wishes:
    dry_run: bool = False
    diff: bool = False  # a dry run that shows the other side
    merge: bool = False  # make a merge commit, and leave markers, where it takes that
    set_aside: bool = False  # put this clone's own work away
    work_tree: bool = False  # arrive in the branch's own work tree, and make that if need be
    unverified: bool = False  # take the code of a parcel from before sealing, which cannot prove whose it is
    checks_out: bool = True  # else only the branch moves, and only if nothing of this clone's is in the way


def obstacle(kind: str, cause: str, remedy: str, names: list[str] | None = None) -> Obstacle:
    return {"kind": kind, "cause": cause, "remedy": remedy, "names": (names or [])[:MOST_NAMED]}


class Plan:
    """`move` is None when there is no branch to go to, or something is in the way that nothing can set aside."""

    def __init__(self, store: Store, repo: Repo, incoming: Incoming, wishes: Wishes) -> None:
        self._store, self._repo, self._incoming, self._wishes = store, repo, incoming, wishes
        self.labels = (store.identity.machine, incoming.choice.machine or incoming.remote)
        self.obstacles: list[Obstacle] = []
        self.move: Move | None = None
        self.only_copy = OnlyCopy([], [])
        self.at_risk: list[str] = []  # the files with own edits that `git merge --abort` would discard
        self.removed: list[str] = []  # uncommitted files that go, but for those that are set aside
        self.merged: Merged | None = None
        self.conflicts: list[str] = []
        self.submodules: list[str] = []  # those whose commit changes
        self.follows = False  # whether the branch loses commits
        self.diff = ""
        self._bases = incoming.shared_bases(incoming.branch)
        landing = incoming.landing([base.state.head for base in self._bases])
        if landing and not wishes.checks_out:
            self._plan_branch_alone(landing)
        elif landing and not self._is_unfit(landing):
            self._plan_check_out(landing)
        if self.move:
            self._plan_upstream(
                self.move, landing.commit if landing and not wishes.checks_out else self.move.after.head
            )
            self._plan_take_over(self.move)

    def _plan_branch_alone(self, landing: Landing) -> None:
        repo, branch = self._repo, self._incoming.branch
        if landing.own or landing.is_stale or self._incoming.changed or clashing_branch(repo, branch):
            remedy = f"To see why, and the ways on: {command('git hyphae arrive', branch)}"
            self._block("commits", f"{branch} cannot simply follow {self.labels[1]}.", remedy, list(landing.own))
            return
        self.move = Move(branch, Side(repo.branch(), repo.head), Side(repo.branch(), repo.head))
        if (local := repo.refs().get(HEADS + branch, "")) != landing.commit:
            self.move.before.branches[HEADS + branch], self.move.after.branches[HEADS + branch] = local, landing.commit

    def _plan_check_out(self, landing: Landing) -> None:
        repo, incoming = self._repo, self._incoming
        before, after = Side(repo.branch(), repo.head), Side(incoming.branch, landing.commit)
        self.move = move = Move(incoming.choice.key, before, after)
        self._ours = state_here(repo)
        anchor, conflicts = self._plan_commits(move, landing)
        trees = self._plan_trees(move, anchor, conflicts)
        self._plan_writes(move, trees)

    @property
    def remote_is_ahead(self) -> bool:
        """Whether the remote's branch has commits that the other machine had not seen, and that do not arrive."""
        work, tip = self._incoming.work, self._incoming.tip
        if not (work and self.move) or tip in ("", work.upstream.tip):
            return False
        return not self._repo.is_ancestor(tip, self.move.after.head)

    def _hint(self, flag: str) -> str:
        elsewhere = ["--work-tree"] if self._wishes.work_tree and flag != "--work-tree" else []
        return command(" ".join(["git hyphae arrive", *elsewhere, flag]), self._incoming.choice.key)

    def _block(self, kind: str, cause: str, remedy: str, names: list[str] | None = None) -> None:
        self.obstacles.append(obstacle(kind, cause, remedy, names))

    def _ways_on(self, merge: str) -> str:
        look = "" if self._wishes.diff else f"To see the other side: {self._hint('--diff')}\n"
        return f"{look}To {merge}: {self._hint('--merge')}\nTo put yours away: {self._hint('--set-aside')}"

    def _is_unfit(self, landing: Landing) -> bool:
        repo, branch = self._repo, self._incoming.branch
        beside = f"Or arrive in a work tree of its own: {self._hint('--work-tree')}"
        beside = beside if branch not in (repo.branch(), before_operation(repo)[0]) else ""
        if branch and branch != repo.branch() and (other := home_as_tilde(work_tree_on(repo, branch))):
            remedy = f"Arrive there: {self._hint('--work-tree')}"
            self._block("work_tree", f"{branch} is checked out in {other}.", remedy, [other])
        elif operation := repo.operation():
            remedy = f"Finish it, or give it up: git {operation} --abort\n{beside}".rstrip()
            self._block("operation", f"A {operation} is in progress here.", remedy)
        elif fields := repo.must("ls-files", "--unmerged", "-z").fields:
            unmerged = list(dict.fromkeys(field.partition("\t")[2] for field in fields))
            remedy = f"Resolve them, and `git add` each.\n{beside}".rstrip()
            self._block("conflicts", f"There are conflicts in {some_of(unmerged)}.", remedy, unmerged)
        elif landing.step is Step.CREATE and (clash := clashing_branch(repo, branch)):
            remedy = f"Rename it: git branch -m {shell_word(clash)} NAME"
            self._block("branch_name", f"Git cannot have both {clash} and {branch}.", remedy, [clash])
        return bool(self.obstacles)

    # The branch

    def _plan_commits(self, move: Move, landing: Landing) -> tuple[str, dict[str, list[str]]]:
        """Returns the commit from which the two sides' files are merged, and the conflicts between their commits."""
        repo, incoming, force = self._repo, self._incoming, self._wishes.set_aside
        local = repo.refs().get(HEADS + incoming.branch, "") if incoming.branch else ""
        head = incoming.work.state.head if incoming.work else landing.commit
        # A detached HEAD here counts as the same line of work as a detached one there.
        anchor, own = local if incoming.branch or move.before.branch else repo.head, list(landing.own)
        conflicts: dict[str, list[str]] = {}
        self._has_own_commits = bool(own) and not force
        if landing.step is Step.STAY:
            anchor = head
        elif not own or force:
            self.follows = landing.step is Step.FOLLOW
            self.only_copy.commits.extend(self._only_here(own, landing.commit))
        elif incoming.work and self._made_no_commits(head, local):
            anchor, move.after.head = head, local
        else:
            anchor, conflicts = self._merge_commits(move, local, head, landing)
        if incoming.branch and local != move.after.head:
            move.before.branches[HEADS + incoming.branch] = local
            move.after.branches[HEADS + incoming.branch] = move.after.head
        if not move.before.branch and repo.head:
            self._plan_detached_commits(move)
        if landing.is_stale and not force and move.after.head != local:
            cause = f"{incoming.branch} was rewritten on {incoming.remote} after {incoming.choice.machine} left it."
            remedy = f"To take the parcel with the dropped commits all the same: {self._hint('--set-aside')}"
            self._block("rewritten", cause, remedy)
        return anchor, conflicts

    def _only_here(self, own: list[str], kept: str) -> list[str]:
        """Those of these commits that no other ref has."""
        refs = self._repo.refs().items()
        others = [commit for ref, commit in refs if ref != HEADS + self._incoming.branch]
        unshared = set(commits_only_in(self._repo, own, [kept, self._incoming.tip, *others])) if own else set()
        return [commit for commit in own if commit in unshared]

    def _made_no_commits(self, head: str, local: str) -> bool:
        """Whether the other machine still stands on a commit that this one has gone on from, or has rewritten."""
        return not head or any(base.state.head == head for base in self._bases) or self._repo.is_ancestor(head, local)

    def _merge_commits(self, move: Move, local: str, head: str, landing: Landing) -> tuple[str, dict[str, list[str]]]:
        repo, own = self._repo, list(landing.own)
        bases = repo.run("merge-base", "--all", local, head).text.split()
        cause = f"This clone has {counted(len(own), 'commit')} that the arriving work lacks"
        cause += f": {some_of([commit[:7] for commit in own])}."
        if landing.is_rewritten or landing.is_stale or not bases:
            remedy = f"Put them away, and afterwards cherry-pick those that you want: {self._hint('--set-aside')}"
            self._block("commits", cause, remedy, own)
            return local, {}
        if not self._wishes.merge:
            self._block("commits", cause, self._ways_on("merge the two"), own)
        merged = merge_commits(repo, bases, local, head, self.labels, PrivateFiles(repo).tmp)
        message = f"Merge the work on {self._incoming.branch} from {self.labels[1]}\n"
        move.after.head = local
        if merged.conflicts:
            move.after.git_files = {"MERGE_HEAD": f"{head}\n", "MERGE_MSG": message}
            move.before.git_files = dict.fromkeys(move.after.git_files, "")
        elif not (self.obstacles or self._wishes.dry_run):
            move.after.head = self._merge_commit(merged.tree, local, head, message)
        return bases[0], merged.conflicts

    def _merge_commit(self, tree: str, local: str, head: str, message: str) -> str:
        signing = ["-S"] if self._repo.config.flag("commit.gpgsign") else []  # commit-tree ignores the setting
        arguments = ("commit-tree", *signing, "-p", local, "-p", head, "-m", message, tree)
        if not (made := self._repo.run(*arguments, terminal=self._store.caller.terminal)).ok:
            raise HyphaeError(f"Git could not make the merge commit: {made.reason}.", "Nothing was changed.")
        return made.text

    def _plan_detached_commits(self, move: Move) -> None:
        shared = [base.state.head for base in self._incoming.shared_bases("")]
        own = commits_only_in(self._repo, [move.before.head], [move.after.head, *shared], other_refs=True)
        if self._wishes.set_aside:
            self.only_copy.commits.extend(own)
        elif own:
            cause = f"This work tree has {counted(len(own), 'commit')} on no branch."
            remedy = f"Keep them with `git branch NAME`, or put them away: {self._hint('--set-aside')}"
            self._block("commits", cause, remedy, own)

    # The index and the files

    def _plan_trees(self, move: Move, anchor: str, conflicts: dict[str, list[str]]) -> Trees:
        """First the two states of the arriving branch come together. Then HEAD leaves its own, if that is another."""
        repo, incoming, work, wishes = self._repo, self._incoming, self._incoming.work, self._wishes
        is_same_branch = move.before.branch == incoming.branch
        local = repo.refs().get(HEADS + incoming.branch, "")
        ours = self._ours.state if is_same_branch else State(local, local, local)
        head = incoming.tip if self._has_own_commits else move.after.head
        theirs = work.state if work else State(head, head, head)
        trees = Trees(theirs.index, theirs.work_tree, conflicts)
        if wishes.diff and not (is_same_branch or local):
            anchor = repo.merge_base(repo.head, theirs.head)
            ours = State(anchor, anchor, anchor)
        unseen = [] if not work else [""] if work.stop else work.unseen
        # Mostly there is nothing to merge: no work here, or just the copy that the other machine went on from.
        is_copy = not unseen and [base.state for base in self._bases[:1]] == [ours]
        if wishes.diff or ours.head != anchor or (ours.has_changes and not is_copy):
            both = ThreeWay(repo, anchor, ours, trees)
            if base := incoming.newest_base(self._bases):
                both.begin_at(base, unseen_there=unseen, honours_reverts=not wishes.set_aside)
            self.diff = both.diff() if wishes.diff else ""
            trees = self._replace(both, move) if wishes.set_aside and is_same_branch else self._merge(both, anchor)
            if move.after.git_files and is_same_branch:
                reset = {*trees.conflicts, *differences(repo, move.after.head, trees.index)}
                own = reset.intersection(both.here, self._dirty)
                self.at_risk = sorted(path for path in own if mode_on_disk(repo, path) in (FILE, EXECUTABLE, LINK))
        return trees if is_same_branch else self._leave_branch(move, trees)

    def _merge(self, both: ThreeWay, anchor: str) -> Trees:
        trees, here, there = both.merged(self.labels), both.here, both.there
        self.conflicts = sorted(trees.conflicts)
        if self.conflicts and not (self._wishes.merge or self.obstacles):
            cause = f"Both machines have changed the same part of {some_of(self.conflicts, 10)}."
            self._block("changes", cause, self._ways_on("merge them, with conflict markers"), self.conflicts)
        own = here if self._has_own_commits or anchor == self._ours.state.head else self._dirty.intersection(here)
        if self._has_own_commits or (own and there):
            self.merged = {
                "here": sorted(set(own).difference(there)),
                "there": sorted(set(there).difference(here)),
                "both": sorted(set(here).intersection(there)),
            }
        # The stages of a conflict take the place of what was staged.
        staged, files = both.index, both.files
        self.only_copy.files.extend(
            path
            for path in self.conflicts
            if path in staged.changed(staged.ours) and path in self._staged
            if files.ours.get(path) != staged.ours.get(path) and path in files.clashes()
        )
        return trees

    def _replace(self, both: ThreeWay, move: Move) -> Trees:
        """With --set-aside. Where only pushed commits come, changes that they do not touch stay, as after a pull."""
        clashes, takes_all = both.clashes, bool(self._incoming.work)
        unrelated = {path for path in both.here if both.is_untracked(path) and path not in both.files.theirs}
        away = [path for path in both.here if path in clashes or (takes_all and path not in unrelated)]
        if move.before.head == move.after.head:  # what differs because of commits that stay is no change to put away
            away = [path for path in away if path in self._dirty or path in clashes]
        self.only_copy.files.extend(path for path in away if path in self._dirty)
        return both.theirs_with(set(both.here).difference(away))

    def _leave_branch(self, move: Move, trees: Trees) -> Trees:
        """HEAD is on another branch. Its untracked files come along; its other changes would mix two pieces of work."""
        if not self._ours.state.has_changes:
            return trees
        leaving = ThreeWay(self._repo, move.before.head, self._ours.state, trees)
        if base := self._incoming.newest_base(self._incoming.shared_bases(move.before.branch)):
            leaving.begin_at(base)
        clashes = leaving.clashes
        away = [path for path in leaving.here if path in clashes or not leaving.is_untracked(path)]
        if not base:
            self._withdraw_take_over(move, is_put_away=bool(away))
        elif base.has_changes:  # they leave this work tree, so another machine's copy of them must wait again
            key = move.before.branch or DETACHED
            earlier = move.before.take_overs[key] = self._take_overs.get(key)
            move.after.take_overs[key] = (earlier or TakeOver(0, {}))._replace(gave_way=True)
        if self._wishes.set_aside:
            self.only_copy.files.extend(self._unless_still_offered(move.before.branch, away))
        elif away:
            cause = f"Uncommitted changes here are in the way: {some_of(away, 10)}."
            remedy = (
                f"To leave them be, and arrive in a work tree of its own: {self._hint('--work-tree')}\n"
                f"Or commit them, or put them away: {self._hint('--set-aside')}"
            )
            self._block("changes", cause, remedy, away)
        return leaving.theirs_with(set(leaving.here).difference(away))

    def _unless_still_offered(self, branch: str, paths: list[str]) -> list[str]:
        """Work that arrived and is untouched is also in its parcel, which waits again."""
        arrived = [its.arrived for key, its in self._take_overs.items() if branch_of(key) == branch]
        offered = [
            work.state for sender in self._incoming.choice.all_senders for work in sender.manifest.works.values()
        ]
        is_copy = self._ours.state in offered and any(its and its.state == self._ours.state for its in arrived)
        return [] if is_copy else paths

    @cached_property
    def _staged(self) -> set[str]:
        return set(differences(self._repo, self._ours.state.head, self._ours.state.index))

    @cached_property
    def _dirty(self) -> set[str]:
        return self._staged | set(differences(self._repo, self._ours.state.index, self._ours.state.work_tree))

    def _plan_writes(self, move: Move, trees: Trees) -> None:
        """A file that git does not show is never set aside."""
        writes = Writes(self._store, self._repo, self._incoming, move, self._ours, trees)
        self.submodules = writes.submodules
        if self._wishes.set_aside:
            self.only_copy.files.extend(path for path in writes.shown if path not in self.only_copy.files)
        elif writes.shown:
            cause = f"It would overwrite {some_of(writes.shown, 10)}, which cannot be merged."
            self._block(
                "changes", cause, f"Move them away, or put them away: {self._hint('--set-aside')}", writes.shown
            )
        if writes.hidden:
            cause = f"It would overwrite {some_of(writes.hidden, 10)}, which git ignores or was told to skip."
            self._block("ignored", cause, "Move them away first.", writes.hidden)
        self.only_copy.files.extend(beyond_git(self._repo, move.before.files, self.only_copy.files))
        if self._ours.state.has_changes and not self.obstacles:
            gone = {path for path, its in move.after.files.items() if move.before.files[path].is_file and not its.entry}
            lost = uncommitted(self._repo, sorted(gone.difference(self.only_copy.files)), move.before)
            self.removed = [path for path in lost if path in self._dirty]  # else only a filter makes its bytes differ

    # The upstream, and hyphae's notes

    def _plan_upstream(self, move: Move, head: str) -> None:
        repo, incoming = self._repo, self._incoming
        branch, remote, ref = incoming.branch, incoming.remote, incoming.remote_ref
        if not branch:
            return
        if incoming.has_upstream and not repo.config.get(f"branch.{branch}.merge"):
            for key, value in ((f"branch.{branch}.remote", remote), (f"branch.{branch}.merge", ref)):
                move.before.config[key], move.after.config[key] = repo.config.get(key), value
        if not incoming.tip:
            return
        if not (tracking := incoming.tracking):
            # A single-branch clone. With the `*`, its fetches still work once the branch has been deleted.
            tracking = f"refs/remotes/{remote}/{ref.removeprefix(HEADS)}"
            refspec = f"+{ref}*:{tracking}*"
            move.before.refspecs[refspec], move.after.refspecs[refspec] = "", remote
        old = repo.refs().get(tracking, "")
        if tracking.startswith("refs/remotes/") and (new := self._tip_taken_in(head, old)) != old:
            move.before.tracking_refs[tracking], move.after.tracking_refs[tracking] = old, new

    def _tip_taken_in(self, head: str, old: str) -> str:
        """Commits that neither machine has seen stay out of the tracking ref, so --force-with-lease guards them."""
        repo, tip = self._repo, self._incoming.tip
        seen = self._incoming.work.upstream.tip if self._incoming.work else ""
        if tip in (old, seen) or (head and repo.is_ancestor(tip, head)):
            return tip
        if seen and self._incoming.is_whole(seen) and (not old or repo.is_ancestor(old, seen)):
            return seen
        return old or (head and repo.merge_base(tip, head)) or tip

    @cached_property
    def _take_overs(self) -> dict[str, TakeOver]:
        return WorkLedger(self._repo).take_overs()

    def _plan_take_over(self, move: Move) -> None:
        earlier = self._take_overs.get(move.key)
        is_replaced = self._wishes.set_aside and bool(self._incoming.work)
        new = self._incoming.take_over(None if is_replaced else earlier, now())
        if self._incoming.work or new.lineage != (earlier.lineage if earlier else {}):
            move.before.take_overs[move.key], move.after.take_overs[move.key] = earlier, new

    def _withdraw_take_over(self, move: Move, *, is_put_away: bool) -> None:
        """Files that arrived for the branch that HEAD leaves do not stay with it, so their parcel must wait again.

        Otherwise the machine that sent them would take them for dropped, and give its own copy up. Untracked files
        that were edited here are the later word, and come along.
        """
        for key, take_over in self._take_overs.items():
            came = take_over.arrived.state if take_over.arrived else State()
            must_wait = came.has_changes and (is_put_away or came == self._ours.state)
            if key != move.key and branch_of(key) == move.before.branch and must_wait:
                move.before.take_overs[key], move.after.take_overs[key] = take_over, None


def clashing_branch(repo: Repo, branch: str) -> str:
    """A branch that keeps git from making this one, as `a/b` does `a`."""
    ref = HEADS + branch
    clashes = (other for other in repo.refs() if other.startswith(f"{ref}/") or ref.startswith(f"{other}/"))
    return next(clashes, "").removeprefix(HEADS) if branch else ""
