"""The small YAML records that are neither threads nor nodes: projects, deletions and reminders."""

import os
from collections.abc import Callable
from typing import Any

from hyphae.errors import HyphaeError, RecordError, unreadable
from hyphae.places.copies import Copies
from hyphae.records import Record
from hyphae.records.fields import FORMAT_VERSION, VERSION_KEY, as_items, require_writable
from hyphae.records.names import is_record_file
from hyphae.records.reader import read_document
from hyphae.records.writer import write_document
from hyphae.store.layout import PROJECTS
from hyphae.store.store import Store
from hyphae.system.files import read_file
from hyphae.text.times import format_time, now, parse_time

# The plain values that are cached for a record, from the record and its file's name.
Summarise = Callable[[Record, str], Any]
# Files under projects/ that start so record a deleted node or project.
DELETIONS_PREFIX = "deleted-"


def scan_folder(
    store: Store, kind: str, folder: str, summarise: Summarise, wanted: Callable[[str], bool] = is_record_file
) -> dict[str, Any]:
    """The summary of each record in a folder, by its path."""
    summaries, errors = store.cache.scan(kind, folder, wanted, lambda data, file: summarise(read_document(data), file))
    for file, error in sorted(errors.items()):
        store.report_unreadable(f"{folder}/{file}", error)
    return {f"{folder}/{file}": summary for file, summary in sorted(summaries.items())}


def scan_registry(store: Store, kind: str, summarise: Summarise, *, deletions: bool) -> dict[str, Any]:
    """As `scan_folder`, for `projects/` in every work tree and among the copies. The store's own folder comes first."""

    def wanted(file: str) -> bool:
        return is_record_file(file) and file.startswith(DELETIONS_PREFIX) == deletions

    found: dict[str, Any] = {}
    for folder in (*store.folders(), *Copies(store).folders):
        found |= scan_folder(store, kind, f"{folder}/{PROJECTS}", summarise, wanted)
    return found


def read_to_change(store: Store, path: str) -> Record:
    """A record that is about to be changed; empty when there is none."""
    try:
        data = read_file(path)
        record = {} if data is None else read_document(data)
    except RecordError as error:
        raise unreadable(store.display(path), error) from None
    require_writable(record, store.display(path))
    return record


def stamped(record: Record, later_than: int = 0) -> bytes:
    """The file for a record, dated after its last version whatever the clocks say."""
    time = max(now(), later_than + 1, parse_time(str(record.get("timestamp", ""))) + 1)
    try:
        return write_document({**record, "timestamp": format_time(time), VERSION_KEY: str(FORMAT_VERSION)})
    except RecordError as error:
        raise HyphaeError(f"Nothing was saved: {error}.", "Shorten the text.") from None


def new_file(stem: str) -> str:
    """A name under projects/ that no other clone makes. An untracked twin of a pulled file would stop the pull."""
    return f"{PROJECTS}/{stem}-{os.urandom(3).hex()}.yaml"


def deleted_records(store: Store) -> dict[str, int]:
    """For each deleted node or project, the time of the newest version that was deleted.

    Old branches, work trees and parcels still hold their files. An entry names the version and not the moment, so an
    edit that the deleter never saw survives, whatever the clocks say.
    """

    def summarise(record: Record, _file: str) -> list[tuple[int, str]]:
        entries = (item.partition(" ") for item in as_items(record.get("deleted_nodes")))
        return [(parse_time(timestamp), record_id) for timestamp, _, record_id in entries]

    lists = scan_registry(store, "deletions", summarise, deletions=True).values()
    return {record_id: time for time, record_id in sorted(entry for entries in lists for entry in entries)}


def record_deletion(store: Store, record_id: str, version_time: int) -> None:
    record = {"deleted_nodes": [f"{format_time(version_time)} {record_id}"]}
    store.write(new_file(DELETIONS_PREFIX + format_time(now())[: len("YYYY-MM")]), stamped(record))
