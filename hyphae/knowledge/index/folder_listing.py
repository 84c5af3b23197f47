"""What a folder holds right now, in a form that can be compared with the index's in one step."""

from __future__ import annotations

import os
from array import array
from operator import attrgetter
from typing import TYPE_CHECKING

from hyphae.errors import RecordError
from hyphae.knowledge.index.sources import Sources
from hyphae.store.cache import is_settled

if TYPE_CHECKING:
    from hyphae.knowledge.index.folder_watch import FolderWatch

BRANCHES = b"branches"
# The stamp of a file that has to be read again next time.
UNSURE = 0
SIGNATURE = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")
# Looking at each file takes some 3 ms a thousand. From this many on, a command shares that work and a server skips it.
LARGE_FOLDER = 2000

_watches: dict[str, FolderWatch[Listing]] = {}


class Listing:
    def __init__(self, names: bytes, stamps: array[int], folder_stamp: int = UNSURE) -> None:
        """A zero separates the names. A file's stamp changes with the file, and the folder's with any name."""
        self.names, self.stamps, self.folder_stamp = names, stamps, folder_stamp

    def equals(self, other: Listing) -> bool:
        stamps = self.stamps.tobytes()
        return self.names == other.names and stamps == other.stamps.tobytes() and UNSURE not in self.stamps


def list_sources(sources: Sources, indexed: dict[bytes, Listing]) -> dict[bytes, Listing]:
    """`indexed` is what the index holds. Its names are used again for a folder that has not changed."""
    listings = {}
    for folder in sources.folders:
        try:
            key = os.fsencode(folder)
            if folder == sources.backup:
                names = list(map(os.fsencode, sources.backup_names))
                listings[key] = Listing(b"\0".join(names), _stamps(None, [key + b"/" + name for name in names]))
            else:
                listings[key] = _listing_for(sources.store.caller.via, folder, indexed.get(key))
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
        return _stamp_if_settled(os.lstat(path))
    except OSError:
        return UNSURE


def _stamp_if_settled(status: os.stat_result) -> int:
    return hash(SIGNATURE(status)) if is_settled(status.st_ctime_ns) else UNSURE


def _listing_for(caller: str, folder: str, indexed: Listing | None) -> Listing:
    if folder in _watches:
        kept = _watches[folder].value(lambda: _list_folder(folder, indexed))
        return Listing(kept.names, kept.stamps[:], kept.folder_stamp)  # an update writes into the stamps
    # Only a command's process is known to have no other threads, which makes it safe to fork.
    listing = _list_folder(folder, indexed, may_fork=caller == "cli")
    if caller == "mcp" and len(listing.stamps) >= LARGE_FOLDER:
        from hyphae.knowledge.index.folder_watch import FolderWatch

        _watches[folder] = FolderWatch(folder)
    return listing


def _list_folder(folder: str, indexed: Listing | None, *, may_fork: bool = False) -> Listing:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        folder_stamp = _stamp_if_settled(os.fstat(descriptor))
        if indexed and indexed.names and indexed.folder_stamp == folder_stamp != UNSURE:
            names = indexed.names.split(b"\0")
        else:
            names = os.listdir(os.fsencode(folder))
        stamps = (_stamps_in_halves if may_fork and len(names) >= LARGE_FOLDER else _stamps)(descriptor, names)
        return Listing(b"\0".join(names), stamps, folder_stamp)
    finally:
        os.close(descriptor)


def _stamps(folder: int | None, names: list[bytes]) -> array[int]:
    stamps, lstat, remaining = array("q"), os.lstat, iter(names)
    while len(stamps) < len(names):
        try:
            # This loop is a quarter of a search's time, so it does nothing else.
            stamps.extend(hash(SIGNATURE(lstat(name, dir_fd=folder))) for name in remaining)
        except FileNotFoundError:
            stamps.append(UNSURE)
    return stamps


def _stamps_in_halves(folder: int, names: list[bytes]) -> array[int]:
    """A second process takes one half, since threads would wait for the interpreter's lock after every file."""
    ours, theirs = names[: len(names) // 2], names[len(names) // 2 :]
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe:
        try:
            child = os.fork()
        except OSError:
            child = -1
        if not child:
            try:
                pipe.close()
                with open(writing, "wb") as answer:
                    answer.write(_stamps(folder, theirs))
            finally:
                os._exit(0)
        os.close(writing)
        stamps, sent = _stamps(folder, ours), pipe.read()
    if child > 0:
        os.waitpid(child, 0)
    return stamps + (array("q", sent) if len(sent) == len(theirs) * stamps.itemsize else _stamps(folder, theirs))
