"""Turn a survey into commits, within the limit of a parcel.

Room goes first to the commits of the work trees, then to their files, then to other branches and stashes, the newest
first. What does not fit stays behind, and is named.
"""

import bisect
import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git import objects, remotes
from hyphae.git.attributes import LFS
from hyphae.git.bundle import stack_commits
from hyphae.git.commits import changes_between, changes_of_commits, reachable
from hyphae.git.repo import Repo
from hyphae.git.status import LINK, mode_on_disk, read_on_disk
from hyphae.store.cache import is_settled
from hyphae.store.consent import default_tip
from hyphae.system.files import signature
from hyphae.work import carry
from hyphae.work.files import Files, Reason, blob_of, files_of, lfs_pointers, stored_as_they_are
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import CODE_LIMIT, Stash, State, Stop, TakeOver, Work
from hyphae.work.objects import Snapshots
from hyphae.work.status import unpushed_submodules
from hyphae.work.survey import Survey, Unfinished, autostashes_of, in_work_tree

# A branch this far from the default branch is not worth measuring only to find that it does not fit.
MOST_COMMITS = 2000
# What a snapshot's trees and commits take on disk, roughly.
SNAPSHOT_BYTES = 50_000


class HeldCommit(NamedTuple):
    """The first commit of a branch that stays behind, and the files that are the cause."""

    commit: str
    reason: Reason
    paths: list[str]


class Selection:
    """The part of a branch's unfinished work that travels."""

    def __init__(self, work: Unfinished, files: Files, head: str, commits: int) -> None:
        self.work = work
        self.files = files
        self.head = head
        self.commits = commits
        self.held_commit: HeldCommit | None = None
        self.carried: dict[str, str] = {}  # the entry of each ignored file that `carry` names
        self.held_carried: dict[str, Reason] = {}
        # These are set once the files have been read.
        self.state: State = State()
        self.stop: Stop | None = None
        self.carried_commit: str = ""

    @property
    def paths(self) -> list[str]:
        return sorted({*self.files.staged, *self.files.unstaged, *self.intent_to_add})

    @property
    def intent_to_add(self) -> dict[str, str]:
        return {path: change.intent for path, change in sorted(self.files.changes.items()) if change.intent}

    @property
    def is_unfinished(self) -> bool:
        """Whether the branch has anything that no remote has, whether or not it travels."""
        return bool(self.work.commits or self.paths or self.files.held or self.stop)

    def as_work(self) -> Work:
        files = self.files
        return Work(
            self.state,
            commits=self.commits,
            files=len(self.paths),
            stop=self.stop,
            intent_to_add=self.intent_to_add,
            raw=files.raw,
            unresolved=sorted(path for path, change in files.changes.items() if change.is_unmerged),
            unseen=sorted({*files.unseen, *(path for path, why in files.held.items() if why is not Reason.POINTER)}),
        )


