"""Look at each file of a folder, which is how an index learns that one was edited.

That is a quarter of the time of a search in a large store. So a search has a second process do it, while the first is
still loading. This module is loaded before click for that reason, and keeps its imports few.
"""

from __future__ import annotations

import marshal
import os
from array import array
from operator import attrgetter

from hyphae.store.known_stores import known_stores

# The stamp of a file that has to be read again next time.
UNSURE = 0
SIGNATURE = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")
# Where a store's nodes usually are: tracked, and with `--side`. Any other folder is listed when it is needed.
USUAL_FOLDERS = (".hyphae/knowledge", ".git/hyphae/state/knowledge")
# On most file systems a folder's own size passes this at about a thousand files.
LARGE_FOLDER_BYTES = 32_000

_under_way: dict[str, tuple[int, int]] = {}  # for each folder, the process that lists it and the pipe from it


class Listing:
    def __init__(self, names: bytes, stamps: array[int]) -> None:
        """A zero separates the names. Each stamp changes whenever its file does."""
        self.names, self.stamps = names, stamps

    def equals(self, other: Listing) -> bool:
        stamps = self.stamps.tobytes()
        return self.names == other.names and stamps == other.stamps.tobytes() and UNSURE not in self.stamps


def list_ahead() -> None:
    """Start listing this machine's large folders of nodes. It forks, so call it before any thread is started."""
    for folder in (f"{os.path.realpath(root)}/{usual}" for root in known_stores() for usual in USUAL_FOLDERS):
        try:
            if os.lstat(folder).st_size >= LARGE_FOLDER_BYTES:
                _under_way[folder] = _fork_to_list(folder)
        except OSError:
            continue


def list_files(folder: str, names: list[bytes] | None = None) -> Listing:
    """All the files of a folder, or the named ones. What `list_ahead` found is used once."""
    if names is None and folder in _under_way and (listing := _collect(*_under_way.pop(folder))):
        return listing
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        names = os.listdir(os.fsencode(folder)) if names is None else names
        stamps, lstat, remaining = array("q"), os.lstat, iter(names)
        while len(stamps) < len(names):
            try:
                stamps.extend(hash(SIGNATURE(lstat(name, dir_fd=descriptor))) for name in remaining)
            except FileNotFoundError:
                stamps.append(UNSURE)
        return Listing(b"\0".join(names), stamps)
    finally:
        os.close(descriptor)


def _fork_to_list(folder: str) -> tuple[int, int]:
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.close(reading)
            listing = list_files(folder)
            with open(writing, "wb") as pipe:
                pipe.write(marshal.dumps((listing.names, listing.stamps.tobytes())))
        finally:
            os._exit(0)
    os.close(writing)
    return child, reading


def _collect(child: int, reading: int) -> Listing | None:
    """None if the process failed. The caller then lists the folder itself, and meets the cause."""
    with open(reading, "rb") as pipe:
        sent = pipe.read()
    try:
        os.waitpid(child, 0)
        names, stamps = marshal.loads(sent)
    except (EOFError, ValueError, ChildProcessError):
        return None
    return Listing(names, array("q", stamps))
