"""What happened, one line each. Events ride the state ref when something else goes; hook firings stay here."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from hyphae.errors import RecordError
from hyphae.store.firings import firings_file
from hyphae.store.layout import EVENTS
from hyphae.store.store import Store
from hyphae.system.files import list_folder, read_text
from hyphae.text.times import format_time, now

# A month's file is a YAML list whose items are JSON objects: it merges by lines and reads without PyYAML.
ITEM = "- "
# Past this size a month goes on in another file, since each push sends and checks the latest file whole.
FULL_FILE = 256 * 1024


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
    try:
        with store.lock:
            name = _open_file(store, at[:7])
            store.state.write(name, (store.state.read(name) or b"") + line.encode("utf-8", "replace"))
    except (OSError, RecordError) as error:
        store.report.notify(f"This was not counted in the metrics: {error}.")


def _open_file(store: Store, month: str) -> str:
    """This machine's file for the month: MONTH.yaml, then MONTH_002.yaml and so on, which sort after it."""
    start = f"{EVENTS}/{store.identity.machine_id}/{month}"
    name, number = f"{start}.yaml", 1
    while os.path.exists(path := store.state.path(name)) and os.path.getsize(path) >= FULL_FILE:
        number += 1
        name = f"{start}_{number:03}.yaml"
    return name


def events_by_month(store: Store) -> Iterator[list[dict[str, str]]]:
    """Every machine's events, a month at a time, latest month first, in no order within it."""
    months: dict[str, list[str]] = {}
    for machine in list_folder(store.state.path(EVENTS)):
        for name in store.state.names(f"{EVENTS}/{machine}"):
            months.setdefault(os.path.basename(name)[: len("YYYY-MM")], []).append(name)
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
