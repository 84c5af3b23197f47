"""A bounded copy of every save under the git directory, where `git reset --hard` and `git clean` do not reach."""

import os

from hyphae.store.layout import PrivateFiles
from hyphae.system.files import (
    MIB,
    file_id,
    list_folder,
    load_json,
    read_file,
    remove_file,
    remove_if_empty,
    save_json,
    write_file,
)
from hyphae.text.times import now

MOST_RECORDS = 1000
MOST_VERSIONS = 50
MOST_BYTES_PER_RECORD = 4 * MIB


class Journal:
    """The saved versions of one kind of record, by key. Callers that write hold the store's lock."""

    def __init__(self, private: PrivateFiles, kind: str) -> None:
        self.folder = os.path.join(private.journal, kind)
        self._index = os.path.join(self.folder, "index.json")

    def add(self, key: str, data: bytes, note: list[str | int] | None = None) -> None:
        """Keep a version. `note` is what `latest` will say about the record."""
        folder = os.path.join(self.folder, file_id(key))
        names = self._names(folder)
        if not names or read_file(f"{folder}/{names[0]}") != data:
            number = max(now(), int(names[0][:-5]) + 1 if names else 0)
            write_file(f"{folder}/{number:020}.yaml", data, durable=False)
            room = MOST_BYTES_PER_RECORD - len(data)
            for position, name in enumerate(names, start=2):
                room -= os.path.getsize(f"{folder}/{name}")
                if room < 0 or position > MOST_VERSIONS:
                    remove_file(f"{folder}/{name}")
        if note is not None:
            self._note(key, note)

    def versions(self, key: str) -> list[bytes]:
        """A record's saved versions, the last first."""
        folder = os.path.join(self.folder, file_id(key))
        return [data for name in self._names(folder) if (data := read_file(f"{folder}/{name}"))]

    def latest(self) -> dict[str, list[str | int]]:
        """The last note on each record, oldest first. A thread's holds its name, its time and whether it is open."""
        return load_json(self._index)

    def _note(self, key: str, note: list[str | int]) -> None:
        index = self.latest()
        index.pop(key, None)
        index[key] = note
        for oldest in list(index)[:-MOST_RECORDS]:
            del index[oldest]
            folder = os.path.join(self.folder, file_id(oldest))
            for name in list_folder(folder):
                remove_file(f"{folder}/{name}")
            remove_if_empty(folder)
        save_json(self._index, index)

    @staticmethod
    def _names(folder: str) -> list[str]:
        return [name for name in reversed(list_folder(folder)) if name.endswith(".yaml") and name[:-5].isdigit()]
