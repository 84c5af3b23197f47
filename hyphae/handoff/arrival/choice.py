"""Which work `arrive` takes: the branch or thread that was named, or else the user's newest."""

from dataclasses import dataclass
from functools import cached_property

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git import remotes
from hyphae.git.repo import HEADS, Repo
from hyphae.handoff.arrival.sources import Sources
from hyphae.machine.fruits import BranchWork
from hyphae.records.capsule import Version
from hyphae.store.branches import refs_as_fetched
from hyphae.store.store import Store
from hyphae.text.lines import command, one_line, some_of
from hyphae.threads.catalog import Catalog
from hyphae.threads.naming import find_thread
from hyphae.travel.waiting.overview import Overview, has_been_on
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import MAIN_WORK_TREE, branch_of
from hyphae.work.offers import Offer, Sender, all_offers, finished_elsewhere, offers
from hyphae.work.survey import in_work_tree


@dataclass
class Choice:
    key: str  # the branch, as a parcel files it; empty for a thread that is on none
    thread: str
    machine: str
    offer: Offer | None
    senders: list[Sender]  # the clones that the work comes from
    all_senders: list[Sender]
    there: BranchWork | None  # how the branch stood in that machine's fruit
    others: list[str]  # further branches with work that waits
    last_heard: int  # when that machine last wrote a thread on the branch

    @property
    def place(self) -> str:
        """The work tree that has it on the other machine; empty when there is none."""
        return next((its.manifest.places[self.key] for its in self.senders if self.key in its.manifest.places), "")

    @property
    def branch(self) -> str:
        return branch_of(self.key)


