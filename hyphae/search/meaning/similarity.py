"""How near in meaning each node is to a query. Texts that have no vector yet are embedded on the way."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyphae.knowledge.graph import Graph
from hyphae.knowledge.index.database import Index
from hyphae.knowledge.index.full_text import Selection
from hyphae.search.meaning.model import DIMENSIONS, Model, Vector
from hyphae.store.store import Store
from hyphae.text.lines import counted

Keys = NDArray[np.int64]
Rows = NDArray[Any]

# Rename it when the model, or the way in which a text is given to it, changes.
FILE_NAME = "all-MiniLM-L6-v2.int8.1"
# A vector is `values` times `scale`. A text with several passages has a row for each.
ROW = np.dtype([("key", "<i8"), ("scale", "<f4"), ("check", "<u4"), ("values", "i1", DIMENSIONS)])
ROWS_AT_ONCE = 1024


def as_rows(key: int, vectors: list[Vector]) -> bytes:
    rows = np.zeros(len(vectors), ROW)
    rows["key"] = key
    rows["scale"] = np.abs(vectors).max(axis=1) / 127
    rows["values"] = np.rint(np.array(vectors) / rows["scale"][:, None])
    rows["check"] = -_sums(rows)
    return rows.tobytes()


class VectorFile:
    def __init__(self, store: Store) -> None:
        self.path = f"{store.private.vectors}/{FILE_NAME}"
        self._unsaved = b""  # what a full or read-only disk did not take

    def append(self, data: bytes) -> OSError | None:
        """Returns the error if the rows could not be saved. They then last as long as this object."""
        try:
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
            with open(self.path, "ab") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                size = os.fstat(file.fileno()).st_size
                file.truncate(size - size % ROW.itemsize)
                file.write(data)
        except OSError as error:
            self._unsaved += data
            return error
        return None

    def compare(self, query: Vector) -> tuple[Keys, Vector]:
        """The key of each sound row, and its cosine with the query."""
        keys, cosines = [np.empty(0, np.int64)], [np.empty(0, np.float32)]
        for rows in self._read():
            sound = (_sums(rows) == 0) & (rows["scale"] > 0)
            keys.append(rows["key"][sound])
            cosines.append(np.einsum("ij,j->i", rows["values"].astype(np.float32), query)[sound] * rows["scale"][sound])
        return np.concatenate(keys), np.concatenate(cosines)

    def _read(self) -> Iterator[Rows]:
        """A few rows at a time, so that memory does not grow with the store."""
        try:
            with open(self.path, "rb") as file:
                while data := file.read(ROWS_AT_ONCE * ROW.itemsize):
                    yield np.frombuffer(data, ROW, len(data) // ROW.itemsize)
        except OSError:
            pass  # no file, no vectors
        yield np.frombuffer(self._unsaved, ROW)


def _sums(rows: Rows) -> NDArray[np.uint32]:
    """Each row added up as 32-bit words. `check` is chosen to make that zero."""
    sums: NDArray[np.uint32] = rows.view("<u4").reshape(-1, ROW.itemsize // 4).sum(axis=1, dtype=np.uint32)
    return sums


TEXTS_PER_WRITE = 32
# The index is opened again for each such batch, which keeps the texts of a large store out of memory.
TEXTS_PER_BATCH = 5000


class Similarity:
    """The cosines of the selected nodes with one query, by text key."""

    def __init__(self, by_index: dict[Index, tuple[Keys, Vector]]) -> None:
        self._by_index = by_index

    def nearest(self, index: Index, limit: int) -> list[int]:
        keys, cosines = self._by_index[index]
        best = np.argpartition(-cosines, limit)[:limit] if len(keys) > limit else slice(None)
        return list(keys[best].tolist())

    def cosines(self, index: Index, wanted: list[int]) -> dict[int, float]:
        """A text with several passages has the cosine of its nearest."""
        keys, cosines = self._by_index[index]
        chosen = _are_among(keys, np.array(wanted, np.int64))
        return dict(sorted(zip(keys[chosen].tolist(), cosines[chosen].tolist(), strict=True)))


class Meaning:
    """The model, for the length of one read."""

    def __init__(self, model: Model, progress: Callable[[int, int], None] | None, seconds: float | None) -> None:
        self.model, self.embedded = model, 0
        self._progress = progress or (lambda done, total: None)
        self._deadline = time.monotonic() + (seconds or float("inf"))
        self._files: dict[Store, VectorFile] = {}
        self._queries: dict[str, Vector] = {}

    def similarity(self, graph: Graph, selection: Selection, text: str) -> Similarity:
        """If texts have to be embedded first, the graph is closed meanwhile, so that other reads are not held up."""
        if text not in self._queries:
            self._queries[text] = self.model.embed_query(text) if text else np.zeros(DIMENSIONS, np.float32)
        similarity, missing = self._compare(graph, selection, self._queries[text])
        if any(missing.values()):
            self._embed_missing(graph, selection, missing)
            similarity, _ = self._compare(graph, selection, self._queries[text])
        return similarity

    def _compare(self, graph: Graph, selection: Selection, query: Vector) -> tuple[Similarity, dict[Index, set[int]]]:
        """Also gives the keys that have no vector."""
        by_index, missing = {}, {}
        for full_text in graph.full_texts(selection):
            selected = np.fromstring(full_text.text_keys(), np.int64, sep=",")
            keys, cosines = self._file_of(full_text.index.store).compare(query)
            in_use = _are_among(keys, selected)
            by_index[full_text.index] = (keys[in_use], cosines[in_use])
            missing[full_text.index] = set(selected[~_are_among(selected, keys)].tolist())
        return Similarity(by_index), missing

    def _embed_missing(self, graph: Graph, selection: Selection, missing: dict[Index, set[int]]) -> None:
        total = self.embedded + sum(map(len, missing.values()))
        for full_text in graph.full_texts(selection):
            keys = list(missing[full_text.index])
            for start in range(0, len(keys), TEXTS_PER_BATCH):
                if time.monotonic() < self._deadline:
                    texts = full_text.texts(keys[start : start + TEXTS_PER_BATCH])
                    graph.close()
                    self._embed(full_text.index.store, texts, total)
                    graph.open()
        if self.embedded < total and time.monotonic() >= self._deadline:
            graph.store.report.notify(
                f"{counted(total - self.embedded, 'note')} can be found only by words so far. "
                "To index them all now, run: git hyphae know enable-meaning"
            )

    def _embed(self, store: Store, texts: dict[int, tuple[str, str]], total: int) -> None:
        rows: list[bytes] = []
        try:
            for key, (title, body) in texts.items():
                if time.monotonic() >= self._deadline:
                    break
                rows.append(as_rows(key, self.model.embed_note(title, body)))
                self.embedded += 1
                self._progress(self.embedded, total)
                if len(rows) == TEXTS_PER_WRITE:
                    self._save(store, rows)
        finally:  # also after Ctrl-C
            self._save(store, rows)

    def _save(self, store: Store, rows: list[bytes]) -> None:
        if rows and (error := self._file_of(store).append(b"".join(rows))):
            store.report.notify(f"The notes' vectors were not saved, and will be made again: {error}.")
        rows.clear()

    def _file_of(self, store: Store) -> VectorFile:
        return self._files.setdefault(store, VectorFile(store))


def _are_among(keys: Keys, others: Keys) -> NDArray[np.bool_]:
    """As `numpy.isin`, which takes several times as long and imports `numpy.ma`."""
    if not len(others):
        return np.zeros(len(keys), bool)
    ordered = np.sort(others)
    found: NDArray[np.bool_] = ordered[np.searchsorted(ordered, keys) % len(ordered)] == keys
    return found
