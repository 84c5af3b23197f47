"""What an index's sources hold right now, in a form that can be compared with the index in one step."""

from __future__ import annotations

import os
from array import array

from hyphae.errors import RecordError
from hyphae.knowledge.index.file_stamps import SIGNATURE, UNSURE, Listing, list_files
from hyphae.knowledge.index.folder_watch import FolderWatch
from hyphae.knowledge.index.sources import Sources
from hyphae.store.cache import is_settled

# Stands in the place of a folder, for the files that only other branches hold.
BRANCHES = b"branches"
# Looking at each file takes some 3 ms a thousand. From this many on, a server watches the folder instead.
WATCHED_FROM = 2000

_watches: dict[str, FolderWatch[Listing]] = {}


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
    return hash(SIGNATURE(status)) if is_settled(status.st_ctime_ns) else UNSURE


def _listing_of(sources: Sources, folder: str) -> Listing:
    if folder == sources.backup:
        return list_files(folder, list(map(os.fsencode, sources.backup_names)))
    if folder in _watches:
        kept = _watches[folder].value(lambda: list_files(folder))
        return Listing(kept.names, kept.stamps[:])  # an update writes into the stamps
    listing = list_files(folder)
    if sources.store.caller.via == "mcp" and len(listing.stamps) >= WATCHED_FROM:
        from hyphae.knowledge.index.folder_watch import FolderWatch

        _watches[folder] = FolderWatch(folder)
    return listing
