"""Which nodes were deleted. Old branches and work trees still hold their files, so the state ref keeps a list.

An entry names the version that was deleted, not the moment: an edit that the deleter never saw survives, whatever the
clocks say.
"""

from __future__ import annotations

from hyphae.projects.project import DELETIONS_PREFIX
from hyphae.records import Record
from hyphae.records.names import is_record_file
from hyphae.store.state.flat_records import StateRecords
from hyphae.store.store import Store
from hyphae.text.times import format_time, now, parse_time


def _summarise(record: Record, file: str) -> list[tuple[int, str]]:
    from hyphae.records.fields import as_items

    entries = (item.partition(" ") for item in as_items(record.get("deleted_nodes")))
    return [(parse_time(timestamp), node_id) for timestamp, _, node_id in entries]


FILES = StateRecords(
    "deletions", "projects", _summarise, lambda file: is_record_file(file) and file.startswith(DELETIONS_PREFIX)
)


def deleted_nodes(store: Store) -> dict[str, int]:
    """For each id, the time of the newest version that was deleted."""
    entries = sorted(entry for entries in FILES.scan(store).values() for entry in entries)
    return {node_id: time for time, node_id in entries}


def record_deletion(store: Store, node_id: str, version_time: int) -> None:
    """Add to this machine's list of deletions for this month. Callers hold the store's lock."""
    from hyphae.records.fields import as_items

    file = f"{DELETIONS_PREFIX}{store.identity.machine_id}-{format_time(now())[:7]}.yaml"
    record = FILES.read(store, file)
    entries = [*as_items(record.get("deleted_nodes")), f"{format_time(version_time)} {node_id}"]
    FILES.write(store, file, {**record, "deleted_nodes": entries})
