"""Read each kind of file that version 0.2.0 kept on the state ref into the notes. machine/upgrade.py says when."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from hyphae.errors import RecordError
from hyphae.git.remotes import upstream
from hyphae.git.repo import HEADS
from hyphae.machine.adoption import adopt_events, adopt_record
from hyphae.machine.fruits import FruitInfo, Installation, was_written_here
from hyphae.places.copies import Copies
from hyphae.records import Record
from hyphae.records.fields import as_text
from hyphae.records.reader import read_document, time_of
from hyphae.records.writer import write_document
from hyphae.store.events import ITEM
from hyphae.store.layout import ACTIVE, BRANCHES, CONTENT_FOLDERS, EVENTS, FRUITS, KNOWLEDGE, PROJECTS, is_content
from hyphae.store.notes import PLACES_NOTE, REMINDERS, UNVERIFIED
from hyphae.store.store import Store
from hyphae.store.visibility import note_unpushed, remember_public, unpushed_places
from hyphae.system.files import load_json, remove_folder, save_json, write_file
from hyphae.text.times import parse_time

ENDING_KEYS = ("status", "delivered_on", "timestamp")


def take_plain_state(store: Store, taken: set[str], *, is_own_word: bool) -> str:
    """Take in each file whose digest `taken` lacks, and add it. Returns the commit that the files were of."""
    state = store.unrefreshed_state
    # Records come last: telling which of them are unpublished takes in the last fetch.
    for name in [name for name in state.all_names() if not is_content(name)]:
        with contextlib.suppress(RecordError):
            if (data := state.read(name)) and _is_first_time(data, taken):
                _take_note(store, name, data, is_own_word=is_own_word)
    for name in state.names(PROJECTS):
        _take_places(store, plain_record(store, name), name)
    base = state.base
    for name, data in _records(store).items():
        if _is_first_time(data, taken):
            adopt_record(store, name, data)
    remove_folder(_spare_nodes(store))
    if store.setup.is_side:
        _note_visibility(store, is_own_word=is_own_word)
    return base


def _note_visibility(store: Store, *, is_own_word: bool) -> None:
    """Version 0.2.0 published the threads of unpushed branches too. Their later saves must wait for the branch."""
    from hyphae.threads.catalog import in_folder
    from hyphae.threads.shipping import Shipping

    threads, repo, unsent = in_folder(store, store.state.folder, ACTIVE), store.repo, store.state.unsent()
    own = [version for version in threads if not store.identity.is_other_author(version.author)]
    remember_public(store, own)
    if not (places := unpushed_places(store, [one for one in own if is_own_word or one.file not in unsent], ())):
        return
    shipping = Shipping(store)
    # A clone that 0.2.0 never ran in cannot tell what became of a branch that no machine has any more.
    unpushed = [
        place
        for place, outcome in zip(places, shipping.of_threads(places), strict=True)
        if is_own_word or shipping.exists(place.branch)
        if not outcome.is_in_base and upstream(repo, place.branch)[1] != HEADS + place.branch
    ]
    note_unpushed(store, unpushed)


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


def _is_first_time(data: bytes, taken: set[str]) -> bool:
    is_new = (digest := hashlib.sha256(data).hexdigest()[:16]) not in taken
    taken.add(digest)
    return is_new


def keep_known_fruits(store: Store) -> bool:
    """Copy the user's fruits as they are now, if one of them shows that version 0.2.0 ran on this machine."""
    from hyphae.records.fruit import read_fruit

    state, fruits = store.unrefreshed_state, {}
    for name in state.names(FRUITS):
        with contextlib.suppress(RecordError):
            if is_users(store, record := read_fruit(state.read(name) or b"")):
                fruits[name] = FruitInfo(name, record, {}, parse_time(record["timestamp"]))
    if ran_here := any(was_written_here(store, fruit, Installation()) for fruit in fruits.values()):
        for name in fruits:
            write_file(f"{store.private.plain_fruits}/{os.path.basename(name)}", state.read(name) or b"")
    return ran_here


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
            before = read_document(ours) if ours else {}
            if before and UNVERIFIED not in before and not is_own_word:
                # A machine that has not upgraded may deliver or cancel the user's reminder, and change nothing else.
                if record.get("status") not in ("delivered", "cancelled"):
                    return
                data = write_document(before | {key: record[key] for key in ENDING_KEYS if key in record})
            elif not is_own_word:
                data = write_document(record | {UNVERIFIED: "true"})
            store.notes.write(name, data, durable=True)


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
