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
    def __init__(self, names: bytes, stamps: array[int]) -> None:
        """The names have a zero between them. Each stamp changes whenever its file does."""
        self.names, self.stamps = names, stamps

    def equals(self, names: bytes, stamps: bytes) -> bool:
        return names == self.names and stamps == self.stamps.tobytes() and UNSURE not in self.stamps


def list_sources(sources: Sources) -> dict[bytes, Listing]:
    listings = {}
    for folder in sources.folders:
        try:
            listings[os.fsencode(folder)] = _listing_for(sources.store.caller.via, folder)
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
    return hash(SIGNATURE(status)) if is_settled(status.st_ctime_ns) else UNSURE


def _listing_for(caller: str, folder: str) -> Listing:
    if folder in _watches:
        kept = _watches[folder].value(lambda: _list_folder(folder))
        return Listing(kept.names, kept.stamps[:])  # an update writes into the stamps
    # Only a command's process is known to have no other threads, which makes it safe to fork.
    listing = _list_folder(folder, may_fork=caller == "cli")
    if caller == "mcp" and len(listing.stamps) >= LARGE_FOLDER:
        from hyphae.knowledge.index.folder_watch import FolderWatch

        _watches[folder] = FolderWatch(folder)
    return listing


def _list_folder(folder: str, *, may_fork: bool = False) -> Listing:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        names = os.listdir(os.fsencode(folder))
        stamps = (_stamps_in_halves if may_fork and len(names) >= LARGE_FOLDER else _stamps)(descriptor, names)
        return Listing(b"\0".join(names), stamps)
    finally:
        os.close(descriptor)


def _stamps(folder: int, names: list[bytes]) -> array[int]:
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
