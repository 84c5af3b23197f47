"""Which work `arrive` takes: the branch or thread that was named, or else the user's newest."""

from __future__ import annotations

from dataclasses import dataclass

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git import remotes
from hyphae.git.repo import HEADS, Repo
from hyphae.handoff.arrival.sources import Sources
from hyphae.machine.fruit_info import BranchWork
from hyphae.machine.parcel.labels import is_this_project
from hyphae.machine.parcel.offers import Offer, finished_elsewhere, offers
from hyphae.records.parcel import Label, branch_of
from hyphae.store.fetched_branches import refs_as_fetched
from hyphae.store.store import Store
from hyphae.text.lines import some_of
from hyphae.threads.catalog import Catalog
from hyphae.threads.naming import find_thread
from hyphae.travel.waiting.overview import Overview


@dataclass
class Choice:
    key: str  # the branch, as a parcel files it; empty for a thread that is on none
    thread: str
    machine: str
    offer: Offer | None
    labels: list[Label]  # of the clones that the work comes from
    there: BranchWork | None  # how the branch stood in that machine's fruit
    others: list[str]  # further branches with work that waits

    @property
    def branch(self) -> str:
        return branch_of(self.key)


class Chooser:
    def __init__(self, store: Store, repo: Repo, sources: Sources) -> None:
        self._store, self._repo, self._sources = store, repo, sources
        self._labels = [label for label in sources.labels() if is_this_project(store, label)]
        self._overview = overview = Overview(store)
        self._offers: dict[str, Offer] = {}
        for offer in offers(store, self._labels):
            self._offers.setdefault(offer.key, offer)
        self._finished = finished_elsewhere(store, self._labels)
        self._waiting = {item.branch: item for item in overview.waiting if item.own and item.in_this_project}
        self._fruits = overview.fruits.from_own_machines()

    def newest(self) -> Choice | None:
        if keys := self._waiting_keys():
            return self._choice(self._moved_on_to(keys[0]) or keys[0])
        # Commits that were pushed to the default branch are no news to a pull, but this clone may not have pulled.
        branch = self._overview.branches.branch_on(self._fruits[0]) if self._fruits else ""
        tracking = remotes.tracking_ref(self._repo, remotes.state_remote(self._repo), HEADS + branch)
        tip, local = refs_as_fetched(self._repo).get(tracking), self._repo.refs().get(HEADS + branch)
        return self._choice(branch) if tip and local and not self._repo.is_ancestor(tip, local) else None

    def named(self, name: str) -> Choice:
        if name in self._waiting_keys():
            return self._choice(name)
        catalog = Catalog(self._store, name)
        remote = remotes.state_remote(self._repo)
        is_branch = HEADS + name in self._repo.refs() or self._sources.has_branch(remote, HEADS + name)
        if is_branch and not any(version.is_open for version in catalog.named(name)[:1]):
            return self._choice(name)
        try:
            version = find_thread(catalog, name)
        except NotFoundError as error:
            waiting = self._waiting_keys()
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

    def _moved_on_to(self, key: str) -> str:
        """Where a machine stands that took the checked-out branch over, then merged and deleted it."""
        label, remote = self._finished.get(key), remotes.state_remote(self._repo)
        if not label or self._sources.has_branch(remote, HEADS + key):
            return ""
        fruit = next((fruit for fruit in self._fruits if fruit.machine == label["machine"]), None)
        return self._overview.branches.branch_on(fruit) if fruit else ""

    def _waiting_keys(self) -> list[str]:
        """The newest first. Of the branches that one machine left together, the one that it stood on comes first."""
        times = {key: item.time for key, item in self._waiting.items()}
        for key, label in self._finished.items():
            times[key] = max(times.get(key, 0), label["take_overs"][key]["time"])
        for key, offer in self._offers.items():
            times[key] = max(times.get(key, 0), offer.time, 0 if offer.branch else times.pop("", 0))
        # A detached HEAD, as in a rebase, is nowhere to arrive at unless a parcel holds it.
        if "" in times and len(times) > 1 and not self._waiting[""].threads:
            del times[""]
        stood_on = {self._overview.branches.branch_on(fruit): fruit for fruit in reversed(self._fruits)}

        def rank(key: str) -> tuple[int, bool, int]:
            fruit = stood_on.get(branch_of(key))
            is_current = bool(fruit and fruit.machine == self._machine_of(key))
            offer = self._offers.get(key)
            return max(times[key], fruit.time if fruit and is_current else 0), is_current, offer.time if offer else 0

        return sorted(times, key=rank, reverse=True)

    def _machine_of(self, key: str) -> str:
        if offer := self._offers.get(key):
            return offer.machine
        if label := self._finished.get(key):
            return label["machine"]
        return self._waiting[key].machine if key in self._waiting else ""

    def _choice(self, key: str, thread: str = "", machine: str = "") -> Choice:
        if not key and (detached := next((other for other in self._offers if not branch_of(other)), "")):
            key = detached
        item = self._waiting.get(branch_of(key))
        if not (thread or branch_of(key)) and item and item.threads:
            thread = item.threads[0].name
        works = [w for w in self._overview.fruits.work_on(branch_of(key)) if w.fruit.path in self._own_fruit_paths]
        machine = self._machine_of(key) or (works[0].machine if works else machine)
        offer = self._offers.get(key)
        labels = [offer.label] if offer else [label for label in self._labels if label["machine"] == machine]
        there = next((work for work in works if work.machine == machine), None)
        # Any arrival sets aside the changes here that another machine has taken over.
        with_news = {branch for branch, waiting in self._waiting.items() if waiting.threads or waiting.new_commits}
        stale_here = self._finished.keys() - self._offers.keys() - with_news
        others = [other for other in self._waiting_keys() if other and other != key and other not in stale_here]
        return Choice(key, thread, machine, offer, labels, there, others)

    @property
    def _own_fruit_paths(self) -> set[str]:
        return {fruit.path for fruit in self._fruits}
