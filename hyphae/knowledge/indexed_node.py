"""A node as an index holds it, and the files that it was read from."""

from __future__ import annotations

import os

from hyphae.knowledge.index.database import Index
from hyphae.knowledge.index.entry import Entry
from hyphae.knowledge.index.folder_listing import BRANCHES

COLUMNS = ", ".join(Entry._fields)


class Node:
    def __init__(self, index: Index, entry: Entry) -> None:
        self.index, self.store = index, index.store
        self.id, self.time, self.kind, self.project = entry.id, entry.time, entry.kind, entry.project
        self.title, self.body = entry.title, entry.body
        self.tags = entry.tags.split("\n") if entry.tags else []
        self.timestamp, self.session_id = entry.timestamp, entry.session_id
        self.machine, self.author = entry.machine, entry.author
        self.colleague = self.author if self.store.identity.is_other_author(self.author) else ""  # who wrote it

    def files(self) -> list[tuple[str, str]]:
        """The folder and name of each file that holds this version. On a branch: no folder, and `BLOB PATH`."""
        rows = self.index.rows(
            "SELECT folder, name FROM nodes JOIN files USING (version) JOIN sources USING (source) WHERE id = ?",
            self.id,
        )
        return sorted(
            (("" if folder == BRANCHES else os.fsdecode(folder), os.fsdecode(name)) for folder, name in rows),
            reverse=True,
        )

    def is_only_a_copy(self) -> bool:
        """Whether no work tree and no branch holds this version, so that no commit will ever pick it up."""
        return all(folder in self.index.sources.copies for folder, _ in self.files())

    def names_in(self, folder: str) -> list[str]:
        """The files of one folder that hold any version of the node."""
        rows = self.index.rows(
            "SELECT name FROM versions JOIN files USING (version) JOIN sources USING (source)"
            " WHERE id = ? AND folder = ? AND cause IS NULL ORDER BY name",
            self.id,
            os.fsencode(folder),
        )
        return [os.fsdecode(name) for (name,) in rows]
