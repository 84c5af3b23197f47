"""Each clone's label on the state ref: what its parcel holds, in numbers, and whose work it has taken over.

No local ref may hold a parcel, so a pull cannot bring one. It brings the labels, and hooks read those.
"""

from __future__ import annotations

import os

from hyphae.machine.parcel.ledger import Ledger, author_id
from hyphae.records.parcel import Label, Manifest, Origin, read_label
from hyphae.store.layout import PARCELS
from hyphae.store.store import Store


def label_path(store: Store, clone: str) -> str:
    return f"{PARCELS}/{author_id(store)}--{clone}.json"


def own_labels(store: Store) -> list[Label]:
    """The labels of this author's clones, of every project, but for this clone's."""
    folder, prefix = store.state.path(PARCELS), f"{author_id(store)}--"
    if not os.path.isdir(folder):
        return []
    labels, errors = store.cache.scan(
        f"labels-{prefix}", folder, lambda name: name.startswith(prefix), lambda data, _: read_label(data)
    )
    for name, error in errors.items():
        store.report_unreadable(f"{folder}/{name}", error)
    this_clone = Ledger(store).clone_id()
    # The clone's id becomes part of a ref and of a path, so it is taken from the file's name.
    named: dict[str, Label] = {
        name.removeprefix(prefix).removesuffix(".json"): label for name, label in sorted(labels.items())
    }
    return [{**label, "clone": clone} for clone, label in named.items() if clone != this_clone and is_clone_id(clone)]


def is_clone_id(text: str) -> bool:
    return text.isascii() and text.replace("-", "").isalnum()


def origin_of(store: Store, clone: str) -> Origin:
    """Who sends. The project is named only in a home repo; elsewhere it is the store's own repo."""
    origin: Origin = {
        "clone": clone, "machine": store.identity.machine, "project": "", "project_url": "", "root_commit": "",
    }  # fmt: skip
    if store.is_home and store.here:
        from hyphae.store.project_identity import ProjectIdentity

        project = ProjectIdentity(store.here)
        origin["project"], origin["project_url"] = project.ids()[0], next(iter(project.remotes), "")
        origin["root_commit"] = "" if project.remote else project.root_commit
    return origin


def is_this_project(store: Store, record: Label | Manifest) -> bool:
    if not (record["project"] and store.here):
        return not store.is_home
    from hyphae.store.project_identity import ProjectIdentity

    project = ProjectIdentity(store.here)
    return record["project"] in project.ids() or project.is_repo(record["project_url"], record["root_commit"])
