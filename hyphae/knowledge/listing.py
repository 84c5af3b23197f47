"""What a folder holds right now, in a form that can be compared with the index's in one step."""

from __future__ import annotations

import os
import time
from array import array

from hyphae.errors import RecordError
from hyphae.knowledge.sources import Sources
from hyphae.store.cache import is_settled

BRANCHES = b"branches"
# The stamp of a file that has to be read again next time.
UNSURE = 0
LONGEST_TICK_NS = 2_000_000_000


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
            sources.store.report(folder, RecordError(cause or "it is no folder"))
    listings[BRANCHES] = Listing(sources.blobs, array("q", [1]) * len(sources.blobs))
    return listings


def _list_folder(folder: str) -> Listing:
    """One lstat for each file: most of the time that a search takes is spent in this loop."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        names, stamps = os.listdir(descriptor), array("q")
        lstat, append, long_ago = os.lstat, stamps.append, time.time_ns() - LONGEST_TICK_NS
        for name in names:
            try:
                status = lstat(name, dir_fd=descriptor)
            except FileNotFoundError:
                append(UNSURE)
                continue
            changed = status.st_ctime_ns
            settled = changed < long_ago or is_settled(changed)
            append(hash((changed, status.st_mtime_ns, status.st_size, status.st_ino)) if settled else UNSURE)
        return Listing(names, stamps)
    finally:
        os.close(descriptor)
