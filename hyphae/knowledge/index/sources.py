"""What an index is derived from (folders on this machine, and unmerged branches), and what it keeps of each file."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from typing import NamedTuple

from hyphae.places.copies import Copies
from hyphae.places.flat_records import deleted_records
from hyphae.records.node import read_node
from hyphae.store.branches import files_on_branches
from hyphae.store.layout import KNOWLEDGE, STORE
from hyphae.store.store import Store
from hyphae.text.times import parse_time

LONGEST_BORROWED_TITLE = 80


class Entry(NamedTuple):
    """Each field is a column of the table `versions`. Lists hold one item a line."""

    id: str
    time: int
    kind: str
    project: str
    title: str
    body: str
    tags: str = ""
    relations: str = ""
    timestamp: str = ""
    machine: str = ""
    author: str = ""
    session_id: str = ""


def node_entry(data: bytes, path: str) -> Entry:
    """`path` is the file's path inside the store."""
    node = read_node(data, path.rpartition("/")[2])
    node["title"] = node["title"] or node["body"].strip().partition("\n")[0][:LONGEST_BORROWED_TITLE]
    node |= {"time": parse_time(node["timestamp"]), **{key: "\n".join(node[key]) for key in ("tags", "relations")}}
    return Entry(**{key: node[key] for key in Entry._fields})


def text_key(title: str, body: str) -> int:
    """The same number for the same title and body, whatever file holds them. It fits an SQLite integer."""
    text = f"{title.strip()}\n{body.strip()}".encode("utf-8", "replace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)


class Sources:
    def __init__(self, store: Store, parts: tuple[str, ...], read_entry: Callable[[bytes, str], Entry]) -> None:
        """`parts` are folders of the store. `read_entry` is given a file's content and its path inside the store."""
        self.store, self.read_entry = store, read_entry
        self.name = parts[0]
        # Of two versions with one timestamp, the one in the earlier folder wins.
        self.folders = [
            path for folder in store.folders() for part in parts if os.path.lexists(path := f"{folder}/{part}")
        ]
        # The folders of copies, each with the files in it that count. They lose every tie, even to a branch.
        copies = Copies(store)
        counting = {f"{folder}/{part}": copies.names(folder, part) for folder in copies.folders for part in parts}
        self.copies = {folder: names for folder, names in counting.items() if names}
        self.folders += self.copies
        self.blobs = _on_branches(store, parts)
        self.deleted: dict[str, int] = {}  # for each id, the time up to which its versions do not count

    @property
    def is_empty(self) -> bool:
        return not (self.folders or self.blobs)


def node_sources(store: Store) -> Sources:
    sources = Sources(store, (KNOWLEDGE,), node_entry)
    sources.deleted = deleted_records(store)
    return sources


def _on_branches(store: Store, parts: tuple[str, ...]) -> list[str]:
    """`BLOB PATH` for each file that a branch wrote and HEAD has not merged."""
    repo = store.repo
    tips = {commit for ref, commit in repo.refs().items() if not ref.startswith("refs/hyphae/")} - {repo.head}
    if not tips and not repo.is_sparse:
        return []

    def unmerged() -> list[str]:
        files = files_on_branches(store, *parts)
        # A branch also carries what it was cut with, which HEAD may since have deleted.
        revisions = [*tips, *([f"^{repo.head}"] if repo.head else [])]
        written = _blobs_written(store, revisions, parts) if files and tips else set()
        return sorted(f"{blob} {path}" for (path, blob), refs in files.items() if blob in written or "HEAD" in refs)

    key = (repo.head, repo.is_sparse, sorted(tips))
    return store.cache.remember(f"unmerged-{parts[0]}", key, unmerged, keep=lambda blobs: bool(blobs) or store.exists)


def _blobs_written(store: Store, revisions: list[str], parts: tuple[str, ...]) -> set[str]:
    """The blobs that these commits put under some folders of the store."""
    options = ("--format=", "--raw", "-c", "--root", "--no-abbrev", "--no-renames", "--no-show-signature", "--no-color")
    paths = [f"{STORE}/{part}/" for part in parts]
    request = "".join(f"{revision}\n" for revision in revisions).encode()
    logged = store.repo.must("log", *options, "--no-follow", "--full-history", "--stdin", "--", *paths, stdin=request)
    return {line.partition("\t")[0].split(" ")[-2] for line in logged.text.split("\n") if line.startswith(":")}