class Chooser:
    def __init__(self, store: Store, repo: Repo, sources: Sources, senders: list[Sender]) -> None:
        self._store, self._repo, self._sources = store, repo, sources
        self.senders = senders
        self._overview = overview = Overview(store, with_belongings=False)  # they come with any choice, or none
        self._rivals: dict[str, list[Offer]] = {}  # several machines may have work on one branch
        for offer in offers(store, senders):
            self._rivals.setdefault(offer.key, []).append(offer)
        self._offers = {key: rivals[0] for key, rivals in self._rivals.items()}
        self._finished = finished_elsewhere(store, senders)
        self._waiting = {item.branch: item for item in overview.waiting if item.own and item.in_this_project}
        self._fruits = overview.fruits.from_own_machines()

    @property
    def has_open_thread(self) -> bool:
        return any(not self._store.identity.is_other_author(its.author) for its in self._overview.unshipped)

    def newest(self) -> Choice | None:
        for item in self._overview.waiting:
            if not (item.own or self._store.identity.is_other_author(item.author)):
                branch = self._overview.foreign_branch(item.threads[0]) if item.threads else ""
                told = f"A thread on {one_line(branch, 100)} may not be yours: no parcel of yours tells of that branch."
                if branch:
                    self._store.report.notify(f"{told} To go there: {command('git hyphae arrive', branch)}")
        if keys := self._waiting_keys:
            return self._choice(self._moved_on_to(keys[0]) or keys[0])
        branch = self._overview.branches.branch_on(self._fruits[0]) if self._fruits else ""
        if self._was_only_read(branch):
            return self._choice(branch)
        # Commits that were pushed to the default branch are no news to a pull, but this clone may not have pulled.
        tracking = remotes.tracking_ref(self._repo, remotes.state_remote(self._repo), HEADS + branch)
        tip, local = refs_as_fetched(self._repo).get(tracking), self._repo.refs().get(HEADS + branch)
        return self._choice(branch) if tip and local and not self._repo.is_ancestor(tip, local) else None

    def named(self, name: str) -> Choice:
        if name in self._waiting_keys:
            return self._choice(name)
        if copy := self._copy_to_restore(name):
            return self._choice(name, offer=copy)
        catalog = Catalog(self._store, name)
        remote = remotes.state_remote(self._repo)
        is_branch = HEADS + name in self._repo.refs() or self._sources.has_branch(remote, HEADS + name)
        if is_branch and not any(version.is_open for version in catalog.named(name)[:1]):
            return self._choice(name)
        try:
            version = find_thread(catalog, name)
        except NotFoundError as error:
            waiting = self._waiting_keys
            hint = f"Work is waiting on: {some_of(waiting)}" if waiting else "To see what waits: git hyphae status"
            raise NotFoundError(
                f"There is no thread or branch named '{name}'.",
                error.hint if error.details.get("suggestions") else hint,
                name=name,
            ) from None
        project = self._overview.branches.project
        if self._store.is_home and project and not project.owns(version):
            other = version.project_name or "another project"
            raise HyphaeError(f"The thread '{version.name}' belongs to {other}.", "Run this in that project.")
        return self._choice(version.branch, version.name, version.machine)

    def everything(self) -> list[list[Choice]]:
        """For each branch that waits or has a work tree on another machine, each machine's work, the newest first."""
        first = self.newest()
        found = {first.key: first} if first else {}
        found |= {key: self._choice(key) for key in self._waiting_keys if key and key not in found}
        for sender in self.senders:
            for key, place in sender.manifest.places.items():
                if (
                    key not in found
                    and branch_of(key)
                    and place != MAIN_WORK_TREE
                    and not self._was_deleted(key, sender)
                ):
                    found[key] = self._choice(key, machine=sender.machine)
        return [
            [choice, *(self._choice(key, offer=offer) for offer in self._rivals.get(key, [])[1:])]
            for key, choice in found.items()
        ]

    def is_waiting(self, key: str) -> bool:
        return key in self._waiting_keys

    def threads_on(self, branch: str) -> list[Version]:
        """The user's own that wait."""
        return self._waiting[branch].threads if branch in self._waiting else []

    def _was_only_read(self, branch: str) -> bool:
        """Whether the thread of a branch was resumed here, and the branch itself has never come."""
        store, overview = self._store, self._overview
        own = [its for its in overview.unshipped if its.branch == branch and not overview.is_anothers(its)]
        is_new = HEADS + branch not in self._repo.refs() and not has_been_on(store, branch)
        return bool(branch and own) and is_new and not overview.branches.is_gone(branch, own[0].written_at)

    def _was_deleted(self, key: str, sender: Sender) -> bool:
        """For a branch that does not wait."""
        has_had = key in sender.manifest.works or key in WorkLedger(self._repo).take_overs()
        return has_had and HEADS + key not in self._repo.refs()

    def _copy_to_restore(self, branch: str) -> Offer | None:
        """Another machine's merged branch, or its untouched copy of work that was deleted or discarded here."""
        repo, tip = self._repo, self._repo.refs().get(HEADS + branch)
        found = (its for its in all_offers(self._store, self.senders) if its.key == branch)
        if not ((copy := next(found, None)) and (copy.work.is_copy or copy.work.is_merged)):
            return None
        if not tip:
            return None if self._sources.has_branch(remotes.state_remote(repo), HEADS + branch) else copy
        is_bare = tip == copy.work.state.head and copy.work.state.has_changes and branch == repo.branch()
        return copy if is_bare and not in_work_tree(repo, repo.root).changes else None

    def _moved_on_to(self, key: str) -> str:
        """Where a machine stands that took the checked-out branch over, then merged and deleted it."""
        sender, remote = self._finished.get(key), remotes.state_remote(self._repo)
        if not sender or self._sources.has_branch(remote, HEADS + key):
            return ""
        fruit = next((fruit for fruit in self._fruits if fruit.machine == sender.machine), None)
        return self._overview.branches.branch_on(fruit) if fruit else ""

    @cached_property
    def _waiting_keys(self) -> list[str]:
        """The newest first. Of the branches that one machine left together, the one that it stood on comes first."""
        times = {key: item.time for key, item in self._waiting.items()}
        for key, sender in self._finished.items():
            times[key] = max(times.get(key, 0), sender.manifest.take_overs[key].time)
        for key, offer in self._offers.items():
            times[key] = max(times.get(key, 0), offer.time, 0 if offer.branch else times.pop("", 0))
        # A detached HEAD, as in a rebase, is nowhere to arrive at unless a parcel holds it.
        if "" in times and len(times) > 1 and not self._waiting[""].threads:
            del times[""]
        stood_on = {self._overview.branches.branch_on(fruit): fruit for fruit in reversed(self._fruits)}

        def rank(key: str) -> tuple[int, bool, int]:
            fruit = stood_on.get(branch_of(key))
            is_current = bool(fruit and fruit.machine == self._machine_of(key))
            if offer := self._offers.get(key):
                is_current = offer.sender.manifest.current == key
                return max(times[key], offer.sender.parcel.sealed_at if is_current else 0), is_current, offer.time
            return max(times[key], fruit.time if fruit and is_current else 0), is_current, 0

        return sorted(times, key=rank, reverse=True)

    def _machine_of(self, key: str) -> str:
        if offer := self._offers.get(key):
            return offer.machine
        if sender := self._finished.get(key):
            return sender.machine
        return self._waiting[key].machine if key in self._waiting else ""

    def _choice(self, key: str, thread: str = "", machine: str = "", offer: Offer | None = None) -> Choice:
        if not key and (detached := next((other for other in self._offers if not branch_of(other)), "")):
            key = detached
        item = self._waiting.get(branch_of(key))
        if not (thread or branch_of(key)) and item and item.threads:
            thread = item.threads[0].name
        works = [w for w in self._overview.fruits.work_on(branch_of(key)) if w.fruit.path in self._own_fruit_paths]
        offer = offer or self._offers.get(key)
        machine = offer.machine if offer else self._machine_of(key) or (works[0].machine if works else machine)
        senders = [offer.sender] if offer else [sender for sender in self.senders if sender.machine == machine]
        there = next((work for work in works if work.machine == machine), None)
        # Any arrival replaces the changes here that another machine has taken over.
        with_news = {branch for branch, waiting in self._waiting.items() if waiting.threads or waiting.new_commits}
        stale_here = self._finished.keys() - self._offers.keys() - with_news
        gone = {branch for branch, waiting in self._waiting.items() if waiting.is_gone and not waiting.calls_for_arrive}
        others = [other for other in self._waiting_keys if other not in ("", key, *stale_here, *gone)]
        others += [key] if len(self._rivals.get(key, [])) > 1 else []
        heard = max((its.written_at for its in item.threads if its.machine == machine), default=0) if item else 0
        return Choice(key, thread, machine, offer, senders, self.senders, there, others, heard)

    @property
    def _own_fruit_paths(self) -> set[str]:
        return {fruit.path for fruit in self._fruits}
