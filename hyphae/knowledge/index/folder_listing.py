"""What an index's sources hold right now, in a form that can be compared with the index in one step."""

from __future__ import annotations

import os
import threading
from array import array
from collections.abc import Callable
from typing import NamedTuple

from hyphae.errors import RecordError
from hyphae.knowledge.index.sources import Sources
from hyphae.store.cache import is_settled
from hyphae.system.files import signature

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
