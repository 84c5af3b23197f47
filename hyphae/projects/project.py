"""One registered project: its file on the state ref, and where it is on this machine."""

from __future__ import annotations

import os

from hyphae.records import Record
from hyphae.records.names import is_record_file
from hyphae.store.state.flat_records import StateRecords
from hyphae.store.store import Store
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.decoding import is_true

# Files under projects/ that start so record deleted nodes.
DELETIONS_PREFIX = "deleted-"
TEXTS = ("name", "description", "folder", "remote", "root_commit", "created_at")


def summarise(record: Record, file: str) -> Record:
    """A project's record as plain values, fit for the cache."""
    from hyphae.records.fields import as_items, as_text

    places = record.get("places")
    return {
        **{key: as_text(record.get(key)).strip() for key in TEXTS},
        "id": as_text(record.get("id")).strip() or file.rpartition(".")[0],
        "holds_store": is_true(record.get("holds_store")),
        "tags": as_items(record.get("tags")),
        "links": as_items(record.get("links")),
        "places": [
            {key: as_text(place.get(key)) for key in ("machine", "author", "path")}
            for place in (places if isinstance(places, list) else [])
            if isinstance(place, dict) and place.get("machine") and "\0" not in as_text(place.get("path"))
        ],
    }


FILES = StateRecords(
    "projects", "projects", summarise, lambda file: is_record_file(file) and not file.startswith(DELETIONS_PREFIX)
)


class Project:
    def __init__(self, store: Store, summary: Record, file: str = "") -> None:
        """A project with no file is not registered yet. It is written down when something is first stored in it."""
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
        return FILES.read(self.store, self.file or f"{self.id}.yaml") or as_record(self.summary)

    def save(self, record: Record) -> Project:
        """Write the record, but only if it changed: any write makes the next push send the state ref."""
        file = self.file or f"{self.id}.yaml"
        if record != FILES.read(self.store, file):
            FILES.write(self.store, file, record)
        return Project(self.store, summarise(record, file), file)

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
    found = [Project(store, summary, file) for file, summary in FILES.scan(store).items()]
    return sorted(found, key=lambda project: (project.summary["created_at"], project.file))


def place_at(store: Store, path: str) -> dict[str, str]:
    return {"machine": store.identity.machine, "author": store.identity.author, "path": home_as_tilde(path)}


def is_within(inner: str, outer: str) -> bool:
    return not outer or inner == outer or inner.startswith(outer.rstrip("/") + "/")
