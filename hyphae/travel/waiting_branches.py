"""The work that the user's other machines have left on this project's branches, threads aside."""

from __future__ import annotations

from hyphae.machine.drafts.catalog import known_drafts
from hyphae.machine.fruit_info import BranchWork, FruitInfo
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.stay import left_in, stay_sentence
from hyphae.projects.identity import identity_of
from hyphae.store.store import Store
from hyphae.travel.waiting_commits import PushedCommits
from hyphae.travel.waiting_marks import Marks
from hyphae.travel.waiting_work import Waiting, work_mark


class Branches:
    """`items` has what parcels, drafts and fruits tell, as of the last fetch."""

    def __init__(self, store: Store, *, with_taken: bool = False) -> None:
        self.store = store
        self.fruits = Fruits(store)  # first, since it may change which name counts as this machine's
        self.project = identity_of(store)
        self.checked_out = store.here.branch() if store.here else ""
        self.commits = PushedCommits(store, store.here) if store.here else None
        self.drafts = known_drafts(store) if store.here else []
        self.items: dict[str, Waiting] = {}
        self._taken = () if with_taken else Marks(store.private.taken)
        self._add_drafts()
        for fruit in self.fruits.from_own_machines():
            for branch, work in self._work_of(fruit).items():
                if work.is_checked_out or branch in self.items:
                    self._add_branch_work(branch, work)
        if self.commits:
            self.commits.save()

    def item(self, branch: str) -> Waiting:
        if branch not in self.items:
            self.items[branch] = Waiting(branch, "", "", checked_out=branch == self.checked_out)
        return self.items[branch]

    def only_on(self, fruit: FruitInfo) -> list[str]:
        """The work that exists on a fruit's machine alone, a sentence each."""
        return [stay_sentence(item) for entry in fruit.repos for item in left_in(entry, fruit.machine)]

    def branch_on(self, fruit: FruitInfo) -> str:
        """The branch of this project that a fruit's machine had checked out."""
        return next((branch for branch, work in self._work_of(fruit).items() if work.is_checked_out), "")

    def _work_of(self, fruit: FruitInfo) -> dict[str, BranchWork]:
        return fruit.work_in(self.project, holds_store=self.store.is_in_project) if self.project else {}

    def _add_drafts(self) -> None:
        for draft in self.drafts:
            mark = work_mark("draft", draft.branch, draft.machine, draft.updated_at)
            if self.store.identity.is_elsewhere(draft.machine, draft.author) and mark not in self._taken:
                item = self.item(draft.branch)
                item.draft, item.commit = item.draft or draft, item.commit or draft.commit
                item.note(draft.machine, draft.author, draft.updated_at, mark)

    def _add_branch_work(self, branch: str, work: BranchWork) -> None:
        """Fruits come newest first, and the first to tell of a branch describes it."""
        assert self.commits
        left_mark = work_mark("left", branch, work.machine, work.unpushed and work.commit, work.dirty_files)
        has_left = bool(work.unpushed or work.dirty_count) and left_mark not in self._taken
        tip, subjects = self.commits.missing_here(work)
        if not (has_left or subjects):
            return
        item = self.item(branch)
        item.commit = item.commit or (work.commit if work.unpushed else tip or work.commit)
        if has_left:
            item.left = item.left or work
            item.note(work.machine, work.author, work.time, left_mark)
        if subjects:  # these wait until the branch here has them, whatever was marked as taken
            item.new_commits = subjects
            item.note(work.machine, work.author, work.time, work_mark("commits", branch, tip))
