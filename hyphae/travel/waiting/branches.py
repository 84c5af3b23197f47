"""The work that the user's other machines have left on this project's branches, threads aside."""

from __future__ import annotations

from hyphae.git.history.branches import default_names
from hyphae.git.remotes import is_same_place
from hyphae.git.repo import DETACHED, HEADS
from hyphae.machine.fruit_info import BranchWork, FruitInfo
from hyphae.machine.known_fruits import settled_fruits
from hyphae.parcel.received import parcels
from hyphae.results.status import Stay
from hyphae.store.project_identity import ProjectIdentity
from hyphae.store.seen import Saw
from hyphae.store.store import Store
from hyphae.system.files import expand
from hyphae.threads.shipping import Shipping
from hyphae.travel.waiting.commits import PushedCommits
from hyphae.travel.waiting.work import Waiting, work_mark
from hyphae.work.manifest import branch_of
from hyphae.work.offers import Offer, Sender, finished_elsewhere, is_own_work_come_back, offers, senders, take_overs
from hyphae.work.stays import STASH, UNCOMMITTED, UNPUSHED, left_in, stay_sentence


class Branches:
    """`items` has what parcels, drafts and fruits tell, as of the last fetch.

    Every pull with news builds this, so each source's modules are loaded only when it has something to tell.
    """

    def __init__(self, store: Store, *, with_taken: bool = False) -> None:
        self.store = store
        self.fruits = settled_fruits(store)  # first, since it may change which name counts as this machine's
        self.checked_out = store.here.branch() if store.here else ""
        self.defaults = default_names(store.here or store.repo)
        self.items: dict[str, Waiting] = {}
        self.offers: list[Offer] = []  # in every project of the store
        self._senders: list[Sender] = []
        self.commits: PushedCommits | None = None
        self._project: ProjectIdentity | None = None
        self._shipping: Shipping | None = None
        self._taken = () if with_taken else store.seen.marks(Saw.TAKEN)
        if store.here and parcels(store):
            self._add_parcels(with_taken=with_taken)
        for fruit in filter(self._shows_work, self.fruits.from_own_machines()):
            for branch, work in self._work_of(fruit).items():
                if work.is_checked_out or branch in self.items:
                    self._add_branch_work(branch, work)
                elif work.was_left:
                    self._add_pushed_commits(work)
            self._put_first(fruit)
        if self.commits:
            self.commits.save()

    @property
    def project(self) -> ProjectIdentity | None:
        if self._project is None:
            from hyphae.store.project_identity import identity_of

            self._project = identity_of(self.store)
        return self._project

    @property
    def shipping(self) -> Shipping:
        if self._shipping is None:
            from hyphae.threads.shipping import Shipping

            self._shipping = Shipping(self.store)
        return self._shipping

    def item(self, branch: str) -> Waiting:
        if branch not in self.items:
            self.items[branch] = Waiting(branch, "", "", checked_out=branch == self.checked_out)
        return self.items[branch]

    def only_on(self, fruit: FruitInfo) -> list[str]:
        """The work that exists on a fruit's machine alone, a sentence each."""
        return [stay_sentence(item) for item in self.stays_on(fruit)]

    def stays_on(self, fruit: FruitInfo) -> list[Stay]:
        stays = [item for entry in fruit.repos for item in left_in(entry, fruit.machine)]
        if stays and fruit in self.fruits.from_own_machines():
            paths = {work.entry["path"] for work in self._work_of(fruit).values()}
            paths |= {entry["work_tree_of"] for entry in fruit.repos if entry["path"] in paths}
            stays = [item for item in stays if not self._is_in_a_parcel(fruit, item, item["repo"] in paths)]
            stays = [item for item in stays if not (item["repo"] in paths and self._is_elsewhere_too(fruit, item))]
        return stays

    def branch_on(self, fruit: FruitInfo) -> str:
        """The branch of this project that a fruit's machine had checked out."""
        return next((branch for branch, work in self._work_of(fruit).items() if work.is_checked_out), "")

    def is_gone(self, branch: str, since: int) -> bool:
        """Whether a branch that was on the remote at time `since` has been deleted there, and is not here."""
        if branch in ("", *self.defaults) or self.shipping.exists(branch, since=since):
            return False
        return not any(work.has_no_upstream for work in self.fruits.work_on(branch))

    def _put_first(self, fruit: FruitInfo) -> None:
        """Of the branches that a machine left together, the one that it stood on leads, as it does for `arrive`."""
        item = self.items.get(self.branch_on(fruit))
        if item and item.machine == fruit.machine:
            item.time, item.was_in_hand = max(item.time, fruit.time), True

    def _work_of(self, fruit: FruitInfo) -> dict[str, BranchWork]:
        return fruit.work_in(self.project, holds_store=self.store.is_in_project) if self.project else {}

    def _is_in_a_parcel(self, fruit: FruitInfo, item: Stay, is_this_project: bool) -> bool:
        """A home holds the parcels of its other projects too."""
        url = next(entry["remote"] for entry in fruit.repos if entry["path"] == item["repo"])
        for sender in (sender for sender in self._senders if sender.machine == fruit.machine):
            is_its_repo = bool(url) and is_same_place(expand(url) if url[0] == "~" else url, sender.parcel.project_url)
            if sender.in_this_project if is_this_project else is_its_repo:
                if item["kind"] == STASH and len(sender.manifest.stashes) >= item["count"]:
                    return True
                branch = "" if item["branch"] == DETACHED else item["branch"]
                if item["kind"] in (UNCOMMITTED, UNPUSHED) and branch in sender.whole_branches:
                    return True
        return False

    def _is_elsewhere_too(self, fruit: FruitInfo, item: Stay) -> bool:
        """Whether the commits that a fruit counts as left behind are here, or have been merged as a squash."""
        branch = "" if item["branch"] == DETACHED else item["branch"]
        if item["kind"] != UNPUSHED:
            return False
        work = self._work_of(fruit).get(branch)
        return bool(work and self._has_its_commits(work)) or self._has_shipped(branch)

    def _has_its_commits(self, work: BranchWork) -> bool:
        tip = self.store.here.refs().get(HEADS + work.branch, "") if self.store.here else ""
        return bool(work.commit) and tip.startswith(work.commit)

    def _has_shipped(self, branch: str, commit: str = "") -> bool:
        return branch not in ("", *self.defaults) and self.shipping.of_branch(branch, commit).shipped

    def _add_parcels(self, *, with_taken: bool) -> None:
        from hyphae.conversation.catalog import known_drafts

        store = self.store
        self._senders = senders(store)
        self.offers = offers(store, self._senders)
        for offer in self.offers:
            if offer.in_this_project and not is_own_work_come_back(store, offer):
                self.item(offer.branch).add_code(offer, store.identity.author)
        for key, sender in finished_elsewhere(store, self._senders).items():
            item, time = self.item(branch_of(key)), sender.manifest.take_overs[key].time
            item.was_finished_there = True
            item.note(sender.machine, store.identity.author, time, work_mark("finished", key, time))
        taken_until = {} if with_taken else take_overs(store)
        for draft in known_drafts(store):
            mark = work_mark("draft", draft.branch, draft.machine, draft.updated_at)
            is_taken = mark in self._taken or draft.updated_at <= taken_until.get((draft.machine, draft.branch), 0)
            if store.identity.is_elsewhere(draft.machine, draft.author) and not is_taken:
                self.item(draft.branch).add_draft(draft, mark)

    def _missing_commits(self, work: BranchWork) -> tuple[str, list[str]]:
        if not (self.store.here and work.branch) or work.branch in self.defaults:
            return "", []  # a plain pull brings those
        if self.commits is None:
            from hyphae.travel.waiting.commits import PushedCommits

            self.commits = PushedCommits(self.store, self.store.here)
        tip, subjects = self.commits.missing_here(work)
        return tip, subjects if subjects and self.shipping.exists(work.branch, since=work.time) else []

    def _add_branch_work(self, branch: str, work: BranchWork) -> None:
        """Fruits come newest first, and the first to tell of a branch describes it."""
        left_mark = work_mark("left", branch, work.machine, work.unpushed and work.commit, work.dirty_files)
        own = (sender for sender in self._senders if sender.machine == work.machine and sender.in_this_project)
        is_settled = left_mark in self._taken or any(branch in sender.whole_branches for sender in own)
        has_left = bool((work.unpushed and not self._has_its_commits(work)) or work.dirty_count) and not is_settled
        tip, subjects = self._missing_commits(work)
        if not (has_left or subjects or branch in self.items) or self._has_shipped(branch, work.commit):
            return
        item = self.item(branch)
        item.unpushed_subject = item.unpushed_subject or (work.subject if work.unpushed else "")
        item.commit = item.commit or (work.commit if work.unpushed else tip or work.commit)
        if has_left:
            item.left = item.left or work
            item.note(work.machine, work.author, work.time, left_mark)
        if subjects:
            item.add_commits(work, tip, subjects)

    def _add_pushed_commits(self, work: BranchWork) -> None:
        """Of a branch that its machine has left, nothing else waits."""
        tip, subjects = self._missing_commits(work)
        if subjects and not self._has_shipped(work.branch, tip):
            self.item(work.branch).add_commits(work, tip, subjects)

    def _shows_work(self, fruit: FruitInfo) -> bool:
        return any(
            any(entry[key] for key in ("dirty_count", "unpushed_branches", "earlier_branches"))
            or entry["branch"] not in self.defaults
            for entry in fruit.repos
        )
