"""What an index is derived from (folders on this machine, and unmerged branches), and what it keeps of each file."""

from __future__ import annotations

import hashlib
import os
import threading
from array import array
from collections.abc import Callable
from typing import NamedTuple

from hyphae.errors import RecordError
from hyphae.places.copies import Copies
from hyphae.places.flat_records import deleted_records
from hyphae.records.node import read_node
from hyphae.store.branches import files_on_branches
from hyphae.store.cache import is_settled
from hyphae.store.layout import KNOWLEDGE, STORE
from hyphae.store.store import Store
from hyphae.system.files import signature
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


# What an index's sources hold right now, in a form that can be compared with the index in one step.


# The stamp of a file that has to be read again next time.
UNSURE = 0


class Listing(NamedTuple):
    names: bytes  # with a zero between them
    stamps: array[int]  # each changes whenever its file does

    def equals(self, other: Listing) -> bool:
        stamps = self.stamps.tobytes()
        return self.names == other.names and stamps == other.stamps.tobytes() and UNSURE not in self.stamps


def list_files(folder: str, names: list[bytes] | None = None) -> Listing:
    """All the files of a folder, or the named ones."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        names = os.listdir(os.fsencode(folder)) if names is None else names
        stamps = array("q")
        for name in names:
            try:
                stamps.append(hash(signature(os.lstat(name, dir_fd=descriptor))))
            except FileNotFoundError:
                stamps.append(UNSURE)
        return Listing(b"\0".join(names), stamps)
    finally:
        os.close(descriptor)


# IN_MODIFY, IN_ATTRIB, IN_CLOSE_WRITE, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE, IN_DELETE_SELF, IN_MOVE_SELF
CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800


class FolderWatch:
    """Keeps what was last read from one folder, until something in the folder changes.

    This uses Linux's inotify, which queues an event before its write returns. Elsewhere nothing is watched.
    """

    def __init__(self, folder: str) -> None:
        import ctypes  # only a server of a large store gets here

        self._folder, self._lock = folder, threading.Lock()
        self._libc = ctypes.CDLL(None)
        can_watch = hasattr(self._libc, "inotify_init1")
        self._events: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if can_watch else -1
        self._kept: tuple[tuple[int, ...], Listing] | None = None

    def value(self, read: Callable[[], Listing]) -> Listing:
        if self._events < 0:
            return read()
        with self._lock:
            # The folder's own signature shows that another has taken its place, of which a watch may hear nothing.
            kept, self._kept, current = self._kept, None, signature(os.lstat(self._folder))
            if not self._drain() and kept and kept[0] == current:
                self._kept = kept
                return kept[1]
            is_watched = self._libc.inotify_add_watch(self._events, os.fsencode(self._folder), CHANGES) >= 0
            value = read()
            self._kept = (current, value) if is_watched else None
            return value

    def _drain(self) -> bool:
        """Whether there were events. An overflow of the queue is one too."""
        had_events = False
        try:
            while os.read(self._events, 1 << 16):
                had_events = True
        except BlockingIOError:
            pass
        return had_events


# Stands in the place of a folder, for the files that only other branches hold.
BRANCHES = b"branches"
# Looking at each file takes some 3 ms a thousand. From this many on, a server watches the folder instead.
WATCHED_FROM = 2000

_watches: dict[str, FolderWatch] = {}


def list_sources(sources: Sources) -> dict[bytes, Listing]:
    listings = {}
    for folder in sources.folders:
        try:
            listings[os.fsencode(folder)] = _listing_of(sources, folder)
        except FileNotFoundError:
            continue
        except OSError as error:
            cause = "it is a symlink, which hyphae never follows" if os.path.islink(folder) else error.strerror
            sources.store.report_unreadable(folder, RecordError(cause or "it is no folder"))
    listings[BRANCHES] = Listing(os.fsencode("\0".join(sources.blobs)), array("q", [1]) * len(sources.blobs))
    return listings


def trusted_stamp(path: str) -> int:
    """The stamp to keep for a file that is about to be read. A fresh file could change again and keep its stamp."""
    try:
        status = os.lstat(path)
    except OSError:
        return UNSURE
    return hash(signature(status)) if is_settled(status.st_ctime_ns) else UNSURE


def _listing_of(sources: Sources, folder: str) -> Listing:
    if folder in sources.copies:
        return list_files(folder, list(map(os.fsencode, sources.copies[folder])))
    if folder in _watches:
        kept = _watches[folder].value(lambda: list_files(folder))
        return Listing(kept.names, kept.stamps[:])  # an update writes into the stamps
    listing = list_files(folder)
    if sources.store.caller.via == "mcp" and len(listing.stamps) >= WATCHED_FROM:
        _watches[folder] = FolderWatch(folder)
    return listing