class Snapshot:
    """Make it while `snapshots` is entered."""

    def __init__(
        self, snapshots: Snapshots, found: Survey, ledger: WorkLedger, take_overs: dict[str, TakeOver]
    ) -> None:
        self._snapshots, self._graph = snapshots, found.graph
        self._repo = found.works[0].repo
        self.known: list[str] = []  # the commits that the snapshot builds on
        self.stashes: list[Stash] = []
        self.held_stashes: list[Stash] = []
        self.selections = []
        for work in found.works:
            arrived = take_overs[work.key].arrived if work.key in take_overs else None
            ignored = ledger.once_ignored(work.repo, work.key, work.status) if work.status else []
            files = files_of(work, snapshots, arrived.state if arrived else None, ignored)
            self.selections.append(Selection(work, files, work.head, len(work.commits)))

    def take(self, stashes: list[Stash], present_heads: Callable[[], list[str]], *, code: bool = True) -> "Snapshot":
        """`present_heads` gives the commits that the remotes have. Without `code`, only carried files are taken."""
        in_work_trees = [selection for selection in self.selections if selection.work.status]
        room = CODE_LIMIT - self._take_carried(in_work_trees)
        if code:
            stashes = [*(stash for its in in_work_trees for stash in autostashes_of(its.work)), *stashes]
            self._hold_back(in_work_trees, stashes, present_heads, room)
            self.commit_files()
        return self

    def commit_files(self) -> None:
        stacks = []
        for selection in self.selections:
            work, files = selection.work, selection.files
            if files.changes:
                files.read(self._snapshots)
            head = work.status.head if work.status and work.operation else selection.head
            stacks.append((head, [files.staged, files.unstaged]))
        for selection, state in zip(self.selections, self._states(stacks), strict=True):
            if operation := selection.work.operation:
                selection.state, selection.stop = State(*[selection.head] * 3), Stop(operation, state)
            else:
                selection.state = state

    def _states(self, stacks: list[tuple[str, list[dict[str, str]]]]) -> list[State]:
        """For each head with its staged and its unstaged entries. One git process makes all that are new."""
        snapshots = self._snapshots
        new = [stack for stack in stacks if any(stack[1]) and not snapshots.recall(stack)]
        wanted = [(head, list(filter(None, layers))) for head, layers in new]
        for stack, commits in zip(new, stack_commits(snapshots.repo, wanted) if new else [], strict=True):
            head, (staged, _) = stack
            snapshots.note(stack, (head, commits[0] if staged else head, commits[-1]))
            snapshots.count_written(SNAPSHOT_BYTES)
        return [State(*(snapshots.recall(stack) or [stack[0]] * 3)) for stack in stacks]

    def _take_carried(self, selections: list[Selection]) -> int:
        """Returns their size."""
        wanted, size = carry.patterns(self._repo), 0
        for selection in selections if wanted else []:
            repo, status, stamps = selection.work.repo, selection.work.status, {}
            assert status
            for path in carry.matches(repo, status, wanted):
                full = f"{repo.root}/{path}"
                if path.endswith("/"):
                    selection.held_carried[path] = Reason.LARGE_FOLDER
                elif not (os.path.islink(full) or os.access(full, os.R_OK)):
                    selection.held_carried[path] = Reason.UNREADABLE
                elif size + (stat := os.lstat(full)).st_size > CODE_LIMIT:
                    selection.held_carried[path] = Reason.TOO_LARGE
                else:
                    size, stamps[path] = size + stat.st_size, signature(stat)
            if stamps:
                selection.carried = self._store_carried(repo, stamps)
                selection.carried_commit = self._states([("", [selection.carried, {}])])[0].work_tree
        return size

    def _store_carried(self, work_tree: Repo, stamps: dict[str, tuple[int, int, int, int]]) -> dict[str, str]:
        def store() -> dict[str, str]:
            repo = self._snapshots.seen_from(work_tree)
            modes = {path: mode_on_disk(repo, path) for path in stamps}
            links = {path: read_on_disk(repo, path) for path, mode in modes.items() if mode == LINK}
            entries = stored_as_they_are(repo, {path: mode for path, mode in modes.items() if path not in links})
            self._snapshots.count_written(sum(size for _, _, size, _ in stamps.values()))
            return entries | {path: f"{LINK} {blob}" for path, blob in objects.write_blobs(repo, {**links}).items()}

        is_trusted = all(is_settled(changed_at) for changed_at, *_ in stamps.values())
        return self._snapshots.answer(("carried", work_tree.root, stamps), store) if is_trusted else store()

    def _hold_back(
        self, in_work_trees: list[Selection], stashes: list[Stash], present_heads: Callable[[], list[str]], room: int
    ) -> None:
        self._hold_lfs_commits()
        for selection in in_work_trees:
            for path in unpushed_submodules(selection.work.repo):
                selection.files.held.setdefault(path, Reason.POINTER)
        unfinished = [its for its in self.selections if its.work.commits or its.files.changes or its.work.operation]
        tips = [*(its.head for its in unfinished), *(stash.commit for stash in stashes)]
        all_files = sum(sum(selection.files.sizes.values()) for selection in in_work_trees)
        # The default branch is the safest to build on: any other may have lost commits by the time they are needed.
        self.known = list(filter(None, [default_tip(self._repo, remotes.state_remote(self._repo))]))
        if tips and not (self.known and self._is_near(tips) and self._size(tips) + all_files <= room):
            self.known += present_heads()
        if self._size(tips) + all_files <= room:
            self.stashes = stashes
            return
        taken: list[str] = []
        for selection in (its for its in unfinished if its.work.status):
            self._fit_commits(selection, taken, room)
        room -= _fit_files(in_work_trees, room - self._size(taken))
        waiting: list[tuple[int, Selection | Stash]] = [(stash.time, stash) for stash in stashes]
        waiting += [(self._graph[its.work.head].time, its) for its in unfinished if not its.work.status]
        for _, item in sorted(waiting, key=lambda pair: -pair[0]):
            if isinstance(item, Selection):
                self._fit_commits(item, taken, room)
            elif self._size([*taken, item.commit]) <= room:
                taken.append(item.commit)
        self.stashes = [stash for stash in stashes if stash.commit in taken]
        self.held_stashes = [stash for stash in stashes if stash.commit not in taken]

    def _is_near(self, tips: list[str]) -> bool:
        def count() -> bool:
            listing = ("rev-list", "--count", f"--max-count={MOST_COMMITS}", *filter(None, tips), "--not", *self.known)
            return int(self._repo.must(*listing, "--").text) < MOST_COMMITS

        return self._snapshots.answer(("near", tips, self.known), count)

    def _size(self, tips: list[str]) -> int:
        if not any(tips):
            return 0
        return self._snapshots.answer(("size", tips, self.known), lambda: self._snapshots.size(tips, self.known))

    def _fit_commits(self, selection: Selection, taken: list[str], room: int) -> None:
        """Hold back the commits from the first that does not fit beside `taken`, and add the rest to it."""

        def is_too_large(commit: str) -> bool:
            return self._size([*taken, commit]) > room

        if is_too_large(selection.head) and (commit := self._first_that(selection, is_too_large)):
            changes = changes_of_commits(self._repo, [commit])[commit]
            blobs = {path: blob for path, change in changes.items() if (blob := blob_of(change.new))}
            sizes = (size for _, _, size in objects.describe(self._repo, list(blobs.values())))
            largest = sorted(zip(sizes, blobs, strict=True))[-1:]
            self._hold_commit(selection, HeldCommit(commit, Reason.TOO_LARGE, [path for _, path in largest]))
        taken += [selection.head] if selection.commits or selection.files.changes else []

    def _hold_lfs_commits(self) -> None:
        """Their content is on no server before a push, so the other machine could not check them out."""
        if not (self._graph and any(key.startswith(f"filter.{LFS}.") for key in self._repo.config.values)):
            return

        def find() -> dict[str, list[str]]:
            new = [
                (c, p, blob_of(its.new))
                for c, paths in changes_of_commits(repo, commits).items()
                for p, its in paths.items()
            ]
            pointers, found = lfs_pointers(repo, list({blob for _, _, blob in new if blob})), dict[str, list[str]]()
            for commit, path, blob in new:
                if blob in pointers:
                    found.setdefault(commit, []).append(path)
            return found

        repo, commits = self._repo, list(self._graph)
        with_pointers = self._snapshots.answer(("lfs", commits), find)

        def pointers_in(commit: str) -> list[str]:
            return [path for its in sorted(reachable(self._graph, commit)) for path in with_pointers.get(its, [])]

        for selection in self.selections:
            if not selection.work.commits.isdisjoint(with_pointers):
                commit = self._first_that(selection, lambda commit: bool(pointers_in(commit)))
                self._hold_commit(selection, HeldCommit(commit, Reason.LFS, pointers_in(commit)))

    def _first_that(self, selection: Selection, stays: Callable[[str], bool]) -> str:
        """The oldest unpushed commit along first parents for which `stays` holds, as it does for all after it."""
        line, commit = [], selection.head
        while commit in self._graph:
            line.append(commit)
            commit = next(iter(self._graph[commit].parents), "")
        line.reverse()
        return next(iter(line[bisect.bisect_left(line, True, key=stays) :]), "")

    def _hold_commit(self, selection: Selection, held: HeldCommit) -> None:
        """Changes to the files of the commits that stay would not fit the commit that travels."""
        selection.head, selection.held_commit = next(iter(self._graph[held.commit].parents), ""), held
        selection.commits = len(reachable(self._graph, selection.head))
        if selection.files.changes:
            older = selection.head or objects.empty_tree(self._repo)
            for path in changes_between(self._repo, older, selection.work.head).keys() & selection.files.changes.keys():
                selection.files.hold(path, Reason.AFTER_HELD_COMMIT)


