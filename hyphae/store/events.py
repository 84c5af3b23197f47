"""What happened, one line each. Events ride the state ref when something else goes; hook firings stay here."""

from __future__ import annotations

import json
import os

from hyphae.errors import RecordError
from hyphae.store.firings import firings_file
from hyphae.store.store import Store
from hyphae.system.files import list_folder, read_text
from hyphae.text.times import format_time, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# A month's file is a YAML list whose items are JSON objects: it merges by lines and reads without PyYAML.
ITEM = "- "


def record_event(store: Store, kind: str, **details: str) -> None:
    at = format_time(now())
    event = {
        "at": at,
        "kind": kind,
        "machine": store.identity.machine,
        "author": store.identity.author,
        "via": store.caller.via,
        **details,
    }
    line = ITEM + json.dumps({key: value for key, value in event.items() if value}, ensure_ascii=False) + "\n"
    name = f"events/{store.identity.machine_id}/{at[:7]}.yaml"
    try:
        with store.lock:
            store.state.write(name, (store.state.read(name) or b"") + line.encode("utf-8", "replace"))
    except (OSError, RecordError) as error:
        store.report.notify(f"This was not counted in the metrics: {error}.")


def events_by_month(store: Store) -> Iterator[list[dict[str, str]]]:
    """Every machine's events, a month at a time, latest month first, in no order within it."""
    months: dict[str, list[str]] = {}
    for machine in list_folder(store.state.path("events")):
        for name in store.state.names(f"events/{machine}"):
            months.setdefault(os.path.basename(name), []).append(name)
    for month in sorted(months, reverse=True):
        yield [event for name in months[month] for event in read_events(store, name)]


def read_events(store: Store, name: str) -> list[dict[str, str]]:
    path, events = store.state.path(name), []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        try:
            event = json.loads(line[len(ITEM) :]) if line.startswith(ITEM) else None
            if event is not None:
                events.append({"at": "", "kind": "", "machine": ""} | {key: str(value) for key, value in event.items()})
        except (ValueError, AttributeError, RecursionError):
            store.report_unreadable(path, RecordError("it is not an event", number))
    return events


def hook_firings(store: Store) -> list[dict[str, str]]:
    rows = (line.split("\t") for line in read_text(firings_file(store)).split("\n"))
    return [
        {"at": row[0], "kind": "hook", "machine": store.identity.machine, "via": row[1]}
        for row in rows
        if len(row) == 2
    ]
