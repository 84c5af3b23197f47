"""The questions that reads ask of one index. Nodes are named here by `version`, their row in that index."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from hyphae.knowledge.index.database import Index
from hyphae.text.words import storable


class Selection(NamedTuple):
    """Which nodes a read considers."""

    kinds: Collection[str] = ()  # none means every kind
    projects: Collection[str] | None = None  # None means every project, and the empty one is the caller's own store's

    def as_sql(self, *, in_own_store: bool) -> tuple[str, list[str]]:
        """A condition on the table `nodes`, and its values."""
        columns = {"kind": list(self.kinds)} if self.kinds else {}
        if self.projects is not None:
            # A node typed by hand may name no project: it then belongs to the repo that it lies in.
            columns["project"] = [project for project in self.projects if project or in_own_store]
        conditions = [f"nodes.{column} IN ({', '.join('?' * len(values))})" for column, values in columns.items()]
        return " AND ".join(conditions) or "1", [storable(value) for values in columns.values() for value in values]


EVERYTHING = Selection()


# A word counts most in the title, then in a tag, then in the body.
BM25 = "bm25(words, 8, 4, 1)"
# SQLite takes some 2 ms to score a thousand matches, so past this many they are narrowed down first.
CROWD = 1500
MATCHES = "words CROSS JOIN nodes ON nodes.version = words.rowid"


class FullText:
    def __init__(self, index: Index, selection: Selection, *, in_own_store: bool) -> None:
        self.index = index
        self._selected, self._selected_values = selection.as_sql(in_own_store=in_own_store)
        self.size: int = index.rows("SELECT count(*) FROM nodes")[0][0]
        self._counts: dict[str, int] = {}

    def count(self, expression: str) -> int:
        """How many nodes match an FTS5 expression, selected or not."""
        if expression not in self._counts:
            query = "SELECT count(*) FROM words WHERE words MATCH ?"
            self._counts[expression] = self.index.rows(query, storable(expression))[0][0]
        return self._counts[expression]

    def best(self, expression: str, limit: int) -> list[int]:
        """The selected nodes that match best. In a crowd, matches in the title or tags do, if there are enough."""
        if self.count(expression) > CROWD:
            in_heading = self._best(f"{{title tags}}: ({expression})", limit)
            if len(in_heading) == limit:
                return in_heading
        return self._best(expression, limit) if self.count(expression) else []

    def strengths(self, phrase: str, versions: Collection[int]) -> dict[int, float]:
        """BM25's term-frequency part for each of these nodes that holds the phrase: 1 for once in an average body."""
        if not (count := self.count(phrase)):
            return {}
        # SQLite's own weight for the phrase is divided out: it is next to nothing in a store with few nodes.
        weight = max(math.log((self.size - count + 0.5) / (count + 0.5)), 0) or 1e-6
        # The `+` makes SQLite read the phrase's matches once, and not look each row up.
        query = f"SELECT rowid, {BM25} FROM words WHERE words MATCH ? AND +rowid IN ({_listed(versions)})"
        return {version: -score / weight for version, score in self.index.rows(query, storable(phrase))}

    def texts_holding(self, text: str, expression: str, limit: int) -> list[tuple[int, str]]:
        """The newest selected nodes that hold `text` in any letter case, each with all its words.

        An expression narrows the search to its matches.
        """
        whole = "title || char(10) || tags || char(10) || body"
        tables, matched = (MATCHES, "words MATCH ?") if expression else ("nodes", "? = ''")
        query = (
            f"SELECT version, {whole} FROM (SELECT nodes.version FROM {tables} WHERE {matched} AND {self._selected})"
            f" CROSS JOIN versions USING (version) WHERE instr(lower({whole}), lower(?))"
            f" ORDER BY instr({whole}, ?) = 0, time DESC, id LIMIT ?"
        )
        values = (storable(expression), *self._selected_values, storable(text), storable(text), limit)
        return self.index.rows(query, *values)

    def identities(self, versions: Collection[int]) -> list[Any]:
        """The version, id, time and text key of each."""
        return self.index.rows(f"SELECT version, id, time, text_key FROM nodes WHERE version IN ({_listed(versions)})")

    def text_keys(self) -> str:
        """Those of all selected nodes, with commas between. One text is far quicker to fetch than a row each."""
        query = f"SELECT coalesce(group_concat(text_key), '') FROM nodes WHERE {self._selected}"
        return str(self.index.rows(query, *self._selected_values)[0][0])

    def with_text_keys(self, keys: Collection[int]) -> list[int]:
        query = f"SELECT version FROM nodes INDEXED BY nodes_by_text WHERE text_key IN ({_listed(keys)})"
        return [version for (version,) in self.index.rows(f"{query} AND {self._selected}", *self._selected_values)]

    def texts(self, keys: Collection[int]) -> dict[int, tuple[str, str]]:
        """The title and body for each of these text keys, newest first."""
        query = (
            "SELECT text_key, title, body FROM nodes CROSS JOIN versions USING (version)"
            f" WHERE text_key IN ({_listed(keys)}) ORDER BY nodes.time DESC"
        )
        return {key: (title, body) for key, title, body in self.index.rows(query)}

    def _best(self, expression: str, limit: int) -> list[int]:
        query = (
            f"SELECT version FROM {MATCHES} WHERE words MATCH ? AND {self._selected}"
            f" ORDER BY {BM25}, time DESC, id LIMIT ?"
        )
        return [version for (version,) in self.index.rows(query, storable(expression), *self._selected_values, limit)]


def _listed(numbers: Collection[int]) -> str:
    """Numbers go into the statement itself, since SQLite limits how many values may be bound."""
    return ", ".join(str(int(number)) for number in numbers)
