"""Git's own encoding of trees and packs, so that all the objects of a commit are written by one process."""

from __future__ import annotations

import zlib

from hyphae.git.repo import Repo

Entries = dict[bytes, tuple[bytes, bytes]]  # by name, the mode and the raw id

FILE_MODE, FOLDER_MODE = b"100644", b"40000"
PACK_TYPES = {"tree": 2, "blob": 3}


def object_id(repo: Repo, data: bytes, kind: str = "blob") -> str:
    return _digest(repo, f"{kind} {len(data)}\0".encode() + data).hex()


def parse_tree(repo: Repo, data: bytes) -> Entries:
    id_size = 20 if repo.hash_name == "sha1" else 32
    entries, position = {}, 0
    while position < len(data):
        end = data.index(b"\0", position)
        mode, _, name = data[position:end].partition(b" ")
        position = end + 1 + id_size
        entries[name] = (mode.lstrip(b"0"), data[end + 1 : position])  # some old tools pad a mode with a zero
    return entries


def format_tree(entries: Entries) -> bytes:
    """Git sorts a folder as if its name ended in a slash."""
    names = sorted(entries, key=lambda name: name + b"/" if entries[name][0] == FOLDER_MODE else name)
    return b"".join(b"%b %b\0%b" % (entries[name][0], name, entries[name][1]) for name in names)


class NewObjects:
    """Collects blobs and trees, and has git store them all at once."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._packed: dict[str, bytes] = {}

    def add(self, kind: str, data: bytes) -> str:
        """Returns the object's id."""
        # A pack gives the type and the size's low four bits, then seven bits a byte while the high bit is set.
        header, size = bytearray([PACK_TYPES[kind] << 4 | len(data) & 0x0F]), len(data) >> 4
        while size:
            header[-1] |= 0x80
            header.append(size & 0x7F)
            size >>= 7
        self._packed[oid := object_id(self.repo, data, kind)] = bytes(header) + zlib.compress(data, 1)
        return oid

    def write(self) -> None:
        if self._packed:
            pack = b"PACK" + (2).to_bytes(4) + len(self._packed).to_bytes(4) + b"".join(self._packed.values())
            self.repo.must("unpack-objects", "-q", stdin=pack + _digest(self.repo, pack))


def _digest(repo: Repo, data: bytes) -> bytes:
    import hashlib

    return hashlib.new(repo.hash_name, data, usedforsecurity=False).digest()
