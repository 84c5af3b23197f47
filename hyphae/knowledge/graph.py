"""The nodes of several stores, read as one graph. Nothing is copied between them."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, NotFoundError, RecordError
from hyphae.knowledge.index.database import Index
from hyphae.knowledge.index.folder_listing import BRANCHES
from hyphae.knowledge.index.sources import Sources
from hyphae.store.store import Store
from hyphae.text.words import storable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

COLUMNS = "id, time, kind, project, title, body, tags, timestamp, machine, author, session_id"
MOST_CANDIDATES = 10
# A word counts most in the title, then in a tag, then in the body.
RANK = "bm25(words, 8, 4, 1)"
# In a project's listing, each node that refers to another keeps that one fresh for 30 days more, up to a limit.
FRESHNESS = "time + 2592000000000 * min(6, (SELECT count(*) FROM edges WHERE target = id))"


class Node:
    id: str
    time: int
    kind: str
    project: str
    title: str
    body: str
    timestamp: str
    machine: str
    author: str
    session_id: str

    def __init__(self, index: Index, row: tuple[Any, ...]) -> None:
        self.index, self.store = index, index.store
        (
            self.id, self.time, self.kind, self.project, self.title, self.body, tags, self.timestamp, self.machine,
            self.author, self.session_id,
        ) = row  # fmt: skip
        self.tags: list[str] = tags.split("\n") if tags else []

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

    def names_in(self, folder: str) -> list[str]:
        """The files of one folder that hold any version of it."""
        rows = self.index.rows(
            "SELECT name FROM versions JOIN files USING (version) JOIN sources USING (source)"
            " WHERE id = ? AND folder = ? AND cause IS NULL ORDER BY name",
            self.id,
            os.fsencode(folder),
        )
        return [os.fsdecode(name) for (name,) in rows]


class Graph:
    """A context manager. While it is open, take no store's lock: a writer may be waiting for the index."""

    def __init__(self, stores: list[Store], sources_of: Callable[[Store], Sources] = Sources) -> None:
        self.store = stores[0]
        self.indexes: list[Index] = []
        self.deleted: dict[str, int] = {}
        for store in stores:
            try:
                sources = sources_of(store)
            except (HyphaeError, OSError) as error:
                if store is self.store:
                    raise
                self.store.report.notify(f"The store in {store.display(store.repo.root)} was left out. {error}")
                continue
            self.deleted |= {key: max(time, self.deleted.get(key, time)) for key, time in sources.deleted.items()}
            if not sources.is_empty:
                self.indexes.append(Index(sources))

    def __enter__(self) -> Graph:
        try:
            for index in sorted(self.indexes, key=lambda index: index.path):  # one order, so that no two deadlock
                index.open()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for index in self.indexes:
            index.close()

    def get(self, node_id: str) -> Node | None:
        """Two clones of one repo may both hold it: the newest version counts, and so does either's deletion."""
        newest = max(self.copies(node_id), key=lambda node: node.time, default=None)
        return None if newest and node_id in self.deleted and newest.time <= self.deleted[node_id] else newest

    def copies(self, node_id: str) -> list[Node]:
        query = f"SELECT {COLUMNS} FROM versions WHERE version = (SELECT version FROM nodes WHERE id = ?)"
        return [Node(index, row) for index in self.indexes for row in index.rows(query, storable(node_id))]

    def with_text(self, title: str, body: str, projects: Collection[str]) -> Node | None:
        """The node of these projects that has this very title and body."""
        condition = "(SELECT title = ? AND body = ? FROM versions WHERE version = nodes.version)"
        return next(
            iter(self._select("nodes", condition, [storable(title), storable(body)], "time", 1, (), projects)), None
        )

    def starting_with(self, prefix: str) -> list[Node]:
        """The node with this id, else some whose ids start so."""
        if exact := self.get(prefix):
            return [exact]
        start = storable(prefix.lower())
        query = "SELECT id FROM nodes WHERE id >= ? AND id < ? ORDER BY id LIMIT ?"
        ids = {row[0] for index in self.indexes for row in index.rows(query, start, start + "\U0010ffff", 100)}
        return [node for node_id in (sorted(ids) if prefix else []) if (node := self.get(node_id))][:MOST_CANDIDATES]

    def find(self, prefix: str) -> Node:
        found = self.starting_with(prefix)
        if len(found) == 1:
            return found[0]
        if found:
            message = f"'{prefix}' fits several nodes: {_listed(found)}."
            raise HyphaeError(message, "Type more of the id.", candidates=[node.id for node in found])
        if prefix in self.deleted:
            raise NotFoundError(f"The node {prefix} was deleted.", f"To undo that: git hyphae know restore {prefix}")
        for problem in self.store.report.problems:
            if prefix and os.path.basename(problem["file"]).startswith(prefix):
                from hyphae.errors import unreadable

                raise unreadable(problem["file"], RecordError(problem["cause"], problem["line"]))
        near = next(
            (nodes for size in range(min(len(prefix), 12), 1, -1) if (nodes := self.starting_with(prefix[:size]))), []
        )
        hint = f"Nearest: {_listed(near)}." if near else "To find its id: git hyphae know search TEXT"
        raise NotFoundError(f"There is no node '{prefix}'.", hint, candidates=[node.id for node in near])

    def edges_from(self, node: Node) -> list[tuple[str, str]]:
        """Relation and target. The target may be gone."""
        return node.index.rows("SELECT relation, target FROM edges WHERE origin = ? ORDER BY 1, 2", node.id)

    def edges_to(self, target: str, limit: int) -> list[tuple[str, Node]]:
        query = "SELECT relation, origin FROM edges WHERE target = ? ORDER BY 1, 2 LIMIT ?"
        return [
            (relation, node)
            for index in self.indexes
            for relation, origin in index.rows(query, storable(target), limit)
            if (node := self._if_current(index, origin))
        ]

    def matching(
        self, expression: str, limit: int, kinds: Collection[str] = (), projects: Collection[str] | None = None
    ) -> list[Node]:
        """The best of each store for an FTS5 expression, by their place in their own store's ranking."""
        tables = "words CROSS JOIN nodes ON version = words.rowid"
        return self._select(
            tables, "words MATCH ?", [storable(expression)], f"{RANK}, time DESC", limit, kinds, projects
        )

    def holding(self, text: str, limit: int, kinds: Collection[str], projects: Collection[str] | None) -> list[Node]:
        """For text with no word in it, such as `->`, which the full-text index does not see."""
        condition = "(SELECT instr(title, ?) OR instr(body, ?) FROM versions WHERE version = nodes.version)"
        return self._select("nodes", condition, [storable(text)] * 2, "time DESC", limit, kinds, projects)

    def of_projects(self, projects: Collection[str], kinds: Collection[str], limit: int) -> list[Node]:
        order = "time DESC" if list(kinds) == ["session"] else f"{FRESHNESS} DESC"
        return self._select("nodes", "1", [], order, limit, kinds, projects)[:limit]

    def count(self, projects: Collection[str]) -> int:
        ids: set[str] = set()
        for index in self.indexes:
            condition, values = self._filter(index, (), projects)
            ids.update(row[0] for row in index.rows(f"SELECT id FROM nodes WHERE 1 {condition}", *values))
        return sum(node_id not in self.deleted or self.get(node_id) is not None for node_id in ids)

    def _select(
        self,
        tables: str,
        condition: str,
        values: list[str],
        order: str,
        limit: int,
        kinds: Collection[str],
        projects: Collection[str] | None,
    ) -> list[Node]:
        placed = []
        for index in self.indexes:
            narrowing, more = self._filter(index, kinds, projects)
            query = f"SELECT id FROM {tables} WHERE {condition} {narrowing} ORDER BY {order}, id LIMIT ?"
            # Another store may overrule some of them.
            ids = index.rows(query, *values, *more, limit + (20 if len(self.indexes) > 1 else 0))
            current = [node for (node_id,) in ids if (node := self._if_current(index, node_id))]
            placed += list(enumerate(current[:limit]))
        return [node for _, node in sorted(placed, key=lambda pair: (pair[0], -pair[1].time))]

    def _filter(self, index: Index, kinds: Collection[str], projects: Collection[str] | None) -> tuple[str, list[str]]:
        condition, values = (f" AND kind IN ({', '.join('?' * len(kinds))})" if kinds else ""), list(kinds)
        if projects is not None:
            # A node typed by hand may name no project: it then belongs to the repo that it lies in.
            projects = [project for project in projects if project or index.store is self.store]
            condition += f" AND project IN ({', '.join('?' * len(projects))})"
            values += projects
        return condition, list(map(storable, values))

    def _if_current(self, index: Index, node_id: str) -> Node | None:
        node = self.get(node_id)
        return node if node and node.index is index else None


def _listed(nodes: list[Node]) -> str:
    return ", ".join(f"{node.id} ({node.title[:40]})" for node in nodes)
