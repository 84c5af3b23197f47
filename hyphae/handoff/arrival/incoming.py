"""The work that arrives, fetched and checked: its state, the state that it shares with this clone, and its branch."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects, remotes
from hyphae.git.bundle import require_complete
from hyphae.git.commits import changes_between
from hyphae.git.history.rewrite import Relation, compare
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import LINK, folders_above
from hyphae.git.work_tree.files import FileVersion, is_unsafe_path
from hyphae.git.work_tree.refs import commits_only_in, is_branch_name, pushed_from_here
from hyphae.handoff.arrival.choice import Choice
from hyphae.handoff.arrival.combining import differences
from hyphae.handoff.arrival.sources import Sources
from hyphae.parcel.ledger import clone_id
from hyphae.store.consent import default_tip
from hyphae.store.layout import STORE
from hyphae.store.store import Store
from hyphae.text.lines import command, one_line
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import Base, Lineage, State, TakeOver, branch_of, joined
from hyphae.work.objects import bring
from hyphae.work.survey import upstream_of, url_of


class Step(Enum):
    STAY = "stay"
    CREATE = "create"
    FORWARD = "fast_forward"
    FOLLOW = "follow"  # the branch loses commits: it was rewritten, or the other machine stood further back


class Landing(NamedTuple):
    """Where the branch goes if the other machine's word counts."""

    step: Step
    commit: str
    own: tuple[str, ...] = ()  # commits of this clone's own that the step would drop
    is_stale: bool = False  # the parcel has commits that were dropped on the remote after it left
    is_rewritten: bool = False  # the remote has dropped commits that a merge would bring back


