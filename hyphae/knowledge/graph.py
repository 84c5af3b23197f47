"""The nodes of several stores, read as one graph. Nothing is copied between the stores."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence

from hyphae.errors import HyphaeError, NotFoundError, RecordError, unreadable
from hyphae.knowledge.index.database import Index
from hyphae.knowledge.index.full_text import FullText, Selection
from hyphae.knowledge.index.sources import BRANCHES, Entry, Sources, node_sources, text_key
from hyphae.store.store import Store
from hyphae.text.lines import MOST_CANDIDATES, command, fits_several
from hyphae.text.words import storable

COLUMNS = ", ".join(Entry._fields)


class Node:
    """A node as an index holds it, and the files that it was read from."""

    def __init__(self, index: Index, entry: Entry) -> None:
        self.index, self.store = index, index.store
        self.id, self.time, self.kind, self.project = entry.id, entry.time, entry.kind, entry.project
        self.title, self.body = entry.title, entry.body
        self.tags = entry.tags.split("\n") if entry.tags else []
        self.timestamp, self.session_id = entry.timestamp, entry.session_id
        self.machine, self.author = entry.machine, entry.author
        self.colleague = self.author if self.store.identity.is_other_author(self.author) else ""  # who wrote it

    def files(self) -> list[tuple[str, str]]:
        """The folder and name of each file that holds this version, copies last. On a branch: "", and `BLOB PATH`."""
        rows = self.index.rows(
            "SELECT folder, name FROM nodes JOIN files USING (version) JOIN sources USING (source) WHERE id = ?",
            self.id,
        )
        files = (("" if folder == BRANCHES else os.fsdecode(folder), os.fsdecode(name)) for folder, name in rows)
        return sorted(files, key=lambda file: (file[0] not in self.index.sources.copies, file), reverse=True)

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


NEWEST_FIRST = "time DESC"
# Each node that refers to another keeps that one fresh for 30 days more, up to a limit.
FRESHEST_FIRST = "time + 2592000000000 * min(6, (SELECT count(*) FROM edges WHERE target = id)) DESC"
# A newer version or a deletion in another store may overrule a row, so a few more than are wanted are fetched.
SPARE_ROWS = 20


class Graph:
    """A context manager. While it is open, take no store's lock: a writer may be waiting for the index."""

    def __init__(self, stores: list[Store], sources_of: Callable[[Store], Sources] = node_sources) -> None:
        """The first store is the caller's."""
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
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self) -> None:
        try:
            for index in sorted(self.indexes, key=lambda index: index.path):  # one order, so that no two deadlock
                index.open()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for index in self.indexes:
            index.close()

    def get(self, node_id: str) -> Node | None:
        """The newest version of a node, unless it was deleted. Two clones of one repo may both hold it."""
        newest = max(self.copies(node_id), key=lambda node: node.time, default=None)
        return None if newest and node_id in self.deleted and newest.time <= self.deleted[node_id] else newest

    def get_from(self, index: Index, node_id: str) -> Node | None:
        """As `get`, but only if the version that counts is the one in this index."""
        node = self.get(node_id)
        return node if node and node.index is index else None

    def copies(self, node_id: str) -> list[Node]:
        """The node as each store has it."""
        query = f"SELECT {COLUMNS} FROM versions WHERE version = (SELECT version FROM nodes WHERE id = ?)"
        return [Node(index, Entry(*row)) for index in self.indexes for row in index.rows(query, storable(node_id))]

    def starting_with(self, prefix: str) -> list[Node]:
        """The node with this id, else some whose ids start so."""
        if exact := self.get(prefix):
            return [exact]
        start = storable(prefix.lower())
        query = "SELECT id FROM nodes WHERE id >= ? AND id < ? ORDER BY id LIMIT ?"
        ids = {row[0] for index in self.indexes for row in index.rows(query, start, start + "\U0010ffff", 100)}
        return [node for node_id in (sorted(ids) if prefix else []) if (node := self.get(node_id))][:MOST_CANDIDATES]

    def find(self, prefix: str) -> Node:
        """The one node whose id starts so. The error names the candidates, or the nearest ids."""
        found = self.starting_with(prefix)
        if len(found) == 1:
            return found[0]
        if found:
            ids = [node.id for node in found]
            raise fits_several(prefix, "nodes", ids, labels=_labels(found), hint="Type more of the id.")
        if prefix in self.deleted:
            undo = command("git hyphae know restore", prefix)
            raise NotFoundError(f"The node {prefix} was deleted.", f"To undo that: {undo}")
        for problem in self.store.report.problems:
            if prefix and os.path.basename(problem["file"]).startswith(prefix):
                raise unreadable(problem["file"], RecordError(problem["cause"], problem["line"]))
        near = next(
            (nodes for size in range(min(len(prefix), 12), 1, -1) if (nodes := self.starting_with(prefix[:size]))), []
        )
        hint = f"Nearest: {', '.join(_labels(near))}." if near else "To find its id: git hyphae know search TEXT"
        raise NotFoundError(f"There is no node '{prefix}'.", hint, candidates=[node.id for node in near])

    def with_text(self, title: str, body: str, projects: Collection[str]) -> Node | None:
        """The node of these projects that has this very title and body. Of several, the oldest."""
        key = text_key(storable(title), storable(body))
        # The `+` keeps SQLite from walking a whole project in the order of time.
        return next(iter(self.select(Selection((), projects), "+time", 1, f"text_key = {key}")), None)

    def edges_from(self, node: Node) -> list[tuple[str, str]]:
        """Relation and target. The target may be gone."""
        return node.index.rows("SELECT relation, target FROM edges WHERE origin = ? ORDER BY 1, 2", node.id)

    def edges_to(self, target: str, limit: int) -> list[tuple[str, Node]]:
        query = "SELECT relation, origin FROM edges WHERE target = ? ORDER BY 1, 2 LIMIT ?"
        return [
            (relation, node)
            for index in self.indexes
            for relation, origin in index.rows(query, storable(target), limit)
            if (node := self.get_from(index, origin))
        ]

    def full_texts(self, selection: Selection) -> list[FullText]:
        return [FullText(index, selection, in_own_store=index.store is self.store) for index in self.indexes]

    def select(
        self, selection: Selection, order: str, limit: int, condition: str = "1", values: Sequence[str] = ()
    ) -> list[Node]:
        """The first nodes in an order given in SQL. The stores take turns, and `condition` narrows further."""
        placed = []
        for index in self.indexes:
            selected, selected_values = selection.as_sql(in_own_store=index.store is self.store)
            query = f"SELECT id FROM nodes WHERE {condition} AND {selected} ORDER BY {order}, id LIMIT ?"
            spare = SPARE_ROWS if len(self.indexes) > 1 else 0
            ids = index.rows(query, *map(storable, values), *selected_values, limit + spare)
            placed += list(enumerate(node for (node_id,) in ids if (node := self.get_from(index, node_id))))
        return [node for _, node in sorted(placed, key=lambda pair: (pair[0], -pair[1].time))][:limit]

    def text_keys(self, selection: Selection, condition: str = "1", values: Sequence[str] = ()) -> dict[str, int]:
        """The id of every selected node, with the number that stands for its title and body."""
        found: dict[str, int] = {}
        for index in self.indexes:
            selected, selected_values = selection.as_sql(in_own_store=index.store is self.store)
            query = f"SELECT id, text_key FROM nodes WHERE {condition} AND {selected}"
            found.update(index.rows(query, *map(storable, values), *selected_values))
        return {node_id: key for node_id, key in found.items() if node_id not in self.deleted or self.get(node_id)}


