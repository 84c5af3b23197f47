"""A store's SQLite FTS5 index. It is checked against the files before every use, and rebuilt when in any doubt."""

import hashlib
import os
import re
import sqlite3
from array import array
from collections.abc import Iterator
from typing import Any

from hyphae.errors import HyphaeError, RecordError
from hyphae.git.objects import read_blobs
from hyphae.knowledge.index.sources import (
    BRANCHES,
    UNSURE,
    Entry,
    Listing,
    Sources,
    list_sources,
    text_key,
    trusted_stamp,
)
from hyphae.records.names import is_record_file, name_from_file
from hyphae.store.layout import STORE
from hyphae.system.files import MIB, read_file, remove_file, signature, too_large
from hyphae.system.lock import Lock
from hyphae.text.words import TOKENIZER, fold, storable, with_identifier_parts

# Long enough to wait for another process that builds a very large index.
WAIT_SECONDS = 180
# `files` is every file seen, `versions` each distinct content, and `nodes` the version of each id that counts.
# `touched` holds the ids that an update has to look at again, and `rules` what else the last update depended on.
SCHEMA = f"""
CREATE TABLE sources (source INTEGER PRIMARY KEY, folder BLOB UNIQUE, names BLOB, stamps BLOB);
CREATE TABLE files (source INT, name BLOB, version INT, PRIMARY KEY (source, name)) WITHOUT ROWID;
CREATE INDEX files_by_version ON files (version);
CREATE TABLE versions (
    version INTEGER PRIMARY KEY, digest BLOB UNIQUE, cause TEXT, line INT, id TEXT, time INT, kind TEXT, project TEXT,
    title TEXT, tags TEXT, relations TEXT, timestamp TEXT, machine TEXT, author TEXT, session_id TEXT, body TEXT
);
CREATE INDEX versions_by_id ON versions (id);
CREATE INDEX unreadable ON versions (version) WHERE cause IS NOT NULL;
CREATE TABLE nodes (version INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, project TEXT, time INT, text_key INT);
CREATE INDEX nodes_by_text ON nodes (text_key);
CREATE INDEX nodes_by_project ON nodes (project, kind, time);
CREATE TABLE edges (origin TEXT, relation TEXT, target TEXT, PRIMARY KEY (origin, relation, target)) WITHOUT ROWID;
CREATE INDEX edges_by_target ON edges (target);
CREATE INDEX edges_by_relation ON edges (relation);
CREATE VIRTUAL TABLE words USING fts5 (title, tags, body, content = '', tokenize = "{TOKENIZER}");
CREATE TABLE touched (id TEXT UNIQUE);
CREATE TABLE rules (folders TEXT, deleted TEXT);
INSERT INTO rules VALUES ('', '');
"""


class Index:
    """Holds the index's own lock while it is open, so that nobody changes it between the check and the answer."""

    database: sqlite3.Connection

    def __init__(self, sources: Sources) -> None:
        self.sources, self.store = sources, sources.store
        self.path = f"{self.store.cache.folder}/{sources.name}.sqlite"
        self._seal_section = f"{sources.name}-index-seal"
        self._lock: Lock | None = None

    def open(self) -> None:
        try:
            lock = Lock(self.store.private.index_lock(self.sources.name), WAIT_SECONDS)
            lock.__enter__()
            self._lock = lock
        except OSError:
            pass  # a read-only repo is indexed in memory
        try:
            if not self._lock or self.store.cache.load(self._seal_section) != self._seal():
                raise sqlite3.DatabaseError("the file is not as hyphae left it")
            self._connect(self.path)
            self._refresh()
        except (sqlite3.DatabaseError, OSError):
            self._rebuild()
        self._report_unreadable()

    def close(self) -> None:
        self._disconnect()
        if self._lock:
            self._lock.__exit__()
            self._lock = None

    def rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self.database.execute(query, values).fetchall()
        except sqlite3.DatabaseError:
            self._rebuild()
            return self.database.execute(query, values).fetchall()

    def _seal(self) -> tuple[object, ...]:
        """What is noted of the file after each update.

        It differs after a crash in mid-write, after damage that SQLite would not notice, and after an upgrade.
        """
        return (SCHEMA, signature(os.lstat(self.path)))

    def _connect(self, path: str) -> None:
        self.database = sqlite3.connect(path)
        self.database.execute("PRAGMA journal_mode = OFF")  # the seal shows an unfinished write

    def _disconnect(self) -> None:
        if hasattr(self, "database"):
            self.database.close()

    def _rebuild(self) -> None:
        for path in (self.path, ":memory:") if self._lock else (":memory:",):
            self._disconnect()
            try:
                if path == self.path:
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    remove_file(path)
                self._connect(path)
                self.database.executescript(f"BEGIN; {SCHEMA} COMMIT;")
                return self._refresh(seal=path == self.path)
            except (sqlite3.DatabaseError, OSError) as error:
                failure = error
        raise HyphaeError(f"The search index could not be built: {failure}.", "It needs Python's SQLite with FTS5.")

    def _refresh(self, *, seal: bool = True) -> None:
        rows = self.database.execute("SELECT folder, names, stamps FROM sources")
        indexed = {folder: Listing(names, array("q", stamps)) for folder, names, stamps in rows}
        listings = list_sources(self.sources)
        is_current = indexed.keys() == listings.keys() and all(listings[key].equals(indexed[key]) for key in listings)
        rules = (
            ascii(self.sources.folders),
            "\n".join(f"{time} {storable(node_id)}" for node_id, time in sorted(self.sources.deleted.items())),
        )
        if is_current and self.database.execute("SELECT * FROM rules").fetchone() == rules:
            return
        remove_file(f"{self.store.cache.folder}/{self._seal_section}")
        Update(self.database, self.sources).run(listings, rules)
        if seal:
            self.store.cache.save(self._seal_section, self._seal())

    def _report_unreadable(self) -> None:
        for folder, name, cause, line in self.rows(
            "SELECT folder, name, cause, line FROM versions INDEXED BY unreadable CROSS JOIN files USING (version)"
            " JOIN sources USING (source) WHERE cause IS NOT NULL ORDER BY folder, name"
        ):
            if folder != BRANCHES:
                self.store.report_unreadable(os.fsdecode(folder + b"/" + name), RecordError(cause, line))
            elif not os.path.lexists(f"{self.store.folder}/{(path := os.fsdecode(name).partition(' ')[2])}"):
                self.store.report_unreadable(f"{STORE}/{path} (on another branch)", RecordError(cause, line))


Content = bytes | RecordError | None

BLOBS_AT_ONCE = 500
ADD_VERSION = f"INSERT INTO versions (digest, {', '.join(Entry._fields)}) VALUES (?{', ?' * len(Entry._fields)})"


class Update:
    """Brings an index up to date. Only files that changed are read, and only content that is new is parsed."""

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
        order.sort(key=lambda folder: os.fsdecode(folder) in self.sources.copies)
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
