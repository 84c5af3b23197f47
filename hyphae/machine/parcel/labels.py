"""Each clone's label, a note of its parcel: what code it holds, in numbers, and whose work it has taken over."""

from __future__ import annotations

from hyphae.parcel.received import parcels
from hyphae.records.parcel import Label, Manifest, Origin, read_label
from hyphae.store.store import Store

LABEL = "work.json"


def own_labels(store: Store) -> list[Label]:
    """The labels of this user's other clones, of every project."""
    return [read_label(data) for parcel in parcels(store) if (data := parcel.note(LABEL))]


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
