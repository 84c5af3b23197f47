"""A store's vectors, keyed by the text that they were made of.

The file is only ever appended to, in rows of one size. So an interrupted run loses nothing, and a row that is torn or
damaged is passed over and made again.
"""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyphae.search.meaning.model import DIMENSIONS, Vector
from hyphae.store.store import Store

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
