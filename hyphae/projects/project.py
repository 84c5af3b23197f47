"""One registered project: its file in the store, and where it is on the user's machines, which only notes say."""

from __future__ import annotations

import os

from hyphae.places.copies import all_notes
from hyphae.places.flat_records import (
    deleted_records,
    new_file,
    read_to_change,
    record_deletion,
    scan_registry,
    stamped,
)
from hyphae.records import Record
from hyphae.records.fields import as_items, as_text
from hyphae.store.notes import PLACES_NOTE
from hyphae.store.store import Store
from hyphae.system.files import expand, home_as_tilde, load_json, save_json
from hyphae.text.decoding import is_true
from hyphae.text.times import format_time, now, parse_time

TEXTS = ("name", "description", "folder", "remote", "root_commit", "created_at")
JOINED = ("description", "tags", "links", "joined")


def summarise(record: Record, file: str) -> Record:
    """A project's record as plain values, fit for the cache."""
    places = record.get("places")
    return {
        **{key: as_text(record.get(key)).strip() for key in TEXTS},
        "id": as_text(record.get("id")).strip() or file.rpartition(".")[0],
        "time": parse_time(as_text(record.get("timestamp"))),
        "is_edited": bool(record.get("edited_at") or record.get("places")),
        "holds_store": is_true(record.get("holds_store")),
        "tags": as_items(record.get("tags")),
        "links": as_items(record.get("links")),
        "joined": as_items(record.get("joined")),  # the `created_at` of other registrations that it has taken in
        "places": [
            {key: as_text(place.get(key)) for key in ("machine", "author", "path")}
            for place in (places if isinstance(places, list) else [])
            if isinstance(place, dict) and place.get("machine") and "\0" not in as_text(place.get("path"))
        ],
    }


class Project:
    def __init__(self, store: Store, summary: Record, file: str = "") -> None:
        """`file` is the path of its newest version. A project has none until something is first stored in it."""
        self.store, self.summary, self.file = store, summary, file
        self.id: str = summary["id"]
        self.name: str = summary["name"] or self.id
        self.folder: str = summary["folder"]  # from the top of its repo
        self.remote: str = summary["remote"]
        self.root_commit: str = summary["root_commit"]
        self.holds_store: bool = summary["holds_store"]  # whether its repo is the store's own
        self.places: list[dict[str, str]] = summary["places"]
        self.links = [(relation, to) for relation, _, to in (link.partition(":") for link in summary["links"])]
        self.paths = self._paths()

    @property
    def repo_key(self) -> str:
        """The same for the projects of one repo; empty for a folder outside git."""
        return self.store.repo.common_dir if self.holds_store else self.remote or self.root_commit

    def is_here(self, place: dict[str, str]) -> bool:
        return not self.store.identity.is_elsewhere(place["machine"], place["author"])

    def contains(self, other: Project) -> bool:
        if self.repo_key and self.repo_key == other.repo_key:
            return self.folder != other.folder and is_within(other.folder, self.folder)
        return any(inner != outer and is_within(inner, outer) for outer in self.paths for inner in other.paths)

    def edit(self) -> Record:
        """The record to change and give to `save`. Callers hold the store's lock."""
        record = (read_to_change(self.store, self.file) if self.file else {}) or as_record(self.summary)
        joined = {key: self.summary[key] for key in JOINED if self.summary["joined"] and self.summary[key]}
        return {**record, **joined, "places": self.places}

    def save(self, record: Record) -> Project:
        """Write the record, if it changed. This machine's paths go into its notes instead."""
        store, places = self.store, record.get("places", [])
        _set_own_places(store, self.id, [place for place in places if self.is_here(place)])
        shared, before, path = _without_places(record), _without_places(self.edit()), self.file
        if shared != before or not path:
            # Another clone may register the project before it has pulled, and that must not undo an edit.
            shared |= {"edited_at": format_time(now())} if shared != before or self.summary["is_edited"] else {}
            name = next(iter(self._files_here()), "") or new_file(self.id)
            path = store.write(name, stamped(shared, deleted_records(store).get(self.id, 0)))
        return Project(store, summarise(shared, self.id) | {"places": places}, path)

    def remove(self) -> None:
        """Callers hold the store's lock."""
        versions = [its for its in _versions(self.store).values() if its["id"] == self.id]
        record_deletion(self.store, self.id, max((its["time"] for its in versions), default=0))
        _set_own_places(self.store, self.id, [])
        for name in self._files_here():
            self.store.write(name, None)

    def _files_here(self) -> list[str]:
        top = f"{self.store.content_folder}/"
        found = _versions(self.store).items()
        return [path[len(top) :] for path, its in found if its["id"] == self.id and path.startswith(top)]

    def _paths(self) -> list[str]:
        """Where the project is, or was, on this machine. These paths are compared and shown, and never opened."""
        paths = [os.path.realpath(expand(place["path"])) for place in self.places if self.is_here(place)]
        if self.holds_store and "\0" not in self.folder and {"", ".."}.isdisjoint((self.folder or ".").split("/")):
            paths.insert(0, os.path.normpath(os.path.join(self.store.repo.main_root, self.folder)))
        return list(dict.fromkeys(paths))


