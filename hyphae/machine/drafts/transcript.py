"""Read the new lines of a transcript, a file of JSON rows that its host may be writing to at this moment."""

from __future__ import annotations

import json
import os
import stat
import zlib
from collections.abc import Iterator
from typing import Any

from hyphae.errors import RecordError

# A longer line is skipped. Parsed, it could take eight times its size in memory.
LONGEST_LINE = 6 * 1024 * 1024
_CHECKED_BYTES = 512
_MOST_TRIES_IN_A_LINE = 30


class Transcript:
    """A context manager. Give the next read this one's `offset` and `checksum()`, and it goes on from there."""

    def __init__(self, path: str, offset: int = 0, checksum: int = 0) -> None:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a named pipe must not hold up the host
        except OSError as error:
            raise RecordError((error.strerror or "it cannot be opened").lower()) from None
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            os.close(descriptor)
            raise RecordError("it is not a regular file")
        self._file = open(descriptor, "rb", buffering=1 << 17)  # noqa: SIM115 (closed by __exit__)
        self.size, self.written_at = status.st_size, status.st_mtime_ns // 1000
        self.offset = offset
        self.was_rewritten = offset > 0 and (offset > self.size or self.checksum() != checksum)
        if self.was_rewritten:
            self.offset = 0
        self.lines_read = 0

    def __enter__(self) -> Transcript:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def checksum(self) -> int:
        """Of the first bytes and of the last that were read, by which the next read knows the file for the same."""
        length, descriptor = min(self.offset, _CHECKED_BYTES), self._file.fileno()
        return zlib.crc32(os.pread(descriptor, length, 0) + os.pread(descriptor, length, self.offset - length))

    def rows(self, marks: tuple[bytes, ...]) -> Iterator[dict[str, Any]]:
        """The new rows that hold one of `marks`. A last line that is not whole yet is left for the next read."""
        self._file.seek(self.offset)
        while self.offset < self.size and (line := self._file.readline(LONGEST_LINE)):
            row = None
            if len(line) == LONGEST_LINE:
                while not line.endswith(b"\n") and (line := self._file.readline(1 << 20)):
                    pass
            elif not line.endswith(b"\n"):
                if (row := _parse(line)) is None:
                    return
            elif any(mark in line for mark in marks):
                row = _parse(line) or _row_after_torn_one(line)
            self.offset = self._file.tell()
            self.lines_read += len(line) > 2
            if row is not None:
                yield row


def _parse(line: bytes) -> dict[str, Any] | None:
    text = line.decode("utf-8-sig", "replace")
    try:
        row = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _row_after_torn_one(line: bytes) -> dict[str, Any] | None:
    """A host that was killed in the middle of a row writes its next one on the same line."""
    start = 0
    for _ in range(_MOST_TRIES_IN_A_LINE):
        if (start := line.find(b'{"', start + 1)) < 0:
            break
        if row := _parse(line[start:]):
            return row
    return None
