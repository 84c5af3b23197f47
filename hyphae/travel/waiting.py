"""What is waiting: the work of other machines that this clone has not taken up, by branch and the user's own first."""

from __future__ import annotations

from hyphae.machine.fruit_info import BranchWork, FruitInfo
from hyphae.machine.known_fruits import Fruits
from hyphae.projects.identity import identity_of
from hyphae.records.thread_version import Version
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog
from hyphae.threads.listing import germinated_stamps, is_pending, listed_threads
from hyphae.travel.waiting_commits import PushedCommits
from hyphae.travel.waiting_marks import Marks
from hyphae.travel.waiting_work import Waiting, work_mark


def what_waits(store: Store) -> list[Waiting]:
    return Overview(store).waiting


def is_announced(store: Store, author: str) -> bool:
    """Whether `hyphae.announce` lets this author's work be mentioned unasked."""
    wanted = store.config.get("hyphae.announce", "all").lower()
    return wanted not in ("none", "false") and not (wanted == "mine" and store.identity.is_other_author(author))


def mark_taken(store: Store, branch: str) -> None:
    """Stop offering what waits on a branch. Its threads and its parcel keep their own record of that."""
    Marks(store.private.taken).add(Overview(store, with_taken=True).marks_of(branch))


def unmark_taken(store: Store, branch: str) -> None:
    Marks(store.private.taken).remove(Overview(store, with_taken=True).marks_of(branch))


class Overview:
    """All that this clone has heard from other machines, as of its last fetch. It never uses the network."""

    def __init__(self, store: Store, catalog: Catalog | None = None, *, with_taken: bool = False) -> None:
        self.store = store
        self.fruits = Fruits(store)  # first, since it may change which name counts as this machine's
        self.catalog = catalog or Catalog(store)
        self.project = identity_of(store)
        self.checked_out = store.here.branch() if store.here else ""
        self.open_threads = listed_threads(store, self.catalog)
        self.shipped: list[Version] = []
        self.commits = PushedCommits(store, store.here) if store.here else None
        self._taken = () if with_taken else Marks(store.private.taken)
        self._groups: dict[tuple[str, str, str], Waiting] = {}
        self._add_threads()
        self._add_fruits()
        self.waiting = sorted(self._groups.values(), key=lambda item: (not item.own, bool(item.project), -item.time))

    def marks_of(self, branch: str) -> list[str]:
        item = self._groups.get((branch, "", ""))
        return item.marks if item else []

    def only_on(self, fruit: FruitInfo) -> list[str]:
        """The work that exists on a fruit's machine alone, a sentence each."""
        return fruit.warnings

    def branch_on(self, fruit: FruitInfo) -> str:
        """The branch of this project that a fruit's machine had checked out."""
        works = fruit.work_in(self.project, holds_store=self.store.is_in_project) if self.project else {}
        return next((branch for branch, work in works.items() if work.is_checked_out), "")

    def refs_to_watch(self) -> list[str]:
        """The tracking refs that can bring news without any change to the store."""
        return self.commits.tracking_refs if self.commits else []

    def other_project(self, version: Version) -> str:
        """The name of the project that a thread of a home store belongs to, unless that is this one."""
        if not (version.project or version.project_name) or (self.project and self.project.owns(version)):
            return ""
        return version.project_name or version.project

    def _group(self, branch: str, project: str = "", author: str = "") -> Waiting:
        colleague = author if self.store.identity.is_other_author(author) else ""
        key = (branch, project, colleague)
        if key not in self._groups:
            self._groups[key] = Waiting(*key, checked_out=not project and branch == self.checked_out)
        return self._groups[key]

    def _add_threads(self) -> None:
        seen = germinated_stamps(self.store)
        for version in self.open_threads:
            if is_pending(self.store, version, seen):
                item = self._group(version.branch, self.other_project(version), version.author)
                item.threads.append(version)
                item.note(version.machine, version.author, version.written_at)

    def _add_fruits(self) -> None:
        for fruit in self.fruits.from_own_machines() if self.project else []:
            assert self.project
            for branch, work in fruit.work_in(self.project, holds_store=self.store.is_in_project).items():
                if work.is_checked_out or (branch, "", "") in self._groups:
                    self._add_branch_work(branch, work)
        if self.commits:
            self.commits.save()

    def _add_branch_work(self, branch: str, work: BranchWork) -> None:
        """Fruits come newest first, and the first to tell of a branch describes it."""
        assert self.commits
        left_mark = work_mark("left", branch, work.machine, work.unpushed and work.commit, work.dirty_files)
        has_left = bool(work.unpushed or work.dirty_count) and left_mark not in self._taken
        tip, subjects = self.commits.missing_here(work)
        commits_mark = work_mark("commits", branch, tip)
        has_commits = bool(subjects) and commits_mark not in self._taken
        if not (has_left or has_commits):
            return
        item = self._group(branch)
        item.commit = item.commit or (work.commit if work.unpushed else tip or work.commit)
        if has_left:
            item.left = item.left or work
            item.note(work.machine, work.author, work.time, left_mark)
        if has_commits:
            item.new_commits = subjects
            item.note(work.machine, work.author, work.time, commits_mark)
