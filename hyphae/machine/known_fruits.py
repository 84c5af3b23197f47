"""The fruits that this clone knows: each clone's from its parcel, and the one in the work tree."""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.machine.fruit_info import BranchWork, FruitInfo
from hyphae.machine.namesakes import Installation, settle_name, strangers, was_written_here
from hyphae.machine.upgrade import earlier_fruits
from hyphae.parcel.received import parcels
from hyphae.places.copies import all_notes
from hyphae.records import Record
from hyphae.store.known_stores import known_stores
from hyphae.store.layout import FRUIT
from hyphae.store.notes import FRUIT_NOTE
from hyphae.store.store import Store
from hyphae.system.files import read_text

Parsed = tuple[Record, Record, int]  # as the cache keeps the arguments of a FruitInfo


class Fruits:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.local: FruitInfo | None = None
        self.local_is_unreadable = False
        self._parsed: dict[bytes, Parsed] = {}  # the work tree's fruit is among the notes too
        local_path = f"{store.folder}/{FRUIT}"
        try:
            if parsed := store.cache.of_file("parsed-fruit", local_path, self._parse):
                self.local = FruitInfo(local_path, *parsed)
        except RecordError as error:
            self.local_is_unreadable = True
            store.report_unreadable(local_path, error)
        paths = [*(notes.path(FRUIT_NOTE) for notes in all_notes(store)), *earlier_fruits(store)]
        self.in_notes = [fruit for path in paths if (fruit := self._read(path))]
        self.all = [self.local, *self.in_notes] if self.local else self.in_notes
        self.installation = Installation()

    @property
    def namesake(self) -> FruitInfo | None:
        """The fruit of another machine that was given this one's name."""
        identity = self.store.identity
        others = strangers(self.store, self.newest_first(), self.installation)
        return others.get(identity.given_name) if identity.machine != identity.given_name else None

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
        fruits = sorted([*self.all, *self._of_other_clones_here()], key=lambda fruit: -fruit.time)
        own = [fruit for fruit in fruits if self._is_this_machines(fruit)]
        return self.local if self.local in own and self.local and not self.local.time else next(iter(own), None)

    def work_on(self, branch: str) -> list[BranchWork]:
        """How this project's branch stood on each other machine that had it checked out or had commits on it."""
        from hyphae.store.project_identity import identity_of

        fruits = self.from_elsewhere()
        if not (project := identity_of(self.store) if fruits else None):
            return []
        found = (fruit.work_in(project, holds_store=self.store.is_in_project).get(branch) for fruit in fruits)
        return [work for work in found if work]

    def _read(self, path: str) -> FruitInfo | None:
        """A sealed fruit is the user's own, whatever `user.name` says on its machine."""
        try:
            parsed = self.store.cache.of_file("parsed-fruit", path, self._parse)
        except RecordError as error:
            self.store.report_unreadable(path, error)
            return None
        return FruitInfo(path, parsed[0] | {"author": self.store.identity.author}, *parsed[1:]) if parsed else None

    def _of_other_clones_here(self) -> list[FruitInfo]:
        """Clones of one store on one machine share their priorities, without waiting for the remote."""
        private = self.store.private
        url = read_text(private.state_place).split("\n")[1:2]
        folders = (folder for root in known_stores() if (folder := f"{root}/.git/hyphae") != private.folder)
        twins = (folder for folder in folders if url and read_text(f"{folder}/state.place").split("\n")[1:2] == url)
        return [fruit for folder in twins if (fruit := self._read(f"{folder}/notes/{FRUIT_NOTE}"))]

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


def settled_fruits(store: Store) -> Fruits:
    """The fruits, once this clone has learned from them who is who. Call it after a fetch and before a send."""
    fruits = Fruits(store)
    settle_name(store, fruits.newest_first(), fruits.installation)
    for parcel in parcels(store):
        store.identity.claim_author(parcel.author)
    return fruits