def as_record(summary: Record) -> Record:
    order = ("id", *TEXTS, "holds_store", "tags", "links", "places")
    return {key: "true" if summary[key] is True else summary[key] for key in order if summary[key]}


def projects_of(store: Store) -> list[Project]:
    """A store's registered projects, oldest first."""
    versions = _versions(store)
    deleted, places = (deleted_records(store), _known_places(store)) if versions else ({}, {})
    newest: dict[str, Project] = {}
    for path, its in sorted(versions.items(), key=lambda item: (not item[1]["is_edited"], -item[1]["time"])):
        if its["time"] <= deleted.get(its["id"], -1):
            continue
        if first := newest.get(its["id"]):
            newest[its["id"]] = Project(store, _joined(first.summary, its), first.file)
        else:
            known = [*places.get(its["id"], []), *its["places"]]
            distinct = list({tuple(place.values()): place for place in known}.values())
            newest[its["id"]] = Project(store, its | {"places": distinct}, path)
    return sorted(newest.values(), key=lambda project: (project.summary["created_at"], project.id))


def _joined(newer: Record, older: Record) -> Record:
    """Add what another clone said when it registered the same project unseen. Once saved, that is not added again."""
    if not older["is_edited"] or older["created_at"] in ("", newer["created_at"], *newer["joined"]):
        return newer
    lists = {key: list(dict.fromkeys([*newer[key], *older[key]])) for key in ("tags", "links")}
    description = newer["description"] or older["description"]
    return {**newer, **lists, "description": description, "joined": [*newer["joined"], older["created_at"]]}


def _versions(store: Store) -> dict[str, Record]:
    return scan_registry(store, "projects", summarise, deletions=False)


def _known_places(store: Store) -> dict[str, list[dict[str, str]]]:
    """By project, where it lies on each of the user's machines. This machine's own word on itself is the only one."""
    found: dict[str, list[dict[str, str]]] = {}
    for notes in all_notes(store):
        for project_id, places in load_json(notes.path(PLACES_NOTE)).items():
            listed = summarise({"places": places}, "")["places"]
            own = [] if notes is store.notes else [store.identity.machine]
            found.setdefault(project_id, []).extend(place for place in listed if place["machine"] not in own)
    return found


def _set_own_places(store: Store, project_id: str, places: list[dict[str, str]]) -> None:
    before = load_json(path := store.notes.path(PLACES_NOTE))
    if before.get(project_id, []) != places:
        save_json(path, {key: value for key, value in (before | {project_id: places}).items() if value})


def _without_places(record: Record) -> Record:
    return {key: value for key, value in record.items() if key != "places"}


def place_at(store: Store, path: str) -> dict[str, str]:
    return {"machine": store.identity.machine, "author": store.identity.author, "path": home_as_tilde(path)}


def is_within(inner: str, outer: str) -> bool:
    return not outer or inner == outer or inner.startswith(outer.rstrip("/") + "/")
