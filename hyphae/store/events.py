"""Note what happens, one line each. Events go in the parcel when something else does; hook firings stay here."""

import contextlib
import json
import os

from hyphae.errors import RecordError
from hyphae.store.notes import EVENTS
from hyphae.store.store import Store
from hyphae.system.files import read_text, write_file
from hyphae.text.times import format_time, now

# A month's file is a YAML list whose items are JSON objects, so it reads without PyYAML.
ITEM = "- "
# Past this size a month goes on in another file, since each send reads the latest file whole.
FULL_FILE = 64 * 1024
LARGEST_LOG_OF_FIRINGS = 64 * 1024


def record_event(store: Store, kind: str, **details: str) -> None:
    identity, at = store.identity, format_time(now())
    event = {"at": at, "kind": kind, "machine": identity.machine, "author": identity.author, "via": store.caller.via}
    line = ITEM + json.dumps({key: value for key, value in (event | details).items() if value}, ensure_ascii=False)
    try:
        append_events(store, at[: len("YYYY-MM")], [line])
    except (OSError, RecordError) as error:
        store.report.notify(f"This was not counted in the metrics: {error}.")


def append_events(store: Store, month: str, lines: list[str]) -> None:
    """A month's files are MONTH.yaml, then MONTH_002.yaml and so on, which sort after it."""
    with store.lock:
        for start in range(0, len(lines), 1000):
            name, number = f"{EVENTS}/{month}.yaml", 1
            while os.path.exists(path := store.notes.path(name)) and os.path.getsize(path) >= FULL_FILE:
                number += 1
                name = f"{EVENTS}/{month}_{number:03}.yaml"
            added = "".join(f"{line}\n" for line in lines[start : start + 1000]).encode("utf-8", "replace")
            store.notes.write(name, (store.notes.read(name) or b"") + added)


def record_firing(store: Store) -> None:
    path = store.private.hook_firings
    with contextlib.suppress(OSError):  # a log is no reason to hold up git
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"{format_time(now())}\t{store.caller.via}\n")
            is_full = file.tell() > LARGEST_LOG_OF_FIRINGS
        if is_full:
            write_file(path, read_text(path)[LARGEST_LOG_OF_FIRINGS // 2 :].partition("\n")[2], durable=False)


def hook_firings(store: Store) -> list[dict[str, str]]:
    rows = (line.split("\t") for line in read_text(store.private.hook_firings).split("\n"))
    return [
        {"at": row[0], "kind": "hook", "machine": store.identity.machine, "via": row[1]}
        for row in rows
        if len(row) == 2
    ]
