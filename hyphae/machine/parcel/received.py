"""The drafts of the user's other clones, as last fetched: a folder of plain files for each clone."""

from __future__ import annotations

import os

from hyphae.errors import RecordError
from hyphae.machine.parcel.labels import is_this_project, own_labels
from hyphae.records.parcel import Label
from hyphae.store.store import Store
from hyphae.system.files import list_folder, read_file


def received_drafts(store: Store) -> list[bytes]:
    """This project's. Drafts that their clone has withdrawn are left out, whether or not a fetch has removed them."""
    if not os.path.isdir(store.private.received_drafts):
        return []
    drafts = []
    for label in own_labels(store):
        if label["drafts"] and is_this_project(store, label):
            folder = drafts_folder(store, label)
            for name in (name for name in list_folder(folder) if not name.startswith(".")):
                try:
                    drafts.append(read_file(f"{folder}/{name}") or b"")
                except RecordError as error:
                    store.report_unreadable(f"{folder}/{name}", error)
    return drafts


def drafts_folder(store: Store, label: Label) -> str:
    return f"{store.private.received_drafts}/{label['clone']}"
