"""The fruits that this clone knows: each machine's on the state ref, and the one in the work tree."""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.machine.fruit_info import BranchWork, FruitInfo
from hyphae.machine.namesakes import Installation, settle_name, was_written_here
from hyphae.records import Record
from hyphae.records.names import is_record_file
from hyphae.store.layout import FRUIT
from hyphae.store.store import Store

Parsed = tuple[Record, Record, int]  # as the cache keeps the arguments of a FruitInfo


class Fruits:
    """Reading them may change this machine's name: see machine/namesakes.py."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.local: FruitInfo | None = None
        self.local_is_unreadable = False
        self._parsed: dict[bytes, Parsed] = {}  # the work tree's fruit is on the state ref too
        local_path = f"{store.folder}/{FRUIT}"
        try:
            if parsed := store.cache.of_file("parsed-fruit", local_path, self._parse):
                self.local = FruitInfo(local_path, *parsed)
        except RecordError as error:
            self.local_is_unreadable = True
            store.report_unreadable(local_path, error)
        folder = store.state.path("fruits")
        records, errors = store.cache.scan("parsed-fruits", folder, is_record_file, self._parse)
        for name, problem in errors.items():
            store.report_unreadable(f"{folder}/{name}", problem)
        self.on_state_ref = [FruitInfo(f"{folder}/{name}", *parsed) for name, parsed in sorted(records.items())]
        self.all = [self.local, *self.on_state_ref] if self.local else self.on_state_ref
        self.installation = Installation()
        self.namesake = settle_name(store, self.on_state_ref, self.installation)

    def newest_first(self) -> list[FruitInfo]:
        return sorted(self.all, key=lambda fruit: -fruit.time)

    def from_elsewhere(self) -> list[FruitInfo]:
        """The latest of each other machine: the user's own machines first, then colleagues', each newest first."""
        latest: dict[tuple[str, str], FruitInfo] = {}
        for fruit in self.newest_first():
            if not self._is_this_machines(fruit):
                latest.setdefault((fruit.machine, self._colleague(fruit)), fruit)
        return sorted(latest.values(), key=lambda fruit: bool(self._colleague(fruit)))

    def from_own_machines(self) -> list[FruitInfo]:
        return [fruit for fruit in self.from_elsewhere() if not self._colleague(fruit)]

    def for_menu(self) -> FruitInfo | None:
        """The first of `from_elsewhere`, else this machine's. `hyphae.announce mine` passes over colleagues'."""
        only_own = self.store.config.get("hyphae.announce").lower() == "mine"
        return next(iter(self.from_own_machines() if only_own else self.from_elsewhere()), None) or self.own()

    def own(self) -> FruitInfo | None:
        """This machine's latest. The work tree's wins a tie, and wins if it has no time: someone edited it."""
        own = [fruit for fruit in self.newest_first() if self._is_this_machines(fruit)]
        return self.local if self.local in own and self.local and not self.local.time else next(iter(own), None)

    def work_on(self, branch: str) -> list[BranchWork]:
        """How this project's branch stood on each other machine that had it checked out or had commits on it."""
        from hyphae.store.project_identity import identity_of

        fruits = self.from_elsewhere()
        if not (project := identity_of(self.store) if fruits else None):
            return []
        found = (fruit.work_in(project, holds_store=self.store.is_in_project).get(branch) for fruit in fruits)
        return [work for work in found if work]

    def paths_of(self, machine: str) -> list[str]:
        """The names in the state of the fruits that one of the user's own machines wrote."""
        own = (fruit for fruit in self.on_state_ref if fruit.machine == machine and not self._colleague(fruit))
        return [f"fruits/{fruit.path.rpartition('/')[2]}" for fruit in own]

    def _is_this_machines(self, fruit: FruitInfo) -> bool:
        """The work tree's fruit may still carry the name that this clone had before it met a namesake."""
        identity = self.store.identity
        if not identity.is_elsewhere(fruit.machine, fruit.author):
            return True
        has_given_name = fruit.machine == identity.given_name and not self._colleague(fruit)
        return has_given_name and was_written_here(self.store, fruit, self.installation)

    def _colleague(self, fruit: FruitInfo) -> str:
        return fruit.author if self.store.identity.is_other_author(fruit.author) else ""

    def _parse(self, data: bytes, _name: str) -> Parsed:
        """A fruit, the part of it that the user wrote, and its time."""
        from hyphae.records.fruit import MEASURED_KEYS, read_fruit
        from hyphae.text.times import parse_time

        if data not in self._parsed:
            fruit = read_fruit(data)
            written = {key: value for key, value in fruit.items() if key not in MEASURED_KEYS}
            self._parsed[data] = fruit, written, parse_time(fruit["timestamp"])
        return self._parsed[data]
