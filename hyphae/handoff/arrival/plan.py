"""Work out the whole of an arrival without writing anything: the move, or what blocks it."""

from __future__ import annotations

from hyphae.git import objects
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import Status
from hyphae.git.work_tree.changes import stashes
from hyphae.git.work_tree.refs import commits_only_in, work_tree_on
from hyphae.handoff.arrival.files import FilePlan
from hyphae.handoff.arrival.incoming import Incoming
from hyphae.handoff.arrival.landing import Landing, Step, landing_of
from hyphae.handoff.arrival.move import Move, Side
from hyphae.handoff.arrival.release import Released
from hyphae.machine.parcel.ledger import Ledger
from hyphae.machine.parcel.selection import digest_of
from hyphae.records.parcel import branch_of, joined
from hyphae.results.handover import Obstacle
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import command, counted, shell_word, some_of
from hyphae.text.times import now

MOST_NAMED = 200


def obstacle(kind: str, cause: str, remedy: str, names: list[str] | None = None) -> Obstacle:
    return {"kind": kind, "cause": cause, "remedy": remedy, "names": (names or [])[:MOST_NAMED]}


class Plan:
    """`move` is None when there is no branch to go to, or something is in the way that nothing can set aside."""

    def __init__(self, store: Store, repo: Repo, incoming: Incoming, *, force: bool) -> None:
        self._repo, self._incoming, self._force = repo, incoming, force
        self._ledger = Ledger(store, repo)
        self.obstacles: list[Obstacle] = []
        self.move: Move | None = None
        self.set_aside_files: list[str] = []
        self.set_aside_commits: list[str] = []
        released = Released(self._ledger, incoming, incoming.branch)
        self.landing = landing = landing_of(repo, incoming, released.heads)
        if not landing:
            return
        status = Status(repo)
        if self._is_unfit(status, landing):
            return
        before, after = Side(repo.branch(), status.head), Side(incoming.branch, landing.commit)
        self.move = move = Move(incoming.choice.key, before, after)
        here = released if repo.branch() == incoming.branch else Released(self._ledger, incoming, repo.branch())
        self._plan_commits(move, landing, here)
        self._plan_files(FilePlan(repo, move, incoming, status, here, force=force))
        self._plan_upstream(move, landing)
        self._plan_take_over(move)
        if not here.heads:
            self._withdraw_take_over(move, status)

    @property
    def remote_is_ahead(self) -> bool:
        """Whether the remote's branch has commits that the other machine had not seen, and that do not arrive."""
        work, tip = self._incoming.work, self._incoming.tip
        if not (work and self.landing) or tip in ("", work["remote_tip"]):
            return False
        return not self._repo.is_ancestor(tip, self.landing.commit)

    @property
    def _way_out(self) -> str:
        return command("git hyphae arrive --set-aside", self._incoming.choice.key)

    def _is_unfit(self, status: Status, landing: Landing) -> bool:
        repo, branch = self._repo, self._incoming.branch
        if branch and branch != repo.branch() and (other := home_as_tilde(work_tree_on(repo, branch))):
            remedy = f"Arrive there: {command(f'git -C {shell_word(other)} hyphae arrive', branch)}"
            self.obstacles.append(obstacle("work_tree", f"{branch} is checked out in {other}.", remedy, [other]))
        elif operation := repo.operation():
            remedy = f"Finish it, or give it up: git {operation} --abort"
            self.obstacles.append(obstacle("operation", f"A {operation} is in progress here.", remedy))
        elif unmerged := [path for path, change in status.changes.items() if change.is_unmerged]:
            cause = f"There are conflicts in {some_of(unmerged)}."
            self.obstacles.append(obstacle("conflicts", cause, "Resolve them first.", unmerged))
        elif landing.step is Step.CREATE and (clash := _clashing_ref(repo, HEADS + branch).removeprefix(HEADS)):
            cause = f"Git cannot have both {clash} and {branch}."
            remedy = f"Rename it: git branch -m {shell_word(clash)} NAME"
            self.obstacles.append(obstacle("branch_name", cause, remedy, [clash]))
        return bool(self.obstacles)

    def _plan_commits(self, move: Move, landing: Landing, here: Released) -> None:
        repo, incoming = self._repo, self._incoming
        ref, own = HEADS + incoming.branch, list(landing.in_the_way)
        local = repo.refs().get(ref, "") if incoming.branch else ""
        if incoming.branch and local != landing.commit:
            move.before.branches[ref], move.after.branches[ref] = local, landing.commit
        if landing.step is Step.FOLLOW:
            self.set_aside_commits = commits_only_in(repo, local, [landing.commit, incoming.tip])
        if not move.before.branch and (detached_at := move.before.head):
            self.set_aside_commits += commits_only_in(repo, detached_at, [landing.commit], other_refs=True)
            own += commits_only_in(repo, detached_at, [landing.commit, *here.heads], other_refs=True)
        if self._force:
            return
        if own:
            ids = [commit[:7] for commit in own]
            cause = f"This clone has {counted(len(own), 'commit')} that the arriving work lacks: {some_of(ids)}."
            remedy = f"To combine them with what was pushed: git hyphae sync. To put them away: {self._way_out}"
            if incoming.work:
                remedy = f"Put them away, and afterwards cherry-pick those that you want: {self._way_out}"
            self.obstacles.append(obstacle("commits", cause, remedy, own))
        if landing.is_stale:
            cause = f"{incoming.branch} was rewritten on {incoming.remote} after {incoming.choice.machine} left it."
            remedy = f"To take the parcel with the dropped commits all the same: {self._way_out}"
            self.obstacles.append(obstacle("rewritten", cause, remedy))

    def _plan_files(self, files: FilePlan) -> None:
        self.set_aside_files = files.set_aside
        if files.changed:
            incoming = self._incoming
            cause = f"Uncommitted changes here are in the way: {some_of(files.changed, 10)}."
            if not incoming.is_complete:
                cause += f" {incoming.choice.machine} left part of its work behind, so nothing is set aside unasked."
            # A commit on the arriving branch would be in the way in its turn.
            keep = "Stash" if self._repo.branch() == incoming.branch else "Commit or stash"
            remedy = "Move them away." if self._force else f"{keep} them, or put them away: {self._way_out}"
            self.obstacles.append(obstacle("changes", cause, remedy, files.changed))
        if files.unlisted:
            cause = f"It would overwrite {some_of(files.unlisted, 10)}, which git ignores or was told to skip."
            self.obstacles.append(obstacle("ignored", cause, "Move them away first.", files.unlisted))

    def _plan_upstream(self, move: Move, landing: Landing) -> None:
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
        if tracking.startswith("refs/remotes/") and (new := self._tip_taken_in(landing, old)) != old:
            move.before.tracking_refs[tracking], move.after.tracking_refs[tracking] = old, new

    def _tip_taken_in(self, landing: Landing, old: str) -> str:
        """Commits that neither machine has seen stay out of the tracking ref, so --force-with-lease guards them."""
        repo, tip = self._repo, self._incoming.tip
        seen = self._incoming.work["remote_tip"] if self._incoming.work else ""
        if tip in (old, seen) or (landing.commit and repo.is_ancestor(tip, landing.commit)):
            return tip
        if seen and objects.present(repo, [seen]) and (not old or repo.is_ancestor(old, seen)):
            return seen
        return old or (landing.commit and repo.merge_base(tip, landing.commit)) or tip

    def _plan_take_over(self, move: Move) -> None:
        incoming, earlier = self._incoming, self._ledger.arrivals().get(move.key)
        offer, work = incoming.choice.offer, incoming.work
        taken = {offer.clone: work["serial"]} if offer and work else {}
        kept = earlier["lineage"] if earlier and not self._force else {}
        lineage = joined(kept, incoming.lineage_of(move.key), taken)
        move.before.arrival = move.after.arrival = earlier
        if not work and lineage == (earlier["lineage"] if earlier else {}) and not self.set_aside_files:
            return
        entries = {path: ["", ""] for path in incoming.intents}
        for path in {*incoming.staged, *incoming.unstaged}:
            in_index = incoming.staged[path].new if path in incoming.staged else incoming.unstaged[path].olds[0]
            entries[path] = [in_index, incoming.unstaged[path].new if path in incoming.unstaged else in_index]
        move.after.arrival = {
            "time": now(),
            "lineage": lineage,
            "source": offer.clone if offer else "",
            "machine": incoming.choice.machine,
            "serial": work["serial"] if work else 0,
            "head": work["head"] if work else "",
            "digest": digest_of(move.after.head, entries),
            "entries": entries,
            "stashes": list(stashes(self._repo)),
        }

    def _withdraw_take_over(self, move: Move, status: Status) -> None:
        """Files that arrived for the branch that HEAD leaves do not stay with it, so their parcel must wait again.

        Otherwise the machine that sent them would take them for dropped, and set its own copy aside.
        """
        for key, arrival in self._ledger.arrivals().items():
            is_left = key != move.key and branch_of(key) == move.before.branch
            if is_left and arrival["entries"].keys() & status.changes.keys():
                move.before.other_arrivals[key], move.after.other_arrivals[key] = arrival, None


def _clashing_ref(repo: Repo, ref: str) -> str:
    return next((other for other in repo.refs() if other.startswith(f"{ref}/") or ref.startswith(f"{other}/")), "")
