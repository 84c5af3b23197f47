"""Read the new lines of a transcript, a file of JSON rows that its host may be writing to at this moment."""

import json
import os
import re
import stat
import zlib
from collections.abc import Iterator
from typing import Any, Self

from hyphae.errors import RecordError

Row = dict[str, Any]

# A longer line is skipped. Parsed, it could take eight times its size in memory.
LONGEST_LINE = 6 * 1024 * 1024
_BLOCK = 1 << 17
_CHECKED_BYTES = 512
_MOST_TRIES_IN_A_LINE = 30
# A search that finds nothing reads the whole file, so a damaged one gets only a few.
_MOST_VAIN_SEARCHES = 5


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
        self._file = open(descriptor, "rb", buffering=_BLOCK)  # noqa: SIM115 (closed by __exit__)
        self._vain_searches = 0
        self.size = status.st_size
        self.offset = offset
        self.was_rewritten = offset > 0 and (offset > self.size or self.checksum() != checksum)
        if self.was_rewritten:
            self.offset = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def checksum(self) -> int:
        """Of the first bytes and of the last that were read, by which the next read knows the file for the same."""
        length = min(self.offset, _CHECKED_BYTES)
        return zlib.crc32(self._bytes_at(0, length) + self._bytes_at(self.offset - length, length))

    def rows(self, marks: tuple[bytes, ...]) -> Iterator[Row]:
        """The new rows that hold one of `marks`. A last line that is not whole yet is left for the next read."""
        self._file.seek(self.offset)
        while self.offset < self.size and (line := self._file.readline(LONGEST_LINE)):
            row = None
            if len(line) == LONGEST_LINE:
                while not line.endswith(b"\n") and (line := self._file.readline(_BLOCK)):
                    pass
            elif not line.endswith(b"\n"):
                if (row := _parse(line)) is None:
                    return
            elif any(mark in line for mark in marks):
                row = _parse(line) or _row_after_torn_one(line)
            self.offset = self._file.tell()
            if row is not None:
                yield row

    def end_of_row(self, key: str, value: str) -> int:
        """Where the nearest earlier row ends in which `key` has this value; 0 if there is none."""
        pattern = re.compile(rb'"%b": ?%b' % (key.encode(), re.escape(json.dumps(value[:200]).encode())))
        overlap = len(pattern.pattern)
        for end in range(self.offset, 0, -_BLOCK) if self._vain_searches < _MOST_VAIN_SEARCHES else ():
            start = max(0, end - _BLOCK - overlap)
            if found := list(pattern.finditer(self._bytes_at(start, end - start))):
                return self._end_of_line(start + found[-1].end())
        self._vain_searches += 1
        return 0

    def _end_of_line(self, offset: int) -> int:
        while (block := self._bytes_at(offset, _BLOCK)) and b"\n" not in block:
            offset += len(block)
        return offset + block.find(b"\n") + 1

    def _bytes_at(self, offset: int, length: int) -> bytes:
        return os.pread(self._file.fileno(), length, offset)


def first_row(path: str) -> Row:
    """Empty if there is none."""
    try:
        with Transcript(path) as transcript:
            return next(transcript.rows((b"{",)), {})
    except (RecordError, OSError):
        return {}


def _parse(line: bytes) -> Row | None:
    try:
        row = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _row_after_torn_one(line: bytes) -> Row | None:
    """A host that was killed in the middle of a row writes its next one on the same line."""
    start = 0
    for _ in range(_MOST_TRIES_IN_A_LINE):
        if (start := line.find(b'{"', start + 1)) < 0:
            break
        if row := _parse(line[start:]):
            return row
    return None