def _labels(nodes: list[Node]) -> list[str]:
    return [f"{node.id} ({node.title[:40]})" for node in nodes]


SUPERSEDES, SUPERSEDED_BY = "supersedes", "superseded_by"
# Each row is an old node's id, its successor's, and that of the node whose file says so.
EDGES = (
    f"SELECT target, origin, origin FROM edges WHERE relation = '{SUPERSEDES}'"
    f" UNION SELECT origin, target, origin FROM edges WHERE relation = '{SUPERSEDED_BY}'"
)


def successors(graph: Graph) -> dict[str, str]:
    """For each superseded node, the id of the node that replaces it. Deleting that one brings the old one back."""
    newer: dict[str, Node] = {}
    for index in graph.indexes:
        for old, new, holder in index.rows(EDGES):
            if graph.get_from(index, holder) and (node := graph.get(new)):
                newer[old] = max(node, newer.get(old, node), key=_age)
    _break_circles(newer)
    return {old: node.id for old, node in newer.items()}


def _break_circles(newer: dict[str, Node]) -> None:
    """Where nodes supersede one another in a circle, the one written last stands."""
    checked: set[str] = set()
    for current in list(newer):
        path = []
        while current in newer and current not in checked:
            checked.add(current)
            path.append(current)
            current = newer[current].id
        if current in path:
            del newer[max((newer[old] for old in path[path.index(current) :]), key=_age).id]


def _age(node: Node) -> tuple[int, str]:
    return node.time, node.id
