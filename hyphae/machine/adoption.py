"""Take over what only another clone's notes hold, before those go."""

import os

from hyphae.places.copies import twin_name
from hyphae.records.reader import time_of
from hyphae.store.events import ITEM, append_events
from hyphae.store.layout import BRANCHES, CONTENT_FOLDERS, is_content
from hyphae.store.notes import EVENTS, RECORDS, REMINDERS, Notes
from hyphae.store.store import Store
from hyphae.system.files import read_file, read_text


def adopt(store: Store, notes: Notes) -> None:
    """Make its threads, nodes, reminders and events this clone's to carry. It is safe to repeat."""
    with store.lock:
        for path in (path for part in CONTENT_FOLDERS for path in notes.names(f"{RECORDS}/{part}")):
            if is_content(name := path.partition("/")[2]) and (data := notes.read(path)):
                adopt_record(store, name, data)
        for name in notes.names(REMINDERS):
            theirs, ours = notes.read(name), store.notes.read(name)
            if theirs and (ours is None or time_of(theirs) > time_of(ours)):
                store.notes.write(name, theirs, durable=True)
        for name in notes.names(BRANCHES):
            store.notes.write(name, store.notes.read(name) or notes.read(name))
        for name in notes.names(EVENTS):
            adopt_events(store, os.path.basename(name)[: len("YYYY-MM")], read_text(notes.path(name)))


def adopt_record(store: Store, name: str, data: bytes) -> None:
    """`name` is a path inside the store. A version that this clone keeps under it stays, with the other beside it."""
    is_free = read_file(f"{store.private.kept}/{name}") in (None, data) and store.read(name) in (None, data)
    store.keep(name if is_free else twin_name(name, store.state.blob_id(data)), data)


def adopt_events(store: Store, month: str, text: str) -> None:
    files = (name for name in store.notes.names(EVENTS) if name.startswith(f"{EVENTS}/{month}"))
    known = {line for name in files for line in read_text(store.notes.path(name)).split("\n")}
    append_events(store, month, [line for line in text.split("\n") if line.startswith(ITEM) and line not in known])
