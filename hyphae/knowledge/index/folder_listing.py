"""What a folder holds right now, in a form that can be compared with the index's in one step."""

from __future__ import annotations

import os
from array import array
from operator import attrgetter

from hyphae.errors import RecordError
from hyphae.knowledge.index.sources import Sources
from hyphae.store.cache import is_settled

BRANCHES = b"branches"
# The stamp of a file that has to be read again next time.
UNSURE = 0
SIGNATURE = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")


class Listing:
    def __init__(self, names: list[str], stamps: array[int]) -> None:
        """Each stamp changes whenever its file does."""
        self.names, self.stamps = os.fsencode("\0".join(names)), stamps

    def equals(self, names: bytes, stamps: bytes) -> bool:
        return names == self.names and stamps == self.stamps.tobytes() and UNSURE not in self.stamps


def list_sources(sources: Sources) -> dict[bytes, Listing]:
    listings = {}
    for folder in sources.folders:
        try:
            listings[os.fsencode(folder)] = _list_folder(folder)
        except FileNotFoundError:
            continue
        except OSError as error:
            cause = "it is a symlink, which hyphae never follows" if os.path.islink(folder) else error.strerror
            sources.store.report_unreadable(folder, RecordError(cause or "it is no folder"))
    listings[BRANCHES] = Listing(sources.blobs, array("q", [1]) * len(sources.blobs))
    return listings


def trusted_stamp(path: str) -> int:
    """The stamp to keep for a file that is about to be read. A fresh file could change again and keep its stamp."""
    try:
        status = os.lstat(path)
    except OSError:
        return UNSURE
    return hash(SIGNATURE(status)) if is_settled(status.st_ctime_ns) else UNSURE


def _list_folder(folder: str) -> Listing:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        names, stamps, lstat = os.listdir(descriptor), array("q"), os.lstat
        remaining = iter(names)
        while len(stamps) < len(names):
            try:
                # One lstat for each file is a quarter of a search's time, so the loop does nothing else.
                stamps.extend(hash(SIGNATURE(lstat(name, dir_fd=descriptor))) for name in remaining)
            except FileNotFoundError:
                stamps.append(UNSURE)
        return Listing(names, stamps)
    finally:
        os.close(descriptor)
