"""Remember which pieces of other machines' work were announced, told to an agent, or taken up in this clone.

A mark is one line that names a piece of work and changes whenever the work does.
"""

from __future__ import annotations

from collections.abc import Collection

from hyphae.system.files import read_text, write_file

MOST_OLD_MARKS = 500


class Marks:
    def __init__(self, path: str) -> None:
        self._path = path
        self._marks = dict.fromkeys(line for line in read_text(path).split("\n") if line)

    def __contains__(self, mark: object) -> bool:
        return mark in self._marks

    def add(self, marks: Collection[str]) -> None:
        """Give all that still matter: only so many others are kept."""
        if any(mark not in self._marks for mark in marks):
            wanted = set(marks)
            older = [mark for mark in self._marks if mark not in wanted]
            self._save([*older[-MOST_OLD_MARKS:], *marks])

    def remove(self, marks: Collection[str]) -> None:
        if any(mark in self._marks for mark in marks):
            self._save([mark for mark in self._marks if mark not in marks])

    def _save(self, marks: list[str]) -> None:
        self._marks = dict.fromkeys(marks)
        try:
            write_file(self._path, "".join(f"{mark}\n" for mark in self._marks), durable=False)
        except OSError:
            pass  # on a read-only disk, the news is told again
