"""Take in what version 0.2.0 kept for this user on the state ref, and in this clone's copy of it.

It writes only local state, is safe to repeat or to cut short, and runs again when a machine that has not upgraded
changes the ref. Anyone who can push can write there. So only what a clone already held when it was upgraded counts as
the user's own word: a reminder that comes later is listed but never delivered, and a fruit is read only from a machine
that the clone knew then.
"""

import contextlib
import hashlib
import json
import os
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path

from hyphae.errors import HyphaeError, RecordError, explain
from hyphae.machine.adoption import adopt_events, adopt_record
from hyphae.machine.fruits import FruitInfo, Installation, was_written_here
from hyphae.places.copies import Copies
from hyphae.records import Record
from hyphae.records.fields import as_text
from hyphae.records.reading.document import read_document
from hyphae.records.shapes import from_json
from hyphae.records.writer import write_document
from hyphae.store.events import ITEM
from hyphae.store.layout import BRANCHES, CONTENT_FOLDERS, EVENTS, FRUITS, KNOWLEDGE, PARCELS, PROJECTS, is_content
from hyphae.store.merging import time_of
from hyphae.store.notes import PLACES_NOTE, REMINDERS, UNVERIFIED
from hyphae.store.store import Store
from hyphae.system.files import list_folder, load_json, save_json
from hyphae.text.times import parse_time


@dataclass
class Progress:
    base: str  # the commit of the state ref that was last taken in
    fruits: list[str] = field(default_factory=list)  # the user's, that the clone held when it was upgraded
    taken: list[str] = field(default_factory=list)  # a digest of each file, so that what has ended since stays ended


def has_plain_state(store: Store) -> bool:
    return any(list_folder(store.unrefreshed_state.path(folder)) for folder in (FRUITS, PARCELS, REMINDERS))


def was_upgraded(store: Store) -> bool:
    return os.path.exists(store.private.upgrade)


def take_in(store: Store) -> None:
    """Front ends call it first, and a fetch calls it first and last. With nothing new it reads only folders' names."""
    if not has_plain_state(store):
        return
    try:
        _take_in(store)  # first what was never sent, which a refresh could replace
        if store.state.base != (_progress(store) or Progress("")).base:
            _take_in(store)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"What the earlier version of hyphae stored has not been taken in yet. {explain(error)}")


def plain_record(store: Store, name: str) -> Record:
    """A file of the state ref; empty when it cannot be read."""
    try:
        data = store.unrefreshed_state.read(name) or b""
        record = json.loads(data) if name.endswith(".json") else read_document(data)
    except (RecordError, ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def is_users(store: Store, record: Record) -> bool:
    return bool(record) and not store.identity.is_other_author(as_text(record.get("author")))


def _progress(store: Store) -> Progress | None:
    try:
        return from_json(Progress, load_json(store.private.upgrade))
    except RecordError:
        return None


def _take_in(store: Store) -> None:
    state = store.unrefreshed_state
    if (progress := _progress(store)) and progress.base == state.base:
        return
    with store.lock:
        before = _progress(store)
        progress = before or Progress("", _fruits_known_before(store))
        is_own_word = not before and bool(progress.fruits)
        names, taken = state.all_names(), set(progress.taken)
        # Records come last: telling which of them are unpublished takes in the last fetch.
        for name in [name for name in names if not is_content(name)]:
            with contextlib.suppress(RecordError):
                if (data := state.read(name)) and _is_first_time(data, taken):
                    _take_note(store, name, data, is_own_word=is_own_word)
        for name in state.names(PROJECTS):
            _take_places(store, plain_record(store, name), name)
        base = state.base
        for name, data in _records(store).items():
            if _is_first_time(data, taken):
                adopt_record(store, name, data)
        save_json(store.private.upgrade, asdict(Progress(base, progress.fruits, sorted(taken))))
        shutil.rmtree(_spare_nodes(store), ignore_errors=True)


def _is_first_time(data: bytes, taken: set[str]) -> bool:
    is_new = (digest := hashlib.sha256(data).hexdigest()[:16]) not in taken
    taken.add(digest)
    return is_new


def _fruits_known_before(store: Store) -> list[str]:
    """Empty unless version 0.2.0 ran on this machine, as one of the fruits shows."""
    from hyphae.records.fruit import read_fruit

    state, fruits = store.unrefreshed_state, {}
    for name in state.names(FRUITS):
        with contextlib.suppress(RecordError):
            if is_users(store, record := read_fruit(state.read(name) or b"")):
                fruits[name] = FruitInfo(name, record, {}, parse_time(record["timestamp"]))
    return list(fruits) if any(was_written_here(store, fruit, Installation()) for fruit in fruits.values()) else []


def _take_note(store: Store, name: str, data: bytes, *, is_own_word: bool) -> None:
    folder = name.partition("/")[0]
    if folder == EVENTS:
        lines = [line for line in data.decode("utf-8", "replace").split("\n") if is_users(store, _event(line))]
        adopt_events(store, os.path.basename(name)[: len("YYYY-MM")], "\n".join(lines))
    elif folder == BRANCHES and is_own_word and is_users(store, plain_record(store, name)):
        store.notes.write(name, store.notes.read(name) or data)
    elif folder == REMINDERS and is_users(store, record := plain_record(store, name)):
        ours = store.notes.read(name)
        if ours is None or time_of(data) > time_of(ours):
            # A reminder that was only delivered or cancelled there has no new words.
            before = read_document(ours) if ours else {}
            is_known = is_own_word or (before.get("text") == record.get("text") and UNVERIFIED not in before)
            store.notes.write(name, data if is_known else write_document(record | {UNVERIFIED: "true"}), durable=True)


def _event(line: str) -> Record:
    try:
        return dict(json.loads(line.removeprefix(ITEM)))
    except (ValueError, TypeError, RecursionError):
        return {}


def _take_places(store: Store, record: Record, name: str) -> None:
    """A project's file named its path on each machine. This machine's now lies in its notes."""
    from hyphae.projects.project import Project, summarise

    project = Project(store, summarise(record, os.path.basename(name)))
    if places := [place for place in project.places if project.is_here(place)]:
        path = store.notes.path(PLACES_NOTE)
        save_json(path, {project.id: places} | load_json(path))


def _records(store: Store) -> dict[str, bytes]:
    """The user's threads, nodes and projects that only the state ref holds. With --side, that is the store itself."""
    records = {f"{KNOWLEDGE}/{path.name}": path.read_bytes() for path in _spare_nodes(store).rglob("*.yaml")}
    if not store.setup.is_side:
        copies, state = Copies(store), store.state
        for name in (f"{part}/{file}" for part in CONTENT_FOLDERS for file in copies.names(state.folder, part)):
            if is_users(store, plain_record(store, name)):
                records[name] = state.read(name) or b""
    return records


def _spare_nodes(store: Store) -> Path:
    """Copies of the nodes that linked work trees wrote."""
    return Path(store.private.folder, "spare-nodes")
