"""The fruits that this clone knows: each machine's on the state ref, and the one in the work tree."""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.machine.repo_state import left_behind, repo_name
from hyphae.records.names import is_record_file
from hyphae.store.layout import FRUIT
from hyphae.store.store import Store
from hyphae.system.files import read_file
from hyphae.text.times import parse_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hyphae.records import Record

MEASURED = (
    "type", "timestamp", "machine", "session_id", "author", "threads", "thread_count", "repos", "patches",
    "goose_extensions",
)  # fmt: skip


class FruitInfo:
    """What hooks need to know of a fruit without parsing it again."""

    timestamp: str
    machine: str
    author: str
    thread_count: int
    warnings: list[str]
    written: Record  # what the user wrote: it carries over into the next fruit

    def __init__(self, path: str, summary: tuple[Any, ...]) -> None:
        self.path = path
        self.timestamp, self.machine, self.author, self.thread_count, self.warnings, self.written = summary
        self.time = parse_time(self.timestamp)

    def read(self) -> Record:
        from hyphae.records.fruit import read_fruit

        return read_fruit(read_file(self.path) or b"")


class Fruits:
    def __init__(self, store: Store, known: dict[bytes, Record] | None = None) -> None:
        """`known` spares parsing a fruit that was just written."""

        def derive(data: bytes, _: str) -> tuple[Any, ...]:
            from hyphae.records.fruit import read_fruit

            return _summarise((known or {}).get(data) or read_fruit(data))

        self.store = store
        self.local: FruitInfo | None = None
        self.local_is_unreadable = False
        try:
            if summary := store.cache.of_file("fruit", f"{store.folder}/{FRUIT}", derive):
                self.local = FruitInfo(f"{store.folder}/{FRUIT}", summary)
        except RecordError as error:
            self.local_is_unreadable = True
            store.report_unreadable(f"{store.folder}/{FRUIT}", error)
        folder = store.state.path("fruits")
        summaries, errors = store.cache.scan("fruits", folder, is_record_file, derive)
        for name, problem in errors.items():
            store.report_unreadable(f"{folder}/{name}", problem)
        self.all = [self.local] if self.local else []
        self.all += [FruitInfo(f"{folder}/{name}", summary) for name, summary in sorted(summaries.items())]

    def newest_first(self) -> list[FruitInfo]:
        return sorted(self.all, key=lambda fruit: -fruit.time)

    def from_elsewhere(self) -> list[FruitInfo]:
        return [fruit for fruit in self.newest_first() if self.store.identity.is_elsewhere(fruit.machine, fruit.author)]

    def for_menu(self) -> FruitInfo | None:
        """The newest from another machine, else this machine's. `hyphae.announce mine` passes over colleagues'."""
        store, elsewhere = self.store, self.from_elsewhere()
        mine = next((fruit for fruit in elsewhere if not store.identity.is_other_author(fruit.author)), None)
        if store.config.get("hyphae.announce").lower() == "mine":
            return mine or self.own()
        if mine and mine is not elsewhere[0]:
            store.report.notify(
                f"This is a colleague's fruit. For yours from {mine.machine}: git config hyphae.announce mine"
            )
        return elsewhere[0] if elsewhere else self.own()

    def own(self) -> FruitInfo | None:
        """This machine's latest. The work tree's wins a tie, and with no time at all: someone edited it."""
        own = [
            fruit for fruit in self.newest_first() if not self.store.identity.is_elsewhere(fruit.machine, fruit.author)
        ]
        return self.local if self.local in own and self.local and not self.local.time else next(iter(own), None)

    def from_machine(self, machine: str, author: str) -> list[Record]:
        """That machine's latest, if there is one."""
        theirs = (fruit for fruit in self.newest_first() if fruit.machine == machine and fruit.author in (author, ""))
        return [latest.read()] if (latest := next(theirs, None)) else []


def _summarise(fruit: Record) -> tuple[Any, ...]:
    warnings = [
        f"{repo_name(entry)}: {note}" for entry in fruit["repos"] for note in left_behind(entry, fruit["machine"])
    ]
    written = {key: value for key, value in fruit.items() if key not in MEASURED}
    return (fruit["timestamp"], fruit["machine"], fruit["author"], fruit["thread_count"], warnings, written)
