"""A store's SQLite FTS5 index. It is checked against the files before every use, and rebuilt when in any doubt."""

from __future__ import annotations

import os
import sqlite3
from array import array
from typing import Any

from hyphae.errors import HyphaeError, RecordError
from hyphae.knowledge.index.file_stamps import Listing
from hyphae.knowledge.index.folder_listing import BRANCHES, list_sources
from hyphae.knowledge.index.sources import Sources
from hyphae.store.layout import STORE
from hyphae.system.files import remove_file, signature
from hyphae.system.lock import Lock
from hyphae.text.words import TOKENIZER, storable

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
        self.database.execute(
            "PRAGMA journal_mode = OFF"
        )  # the seal shows an unfinished write, and the index is rebuilt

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
        from hyphae.knowledge.index.update import Update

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
