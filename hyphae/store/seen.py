"""What this clone has seen already, so that nothing is told or offered twice.

A mark is a short text that names something, and changes whenever that does.
"""

import contextlib
from collections.abc import Collection
from enum import StrEnum

from hyphae.errors import HyphaeError
from hyphae.store.layout import PrivateFiles
from hyphae.system.files import load_json, read_text, remove_file, save_json
from hyphae.system.lock import HOOK_SECONDS, Lock

MOST_OLD_MARKS = 2000


class Saw(StrEnum):
    ANNOUNCED = "announced"  # news that a pull has told
    TOLD_TO_AGENT = "told_to_agent"  # the same, at a session's start
    GERMINATED = "germinated"  # versions of threads that were resumed here
    TAKEN = "taken"  # other machines' work that was taken up here
    PUBLIC = "public"  # threads whose branch has been on the remote
    WARNED = "warned"  # warnings that are given once


class Seen:
    def __init__(self, private: PrivateFiles) -> None:
        self._path, self._folder = private.seen, private.folder

    def marks(self, kind: Saw) -> set[str]:
        return set(self._load().get(kind, []))

    def add(self, kind: Saw, marks: Collection[str]) -> None:
        """Give all that still matter: only so many others are kept."""
        if not self.marks(kind).issuperset(marks):
            self._change(kind, add=marks)

    def remove(self, kind: Saw, marks: Collection[str]) -> None:
        if not self.marks(kind).isdisjoint(marks):
            self._change(kind, remove=marks)

    def is_first_time(self, warning: str) -> bool:
        """True once for each warning."""
        is_new = warning not in self.marks(Saw.WARNED)
        self.add(Saw.WARNED, [warning])
        return is_new

    def _change(self, kind: Saw, *, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
        # On a read-only disk, the news is told again.
        with contextlib.suppress(OSError, HyphaeError), Lock(f"{self._path}.lock", HOOK_SECONDS):
            record, changed = self._load(), {*add, *remove}
            older = [mark for mark in record.get(kind, []) if mark not in changed]
            save_json(self._path, record | {kind: [*older[-MOST_OLD_MARKS:], *dict.fromkeys(add)]})
            for name in (*_SEPARATE_LISTS.values(), _SEPARATE_STAMPS):
                remove_file(f"{self._folder}/{name}")

    def _load(self) -> dict[str, list[str]]:
        record = load_json(self._path) or self._separate_files()
        return {kind: marks for kind, marks in record.items() if isinstance(marks, list)}

    def _separate_files(self) -> dict[str, list[str]]:
        """A clone that 0.2 used has a file for each kind. The first change moves them into the one record."""
        stamps = load_json(f"{self._folder}/{_SEPARATE_STAMPS}")
        return {
            Saw.GERMINATED: [f"{key} {stamp}" for key, stamp in stamps.items()],
            **{kind: read_text(f"{self._folder}/{name}").splitlines() for kind, name in _SEPARATE_LISTS.items()},
        }


_SEPARATE_LISTS = {Saw.ANNOUNCED: "announced", Saw.TAKEN: "taken", Saw.TOLD_TO_AGENT: "fruit.nudged"}
_SEPARATE_STAMPS = "germinated.json"
