"""Take in what version 0.2.0 kept for this user on the state ref, and in this clone's copy of it.

It writes only local state, is safe to repeat or to cut short, and runs again when a machine that has not upgraded
changes the ref. Anyone who can push can write there. So only what a clone already held when it was upgraded counts as
the user's own word: a reminder that comes later is listed but never delivered, and a fruit is read only as it was
then.
"""

import os
from typing import NamedTuple

from hyphae.errors import HyphaeError, RecordError, explain
from hyphae.records.shapes import from_json, to_json
from hyphae.store.layout import FRUITS, PARCELS
from hyphae.store.notes import FRUIT_NOTE, REMINDERS
from hyphae.store.store import Store
from hyphae.system.files import list_folder, load_json, save_json


class Progress(NamedTuple):
    base: str  # the commit of the state ref that was last taken in
    taken: list[str]  # a digest of each file, so that what has ended since stays ended


def has_plain_state(store: Store) -> bool:
    return any(list_folder(store.unrefreshed_state.path(folder)) for folder in (FRUITS, PARCELS, REMINDERS))


def was_upgraded(store: Store) -> bool:
    return os.path.exists(store.private.upgrade)


def take_in(store: Store, *, was_fetched: bool = False) -> None:
    """Front ends call it first, and a fetch calls it first and last. With nothing new it reads only folders' names."""
    if not has_plain_state(store):
        return
    try:
        _take_in(store, was_fetched)  # first what was never sent, which a refresh could replace
        if store.state.base != (_progress(store) or Progress("", [])).base:
            _take_in(store, was_fetched=True)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"What the earlier version of hyphae stored has not been taken in yet. {explain(error)}")


def _progress(store: Store) -> Progress | None:
    try:
        return from_json(Progress, load_json(store.private.upgrade))
    except RecordError:
        return None


def _take_in(store: Store, was_fetched: bool) -> None:
    if (progress := _progress(store)) and progress.base == store.unrefreshed_state.base:
        return
    from hyphae.machine.plain_state import keep_known_fruits, take_plain_state

    with store.lock:
        before = _progress(store)
        taken = set(before.taken if before else ())
        is_upgrade = not (before or was_fetched or store.notes.read(FRUIT_NOTE))
        base = take_plain_state(store, taken, is_own_word=is_upgrade and keep_known_fruits(store))
        save_json(store.private.upgrade, to_json(Progress(base, sorted(taken))))
