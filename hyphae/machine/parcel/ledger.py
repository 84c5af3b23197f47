"""What a clone remembers of hand-overs: its own id, the parcel that it has sent, and the work that it took over."""

from __future__ import annotations

import os
from typing import Any, TypedDict

from hyphae.git.repo import Repo
from hyphae.records.parcel import BranchSummary, Lineage
from hyphae.results.status import Stay
from hyphae.store.cache import Cache
from hyphae.store.private_files import PrivateFiles
from hyphae.store.store import Store
from hyphae.system.files import file_id, load_json, read_text, save_json, signature, write_file

Entries = dict[str, list[str]]  # for each uncommitted path, its entry in the index and on disk


class SentBranch(TypedDict):
    summary: BranchSummary
    digest: str
    entries: Entries
    held: list[str]  # the changed paths that stayed behind
    mark: str
    stays: list[Stay]


class Sent(TypedDict):
    clone: str
    branches: dict[str, SentBranch]


class Arrival(TypedDict):
    time: int
    lineage: Lineage
    source: str  # the clone whose parcel it was; empty when no code came
    machine: str
    serial: int
    head: str
    digest: str
    entries: Entries
    stashes: list[str]  # those that this clone had already


PARCEL = "parcel"  # the kind of a `Stay` whose cause is a failed send
MOST_TAKE_OVERS = 50


def author_id(store: Store) -> str:
    return file_id(store.identity.author)


class Ledger:
    """It lies in the project's clone, also when the store is a home repo."""

    def __init__(self, store: Store, repo: Repo | None = None) -> None:
        self._store, self._repo = store, repo or store.here or store.repo
        private = PrivateFiles(self._repo)
        self.folder, self._cache = private.parcel, Cache(private.cache)

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.folder)

    def clone_id(self, *, create: bool = False) -> str:
        """Empty until something has been sent. A copy of the clone gets an id of its own; a moved clone keeps it."""
        clone, _, rest = read_text(f"{self.folder}/id").partition("\n")
        inode, _, place = rest.partition("\n")
        if not (clone or create):
            return ""
        os.makedirs(self.folder, exist_ok=True)
        now_inode, now_place = str(os.stat(self.folder).st_ino), f"{self._store.identity.machine} {self.folder}"
        if inode != now_inode and place != now_place:
            clone = file_id(self._store.identity.machine, os.urandom(8).hex()) if create else ""
        if create and (inode, place) != (now_inode, now_place):
            write_file(f"{self.folder}/id", f"{clone}\n{now_inode}\n{now_place}")
        return clone

    def sent(self) -> Sent:
        clone, saved = self.clone_id(), self._load("sent.json")
        sent: Sent = {"clone": clone, "branches": {}}
        return saved if saved.get("clone") == clone else sent  # type: ignore[return-value]

    def save_sent(self, sent: Sent) -> None:
        save_json(f"{self.folder}/sent.json", dict(sent))

    def arrivals(self) -> dict[str, Arrival]:
        """The latest take-over of each branch."""
        return self._load("arrivals.json")

    def set_arrival(self, key: str, arrival: Arrival | None) -> None:
        others = {other: its for other, its in self.arrivals().items() if other != key}
        kept = [*others.items(), *([(key, arrival)] if arrival else [])][-MOST_TAKE_OVERS:]
        save_json(f"{self.folder}/arrivals.json", dict(kept))

    def _load(self, name: str) -> dict[str, Any]:
        """Through the cache, which spares a hook the import of json."""
        try:
            current = signature(os.stat(path := f"{self.folder}/{name}"))
        except OSError:
            return {}
        cached_at, value = self._cache.load(f"parcel-{name}", (None, None))
        if cached_at != current:
            value = load_json(path)
            self._cache.save(f"parcel-{name}", (current, value))
        return dict(value)
