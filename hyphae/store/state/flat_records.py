"""The flat YAML files that knowledge keeps on the state ref: projects, deletions and reminders."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from hyphae.errors import HyphaeError, RecordError
from hyphae.records import Record
from hyphae.records.names import is_record_file
from hyphae.store.store import Store
from hyphae.text.times import format_time, now, parse_time

Summarise = Callable[[Record, str], Any]


class StateRecords:
    def __init__(
        self, kind: str, folder: str, summarise: Summarise, wanted: Callable[[str], bool] = is_record_file
    ) -> None:
        """`summarise(record, file)` gives the plain values that are cached for a file."""
        self.kind, self.folder, self.summarise, self.wanted = kind, folder, summarise, wanted

    def scan(self, store: Store, known: dict[bytes, Record] | None = None) -> dict[str, Any]:
        """The summary of each file, by its name. `known` spares parsing what was just written."""

        def derive(data: bytes, file: str) -> Any:
            return self.summarise((known or {}).get(data) or _parse(data), file)

        folder = store.state.path(self.folder)
        summaries, errors = store.cache.scan(self.kind, folder, self.wanted, derive)
        for file, error in sorted(errors.items()):
            store.report_unreadable(f"{folder}/{file}", error)
        return summaries

    def read(self, store: Store, file: str) -> Record:
        """A record that is about to be changed; empty when there is none."""
        from hyphae.records.fields import require_writable

        shown = store.display(store.state.path(f"{self.folder}/{file}"))
        try:
            data = store.state.read(f"{self.folder}/{file}")
            record = {} if data is None else _parse(data)
        except RecordError as error:
            raise HyphaeError(
                f"{shown} cannot be read ({error}).", "Mend or move it: hyphae never overwrites such a file."
            ) from None
        require_writable(record, shown)
        return record

    def write(self, store: Store, file: str, record: Record) -> None:
        """Callers hold the store's lock."""
        from hyphae.records.fields import FORMAT_VERSION, VERSION_KEY
        from hyphae.records.writer import write_document

        timestamp = format_time(max(now(), parse_time(str(record.get("timestamp", ""))) + 1))
        record = {**record, "timestamp": timestamp, VERSION_KEY: str(FORMAT_VERSION)}
        try:
            data = write_document(record)
        except RecordError as error:
            raise HyphaeError(f"Nothing was saved: {error}.", "Shorten the text.") from None
        store.state.write(f"{self.folder}/{file}", data)
        self.scan(store, {data: record})  # so that the next reader need not import the parser

    def remove(self, store: Store, file: str) -> None:
        store.state.write(f"{self.folder}/{file}", None)


def _parse(data: bytes) -> Record:
    from hyphae.records.reading.document import read_document

    return read_document(data)
