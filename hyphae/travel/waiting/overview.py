"""What is waiting: the work of other machines that this clone has not taken up, by branch and the user's own first."""

import os
from functools import cached_property

from hyphae.git.repo import HEADS
from hyphae.parcel.received import parcels
from hyphae.records.capsule import Version
from hyphae.store.seen import Saw
from hyphae.store.setup import signs_of_others
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog, holding_branch
from hyphae.threads.listing import is_pending, listed_threads
from hyphae.travel.waiting.branches import Branches, Waiting, work_mark
from hyphae.travel.waiting.known import default_tracking_refs
from hyphae.work.stays import folder_name


def what_waits(store: Store) -> list[Waiting]:
    return Overview(store).waiting


def is_announced(store: Store, author: str) -> bool:
    """Whether `hyphae.announce` lets this author's work be mentioned unasked."""
    wanted = store.config.get("hyphae.announce", "all").lower()
    return wanted not in ("none", "false") and not (wanted == "mine" and store.identity.is_other_author(author))


def mark_taken(store: Store, branch: str) -> None:
    """Stop offering the drafts and fruits that tell of a branch. Threads and parcels keep their own record of that."""
    store.seen.add(Saw.TAKEN, _marks_of(store, branch))


def mark_read(store: Store, branch: str) -> None:
    """A branch's brief was shown. Unless it is checked out or gone, `arrive` is still to come and take its work up."""
    if not (store.here and branch):
        return
    if store.here.branch() == branch:
        mark_taken(store, branch)
    elif HEADS + branch not in store.here.refs():
        branches = Branches(store)
        if (item := branches.items.get(branch)) and not item.code and branches.is_gone(branch, item.time):
            store.seen.add(Saw.TAKEN, item.marks)


def has_been_on(store: Store, branch: str) -> bool:
    """Whether this clone has ever taken the branch's work up."""
    return work_mark("been on", branch) in store.seen.marks(Saw.TAKEN)


def unmark_taken(store: Store, branch: str) -> None:
    store.seen.remove(Saw.TAKEN, _marks_of(store, branch))


def _marks_of(store: Store, branch: str) -> list[str]:
    return [*Branches(store, with_taken=True).item(branch).marks, work_mark("been on", branch)]


class Overview:
    """All that this clone has heard from other machines, as of its last fetch. It never uses the network."""

    def __init__(self, store: Store, catalog: Catalog | None = None, *, with_belongings: bool = True) -> None:
        self.store = store
        self.branches = Branches(store)
        self.fruits = self.branches.fruits
        self.catalog = catalog or Catalog(store)
        threads = listed_threads(store, self.catalog)
        on_topics = [version for version in threads if version.branch not in ("", *self.branches.defaults)]
        shipped = set(self.branches.shipping.shipped_among(on_topics)) if on_topics else set()
        own = [version for version in on_topics if not store.identity.is_other_author(version.author)]
        self.open_threads = threads
        self.unshipped = [version for version in threads if version not in shipped]
        self.shipped = [version for version in own if version in shipped]  # the user's own
        self._awaits_a_merge = len(own) > len(self.shipped)
        self._of_others: dict[tuple[str, str, str], Waiting] = {}  # colleagues' work, and other projects'
        self._serves_as_home = os.path.exists(store.private.home_users)
        self._add_pending_threads()
        for item in self.branches.items.values():
            if item.threads or (item.draft and not item.code):
                item.is_gone = self.branches.is_gone(item.branch, item.time)
        if with_belongings:
            self.branches.add_belongings()
        for offer in self.branches.offers:
            if not offer.in_this_project:
                project = folder_name(offer.sender.parcel.project_url) or offer.project
                self._item(offer.branch, project, "").add_code(offer, store.identity.author)
        items = [*self.branches.items.values(), *self._of_others.values()]
        self.waiting = sorted(
            items, key=lambda item: (not item.own, not item.in_this_project, -item.time, not item.was_in_hand)
        )

    def refs_to_watch(self) -> list[str]:
        """The tracking refs that can bring news without any change to the store."""
        refs = self.branches.commits.tracking_refs if self.branches.commits else []
        return [*refs, *default_tracking_refs(self.store)] if self._awaits_a_merge else refs

    def is_anothers(self, version: Version) -> bool:
        """Anyone who can push may have written a capsule that names no author, or the user on a branch not theirs."""
        store = self.store
        is_shared = version.refs or (store.identity.author and version.folder == store.private.state)
        is_unsigned = bool(is_shared and not version.author)
        return store.identity.is_other_author(version.author) or is_unsigned or bool(self.foreign_branch(version))

    def foreign_branch(self, version: Version) -> str:
        """The thread's pushed branch, if none of the user's machines knows it and a colleague may have made it.

        Only a parcel proves whose work is. With none from another machine, the author's name is all there is to go by.
        """
        store, branches = self.store, self.branches
        if not (store.here and store.is_in_project and self._has_sealed_word):
            return ""
        for branch in sorted({version.branch, holding_branch(store, version)} - {"", *branches.defaults}):
            tips = branches.shipping.tips_of(branch)
            is_known = HEADS + branch in tips or self.fruits.work_on(branch) or branches.shipping.evidence_on(branch)
            if tips and not is_known and self._is_among_others:
                return branch
        return ""

    @cached_property
    def _has_sealed_word(self) -> bool:
        return bool(parcels(self.store))

    @cached_property
    def _is_among_others(self) -> bool:
        return bool(signs_of_others(self.store.repo))

    def _add_pending_threads(self) -> None:
        seen = self.store.seen.marks(Saw.GERMINATED)
        for version in self.unshipped:
            if is_pending(self.store, version, seen):
                is_foreign = self.store.identity.is_other_author(version.author) or self.foreign_branch(version)
                colleague = (version.author or "someone") if is_foreign else ""
                item = self._item(version.branch, self._other_project(version), colleague)
                item.threads.append(version)
                item.note(version.machine, version.author, version.written_at)

    def _item(self, branch: str, project: str, colleague: str) -> Waiting:
        if not (project or colleague):
            return self.branches.item(branch)
        key = (branch, project, colleague)
        if key not in self._of_others:
            self._of_others[key] = Waiting(*key, checked_out=not project and branch == self.branches.checked_out)
        return self._of_others[key]

    def _other_project(self, version: Version) -> str:
        """The name of the project that a thread of a home store belongs to, unless that is this one."""
        if self.store.is_in_project and not self._serves_as_home:
            return ""
        project = self.branches.project
        return "" if project and project.owns(version) else version.project_name or version.project
