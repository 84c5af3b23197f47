"""Bring an index up to date. Only files that changed are read, and only content that is new is parsed."""

from __future__ import annotations

import hashlib
import os
import re
import sqlite3
from array import array
from collections.abc import Iterator

from hyphae.errors import RecordError
from hyphae.git.objects import read_blobs
from hyphae.knowledge.index.entry import Entry, text_key
from hyphae.knowledge.index.file_stamps import UNSURE, Listing
from hyphae.knowledge.index.folder_listing import BRANCHES, trusted_stamp
from hyphae.knowledge.index.sources import Sources
from hyphae.records.names import is_record_file, name_from_file
from hyphae.system.files import MIB, read_file, too_large
from hyphae.text.words import fold, storable, with_identifier_parts

Content = bytes | RecordError | None

BLOBS_AT_ONCE = 500
ADD_VERSION = f"INSERT INTO versions (digest, {', '.join(Entry._fields)}) VALUES (?{', ?' * len(Entry._fields)})"


class Update:
    def __init__(self, database: sqlite3.Connection, sources: Sources) -> None:
        self.database, self.sources = database, sources
        self.execute = database.execute

    def run(self, listings: dict[bytes, Listing], rules: tuple[str, str]) -> None:
        for (folder,) in self.execute("SELECT folder FROM sources").fetchall():
            if folder not in listings:
                self._update_source(folder, Listing(b"", array("q")))
                self.execute("DELETE FROM sources WHERE folder = ?", (folder,))
        for folder, listing in listings.items():
            self._update_source(folder, listing)
        self._apply_rules(rules)
        order = [*map(os.fsencode, self.sources.folders), BRANCHES]
        order.sort(key=os.fsencode(self.sources.backup).__eq__)
        ranks = {source: order.index(folder) for source, folder in self.execute("SELECT source, folder FROM sources")}
        for (node_id,) in self.execute("SELECT id FROM touched ORDER BY rowid"):
            self._choose_version(node_id, ranks)
        self.execute("DELETE FROM touched")
        self.database.commit()

    def _update_source(self, folder: bytes, listing: Listing) -> None:
        self.execute("INSERT OR IGNORE INTO sources (folder, names, stamps) VALUES (?, x'', x'')", (folder,))
        source, names, stamps = self.execute(
            "SELECT source, names, stamps FROM sources WHERE folder = ?", (folder,)
        ).fetchone()
        if listing.equals(Listing(names, array("q", stamps))):
            return
        old = dict(zip(_split(names), array("q", stamps), strict=True))
        changed = [
            (position, name)
            for position, (name, stamp) in enumerate(zip(_split(listing.names), listing.stamps, strict=True))
            if old.pop(name, UNSURE) != stamp or stamp == UNSURE
        ]
        for name in old:
            self._set_file(source, name, None)
        for start in range(0, len(changed), BLOBS_AT_ONCE):
            batch = changed[start : start + BLOBS_AT_ONCE]
            for position, name in batch if folder != BRANCHES else ():
                listing.stamps[position] = trusted_stamp(os.fsdecode(folder + b"/" + name))
            contents = self._read(folder, [os.fsdecode(name) for _, name in batch])
            for (position, name), (path, content) in zip(batch, contents, strict=True):
                self._set_file(source, name, None if content is None else self._version_of(path, content))
                if not isinstance(content, bytes) and is_record_file(path):
                    listing.stamps[position] = UNSURE  # the fault may pass while the file stays as it is
        self.execute(
            "UPDATE sources SET names = ?, stamps = ? WHERE source = ?",
            (listing.names, listing.stamps.tobytes(), source),
        )

    def _read(self, folder: bytes, names: list[str]) -> Iterator[tuple[str, Content]]:
        """Each file's path and content. The content is None if the file is gone or is no record."""
        if folder == BRANCHES:
            files = [name.split(" ", 1) for name in names]
            blobs = read_blobs(self.sources.store.repo, [blob for blob, _ in files], MIB)
            for blob, path in files:
                yield path, too_large() if blobs.get(blob, b"") is None else blobs.get(blob)
            return
        for name in names:
            path = f"{os.fsdecode(folder)}/{name}"
            try:
                yield path, read_file(path) if is_record_file(name) else None
            except RecordError as error:
                yield path, error

    def _version_of(self, path: str, content: bytes | RecordError) -> int:
        part, file = path.split("/")[-2:]
        data = content if isinstance(content, bytes) else content.cause.encode()
        digest = hashlib.blake2b(os.fsencode(f"{part}/{file}") + b"\0" + data, digest_size=12).digest()
        if known := self.execute("SELECT version FROM versions WHERE digest = ?", (digest,)).fetchone():
            return int(known[0])
        try:
            if isinstance(content, RecordError):
                raise content
            entry = self.sources.read_entry(content, f"{part}/{file}")
            fields = (storable(value) if isinstance(value, str) else value for value in entry)
            added = self.execute(ADD_VERSION, (digest, *fields))
        except RecordError as error:
            values = (digest, storable(name_from_file(file)), storable(error.cause), error.line)
            added = self.execute("INSERT INTO versions (digest, id, cause, line) VALUES (?, ?, ?, ?)", values)
        return added.lastrowid or 0

    def _set_file(self, source: int, name: bytes, version: int | None) -> None:
        old = self.execute("SELECT version FROM files WHERE source = ? AND name = ?", (source, name)).fetchone()
        self.execute(
            "INSERT OR IGNORE INTO touched SELECT id FROM versions WHERE version IN (?, ?)", (version, old and old[0])
        )
        if version is None:
            self.execute("DELETE FROM files WHERE source = ? AND name = ?", (source, name))
        else:
            self.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", (source, name, version))

    def _apply_rules(self, rules: tuple[str, str]) -> None:
        """Mark the ids whose version must be chosen again: the deletions changed, or another work tree is asking."""
        folders, deleted = self.execute("SELECT * FROM rules").fetchone()
        if folders != rules[0]:
            self.execute("INSERT OR IGNORE INTO touched SELECT id FROM versions GROUP BY id HAVING count(*) > 1")
        for line in set(deleted.split("\n")) ^ set(rules[1].split("\n")):
            self.execute("INSERT OR IGNORE INTO touched VALUES (?)", (line.partition(" ")[2],))
        self.execute("UPDATE rules SET folders = ?, deleted = ?", rules)

    def _choose_version(self, node_id: str, ranks: dict[int, int]) -> None:
        """Make the newest version that is not deleted the one that counts, and drop those that no file holds."""
        versions = self.execute(
            "SELECT version, time, digest, source FROM versions LEFT JOIN files USING (version) WHERE id = ?",
            (node_id,),
        ).fetchall()
        deleted_at = self.sources.deleted.get(node_id)
        candidates = [
            (-time, ranks[source], digest, version)
            for version, time, digest, source in versions
            if source is not None and time is not None and (deleted_at is None or time > deleted_at)
        ]
        chosen = min(candidates)[-1] if candidates else None
        (current,) = self.execute("SELECT version FROM nodes WHERE id = ?", (node_id,)).fetchone() or (None,)
        if chosen != current:
            if current is not None:
                self._withdraw(node_id, current)
            if chosen is not None:
                self._publish(node_id, chosen)
        for version, _, _, source in versions:
            if source is None:
                self.execute("DELETE FROM versions WHERE version = ?", (version,))

    def _publish(self, node_id: str, version: int) -> None:
        title, tags, body, relations = self._texts(version)
        self.execute(
            "INSERT INTO nodes SELECT version, id, kind, project, time, ? FROM versions WHERE version = ?",
            (text_key(title, body), version),
        )
        searchable = map(_searchable, (title, tags, body))
        self.execute("INSERT INTO words (rowid, title, tags, body) VALUES (?, ?, ?, ?)", (version, *searchable))
        for line in relations.split("\n") if relations else []:
            relation, _, target = line.rpartition(":")
            self.execute("INSERT OR IGNORE INTO edges VALUES (?, ?, ?)", (node_id, relation or "relates_to", target))

    def _withdraw(self, node_id: str, version: int) -> None:
        *texts, _ = self._texts(version)
        self.execute("DELETE FROM nodes WHERE version = ?", (version,))
        self.execute("DELETE FROM edges WHERE origin = ?", (node_id,))
        self.execute(
            "INSERT INTO words (words, rowid, title, tags, body) VALUES ('delete', ?, ?, ?, ?)",
            (version, *map(_searchable, texts)),
        )

    def _texts(self, version: int) -> list[str]:
        query = "SELECT title, tags, body, relations FROM versions WHERE version = ?"
        return list(self.execute(query, (version,)).fetchone())


def _split(names: bytes) -> Iterator[bytes]:
    return (name[0] for name in re.finditer(rb"[^\0]+", names))


def _searchable(text: str) -> str:
    return fold(with_identifier_parts(text))