class Incoming:
    """`work` is None when no parcel holds code for the branch. Then only what was pushed can arrive."""

    def __init__(self, store: Store, repo: Repo, sources: Sources, choice: Choice) -> None:
        self.choice, self.branch = choice, choice.branch
        self._repo, self._sources, self._clone = repo, sources, clone_id(store)
        self._ledger, self.is_whole = WorkLedger(repo), sources.is_whole
        self.work = work = choice.offer.work if choice.offer else None
        self.changed: list[str] = []  # the paths with uncommitted changes
        if self.branch and not is_branch_name(repo, self.branch):
            raise self.refusal(f"'{one_line(self.branch, 100)}' is no name for a branch")
        if choice.offer:
            try:
                sources.unpack(choice.offer.sender)
                require_complete(repo, choice.offer.work.state)
            except RecordError as error:
                raise self.refusal(str(error)) from None
            self._read_changes(choice.offer.work.state)
        self.remote, self.remote_ref, self.has_upstream = self._counterpart()
        self.tip = sources.tip(self.remote, self.remote_ref) if self.branch else ""
        self.tracking = remotes.tracking_ref(repo, self.remote, self.remote_ref) if self.branch else ""
        if work:
            own_remote = remotes.state_remote(repo)
            sources.connect(work.state.head, self.tip, self.remote, self.remote_ref)
            sources.connect(work.state.head, default_tip(repo, own_remote), own_remote, "HEAD")

    def refusal(self, cause: str) -> HyphaeError:
        machine = self.choice.machine
        remedy = f"Run `git hyphae leave` there again, or drop it: {command('git hyphae forget --force', machine)}"
        message = f"The work from {machine or 'the remote'} was refused: {cause}. Nothing was written."
        return HyphaeError(message, remedy if self.work else "")

    def check_paths(self, wanted: Mapping[str, FileVersion]) -> None:
        """Anyone who can push could have written the commits."""
        for path, version in wanted.items():
            through = next((f for f in folders_above(path) if wanted.get(f, FileVersion()).is_file), "")
            is_linked_modules = version.mode == LINK and path.lower().rpartition("/")[2] == ".gitmodules"
            if is_unsafe_path(path) or (version.entry and through) or is_linked_modules:
                raise self.refusal(f"the path {one_line(path, 200)} leads outside the work tree or into .git")

    # What the two machines have in common

    def lineage_of(self, key: str) -> Lineage:
        """The earlier work on a branch that has gone into what the other machine has now."""
        offer, there = self.choice.offer, self.choice.there
        if offer and key == offer.key:
            return joined(offer.work.lineage, {offer.clone: offer.work.serial})
        # Without its code, the other machine's word counts only once it has nothing unfinished left.
        if not offer and ((there and (there.unpushed or there.dirty_count)) or self._is_in_a_parcel(self.choice.key)):
            return {}
        take_overs = (sender.manifest.take_overs.get(key) for sender in self.choice.senders)
        return joined(*(its.lineage for its in take_overs if its and not its.left_behind))

    def shared_bases(self, branch: str) -> list[Base]:
        """The states of a branch, or with none of a detached HEAD, that both machines have had. The newest is first."""
        found = []
        for key, work in self._ledger.sent().works.items():
            if branch_of(key) == branch and self.lineage_of(key).get(self._clone, 0) >= work.serial:
                found.append(Base(work.serial, work.state))
        take_overs = self._ledger.take_overs()
        for key, take_over in take_overs.items():
            if branch_of(key) == branch:
                lineage = self.lineage_of(key)
                found += [base for clone, base in take_over.bases.items() if lineage.get(clone, 0) >= base.serial]
                if take_over.arrived and self._was_pushed_since(key, take_over):
                    found.append(take_over.arrived)
        # This clone may have sent again since. The other machine names the states that it took over.
        theirs = [(key, its.bases) for sender in self.choice.senders for key, its in sender.manifest.take_overs.items()]
        for key, bases in (pair for pair in theirs if branch_of(pair[0]) == branch):
            had, lineage = take_overs[key].lineage if key in take_overs else {}, self.lineage_of(key)
            for clone, base in bases.items():
                if lineage.get(clone, 0) >= base.serial and (clone == self._clone or had.get(clone, 0) >= base.serial):
                    found.append(base)
        return sorted(found, key=lambda base: -base.serial)

    def newest_base(self, bases: list[Base]) -> State | None:
        return next((base.state for base in bases if bring(self._repo, base.state)), None)

    def take_over(self, earlier: TakeOver | None, time: int) -> TakeOver:
        """What this clone notes of the arrival. `earlier` is the last such note, if its work goes on here."""
        offer, bases = self.choice.offer, {}
        if offer:
            own = {offer.clone: Base(offer.work.serial, offer.work.state)}
            pairs = [*(earlier.bases.items() if earlier else ()), *offer.work.bases.items(), *own.items()]
            bases = dict(sorted(pairs, key=lambda pair: pair[1].serial))
        lineage = joined(earlier.lineage if earlier else {}, self.lineage_of(self.choice.key))
        return TakeOver(time, lineage, offer.clone if offer else "", self.choice.machine, bases)

    def _is_in_a_parcel(self, key: str) -> bool:
        return any(key in sender.manifest.works for sender in self.choice.senders)

    def _was_pushed_since(self, key: str, take_over: TakeOver) -> bool:
        """Whether the machine that the work came from has finished it, and so has no parcel for the branch any more."""
        choice, there = self.choice, self.choice.there
        is_same_source = not self.work and key == choice.key and take_over.machine == choice.machine
        is_done = bool(there and there.is_checked_out and not (there.unpushed or there.dirty_count))
        return is_same_source and is_done and not self._is_in_a_parcel(key)

    # Where the branch goes

    def landing(self, shared: list[str]) -> Landing | None:
        """`shared` are commits that the other machine has had. None when there is no such branch anywhere."""
        repo, work = self._repo, self.work
        local = repo.refs().get(HEADS + self.branch, "") if self.branch else ""
        if not work:
            return self._on_pushed_branch(local, shared)
        head, seen = work.state.head, work.upstream.tip
        landing = self._on_parcel(local, head, [seen, *shared])
        if landing.commit != local and seen and self.tip not in ("", seen):
            base = repo.merge_base(head, seen)
            return landing._replace(is_stale=bool(base) and not repo.is_ancestor(base, self.tip))
        return landing

    def _on_parcel(self, local: str, head: str, shared: list[str]) -> Landing:
        repo = self._repo
        if not local:
            return Landing(Step.CREATE, head)
        if local == head:
            return Landing(Step.STAY, head)
        if not head:  # the other machine had made no commit yet
            return Landing(Step.FOLLOW, head, tuple(commits_only_in(repo, [local], shared)))
        if repo.is_ancestor(local, head):
            return Landing(Step.FORWARD, head)
        # The other machine dropped on purpose whatever it had, or had seen on the remote.
        if not (unknown := commits_only_in(repo, [local], [head, *shared])):
            return Landing(Step.FOLLOW, head)
        is_ahead = repo.is_ancestor(head, local)
        if is_ahead and not self.changed:
            return Landing(Step.STAY, local)
        on_remotes = [self.tip, *(commit for ref, commit in repo.refs().items() if ref.startswith("refs/remotes/"))]
        never_pushed = set(compare(repo, self.branch, head, self.tracking, earlier_tips=on_remotes).own)
        if own := [commit for commit in unknown if commit in never_pushed]:
            return Landing(Step.FOLLOW, head, tuple(own))
        if is_ahead and self.tip and repo.is_ancestor(local, self.tip) and not self._overlaps(head, local):
            return Landing(Step.STAY, local)
        pushed = set(pushed_from_here(repo, self.tracking))
        return Landing(Step.FOLLOW, head, tuple(unknown) if pushed.intersection(unknown) else ())

    def _overlaps(self, head: str, commit: str) -> bool:
        """Whether the commits from the parcel's head up to `commit` touch its uncommitted changes."""
        committed, changed = set(changes_between(self._repo, head, commit)), set(self.changed)
        return any(
            not other.isdisjoint((path, *folders_above(path)))
            for one, other in ((committed, changed), (changed, committed))
            for path in one
        )

    def _on_pushed_branch(self, local: str, shared: list[str]) -> Landing | None:
        repo, tip, there = self._repo, self.tip, self.choice.there
        if not self.branch:
            return None
        if not local:
            if not tip and there and there.is_checked_out and (there.unpushed or there.entry["no_upstream"]):
                # It was never pushed. Begin it where that machine stood, or else on the default branch.
                known = objects.describe(repo, [f"{there.commit}^{{commit}}"])[0][0]
                is_whole = known and self.is_whole(known)
                tip = known if is_whole else default_tip(repo, remotes.state_remote(repo)) or repo.head
            return Landing(Step.CREATE, tip) if tip else None
        if tip in ("", local):
            return Landing(Step.STAY, local)
        standing = compare(repo, self.branch, tip, self.tracking, earlier_tips=shared)
        if standing.relation is Relation.BEHIND:
            return Landing(Step.FORWARD, tip)
        if standing.relation in (Relation.REWRITTEN, Relation.DIVERGED):
            is_rewritten = not set(standing.dropped).issubset(commits_only_in(repo, shared, [tip]))
            return Landing(Step.FOLLOW, tip, tuple(standing.own), is_rewritten=is_rewritten)
        return Landing(Step.STAY, local)

    # Reading it

    def _read_changes(self, state: State) -> None:
        staged = differences(self._repo, state.head, state.index)
        self.changed = sorted({*staged, *differences(self._repo, state.index, state.work_tree)})
        for path in (*self.changed, *(self.work.intent_to_add if self.work else ())):
            if path.casefold().partition("/")[0] == STORE:
                raise self.refusal(f"it would change {one_line(path, 200)}, which is hyphae's own")

    def _counterpart(self) -> tuple[str, str, bool]:
        """The branch on a remote that the work belongs to, and whether the other machine had it as its upstream."""
        repo, same_name = self._repo, HEADS + self.branch
        own_remote = remotes.state_remote(repo)
        if not self.work:
            ours = upstream_of(repo, self.branch)
            other_name = self.choice.there.pushed_as if self.choice.there else ""
            if ours.is_set and ours.ref in (same_name, HEADS + other_name):
                return ours.remote, ours.ref, True
            names = sorted(repo.config.remotes(), key=lambda name: name != own_remote)
            remote = next((name for name in names if f"refs/remotes/{name}/{self.branch}" in repo.refs()), own_remote)
            refs = [same_name, *([HEADS + other_name] if other_name and is_branch_name(repo, other_name) else [])]
            found = next((ref for ref in refs if self._sources.has_branch(remote, ref)), "")
            return remote, found or same_name, bool(found)
        theirs, ref = self.work.upstream, self.work.upstream.ref
        if not (ref.startswith(HEADS) and (ref == same_name or is_branch_name(repo, ref.removeprefix(HEADS)))):
            return own_remote, same_name, False
        if theirs.remote == ".":
            return ".", ref, ref in repo.refs()
        # A remote may have another name here, or the same name and another protocol or host alias.
        names = sorted(repo.config.remotes(), key=lambda name: name != theirs.remote)
        if remote := next((name for name in names if url_of(repo, name) == theirs.url), ""):
            return remote, ref, theirs.is_set
        if theirs.remote in names:
            return theirs.remote, ref, theirs.is_set
        return own_remote, same_name, theirs.is_set and ref == same_name