def state_here(repo: Repo) -> Work:
    """This work tree as a send would see it, with its objects among the repo's own.

    Only an untracked file that no parcel could hold is left out for its size.
    """
    ledger = WorkLedger(repo)
    found, take_overs = Survey([in_work_tree(repo, repo.root)], {}), ledger.take_overs()
    with Snapshots(repo) as snapshots:

        def take() -> Work:
            snapshot = Snapshot(snapshots, found, ledger, take_overs)
            files = snapshot.selections[0].files
            for path in [p for p, size in files.sizes.items() if size > CODE_LIMIT and files.changes[p].is_untracked]:
                files.hold(path, Reason.TOO_LARGE)
            snapshot.commit_files()
            if (work := snapshot.selections[0].as_work()).files:
                snapshots.copy_to(repo, work.tips)
            return work

        try:
            return take()
        except HyphaeError:  # a remembered answer may name objects that are gone
            snapshots.forget_answers()
            return take()


def _fit_files(selections: Iterable[Selection], room: int) -> int:
    """Hold back files until the rest fit: any that cannot fit alone, then untracked ones, the largest first.

    Returns the size of the rest.
    """
    sized = [(size, path, its.files) for its in selections for path, size in its.files.sizes.items()]
    total = sum(size for size, _, _ in sized)
    sized.sort(key=lambda item: (item[0] <= room, not item[2].changes[item[1]].is_untracked, -item[0]))
    for size, path, files in sized:
        if total > room and size:
            files.hold(path, Reason.TOO_LARGE)
            total -= size
    return total
