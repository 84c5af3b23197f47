"""What every host's reader builds on: a transcript's new rows, and the events that it yields."""

import hashlib
import json
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

from hyphae.conversation.marks import is_own, split_continuation
from hyphae.conversation.model import Kind
from hyphae.errors import RecordError

# Read the new lines of a transcript, a file of JSON rows that its host may be writing to at this moment.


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


# What every host's reader is, and the events that it yields.


INTERRUPTED = "The user interrupted this turn."
_FINISHED = ("completed", "cancelled", "deleted")
_MOST_REMEMBERED = 50
_HERE_DOCUMENT = r"""(?ms)<<-?[ \t]*['"\\]?([A-Za-z_]\w*+)['"]?([^\n]*+)\n.*?(?:^\t*\1$|\Z)"""


class Happening(StrEnum):
    """The events that are no step of a turn."""

    PROMPT = "prompt"
    ALL_SAID = "all_said"  # the turn's replies joined, some of which may be known already
    REWIND = "rewind"  # to the offset `number` of the transcript
    ROLLBACK = "rollback"  # of the last `number` turns
    CONTINUATION = "continuation"  # hyphae wrote all rows so far, from the conversation with the id `text`


class Event(NamedTuple):
    """Not redacted yet."""

    kind: Kind | Happening
    text: str = ""
    output: str = ""
    failed: bool = False
    number: int = 0  # for a command, its exit code
    folder: str = ""  # where a command ran, if the host says


class Reader:
    """Turns one host's transcript rows and hook input into events.

    No host promises its format. So a reader ignores what it does not know, and may raise on a row of a strange shape,
    which costs only that row.
    """

    # A transcript line with none of these is not even parsed. A host without a transcript has none.
    MARKS: tuple[bytes, ...] = ()

    def __init__(self, memory: Row, *, of_subagent: bool = False) -> None:
        """`memory` lasts from one read of a session to the next. It is redacted before it is stored.

        Three of its keys mean the same for all hosts: `folder` and `branch` say where the session was at the latest
        row, and `headless` that a script runs it.
        """
        self.memory, self.of_subagent = memory, of_subagent
        self.end_of_row: Callable[[str, str], int] = lambda key, value: 0  # the transcript's, while one is open

    def find_transcript(self, named: str) -> str:
        """The file that a hook means by this path."""
        return named

    def subagent_files(self, transcript: str, session_id: str) -> Iterable[Path]:
        return ()

    def is_subagents(self, transcript: str) -> bool:
        """Some hosts run the hooks for a subagent too, under its caller's session id."""
        return False

    def read_row(self, row: Row) -> Iterator[Event]:
        return iter(())

    def read_hook(self, given: Row) -> Iterator[Event]:
        """What a hook's input adds to the latest turn. The last reply may not be in the transcript yet."""
        yield from said(given.get("last_assistant_message"))

    def remember(self, name: str, key: str, value: object = True) -> None:
        """Such as a tool's call, until its result comes. Only the latest under each `name` are kept."""
        known = {**self.memory.get(name, {}), digest(key): value}
        self.memory[name] = dict(list(known.items())[-_MOST_REMEMBERED:])

    def take(self, name: str, key: str) -> Row:
        """What was remembered, which is forgotten now; empty if nothing was."""
        value: Row = self.memory.get(name, {}).pop(digest(key), {})
        return value


def prompt(text: object) -> Iterator[Event]:
    """Text of hyphae's own starts no turn: what the agent does about it belongs to the turn before."""
    if (typed := as_text(text).strip()) and not is_own(typed):
        yield Event(Happening.PROMPT, typed)


def said(text: object) -> Iterator[Event]:
    words, continued = split_continuation(as_text(text))
    yield from step(Kind.SAID, words)
    if continued:
        yield Event(Happening.CONTINUATION, continued)


def step(kind: Kind, text: object) -> Iterator[Event]:
    if as_text(text).strip():
        yield Event(kind, as_text(text).strip())


def edit(path: object) -> Iterator[Event]:
    return step(Kind.EDIT, path)


def command(
    line: object, *, output: object = "", exit_code: int = 0, failed: bool = False, folder: object = ""
) -> Iterator[Event]:
    if text := without_here_document(as_text(line)):
        yield Event(Kind.COMMAND, text, as_text(output), failed or exit_code != 0, exit_code, as_text(folder))


def todo_list(items: Iterable[Row], text_key: str) -> Iterator[Event]:
    open_items = [as_text(item.get(text_key)) for item in items if item.get("status") not in _FINISHED]
    yield Event(Kind.TODOS, "\n".join(" ".join(item.split()) for item in open_items if item.strip()))


def answers(pairs: Iterable[tuple[object, object]]) -> Iterator[Event]:
    """From each question with its answer."""
    for question, answer in pairs:
        chosen = ", ".join(map(as_text, answer)) if isinstance(answer, list) else as_text(answer)
        yield from step(Kind.ANSWER, f'To "{as_text(question)}": {chosen}')


def refusal(what: str, reason: str = "") -> Iterator[Event]:
    yield Event(Kind.REFUSAL, f"Refused {what}" + (f": {reason.strip()}" if reason.strip() else "."))


def without_here_document(line: str) -> str:
    """A here-document is a file's contents."""
    return (re.sub(_HERE_DOCUMENT, r"<<…\2", line) if "<<" in line else line).strip()


def without_tags(text: str, *tags: str) -> str:
    """`text` without the blocks that the host wrapped in these tags. One that is never closed runs to the end."""
    for tag in tags:
        if f"<{tag}" in text:
            text = re.sub(rf"(?s)<{tag}\b.*?(?:</{tag}>|\Z)", "", text)
    return text.strip()


def inside_tag(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def digest(text: str) -> str:
    """Enough to know a text again. A whole id would look like a secret."""
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:10]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def texts_of(content: object) -> list[str]:
    """The texts of a message, whose content is either one string or a list of parts."""
    if isinstance(content, list):
        return [as_text(part.get("text")) for part in content if isinstance(part, dict) and not part.get("thought")]
    return [as_text(content)]


def text_of(content: object) -> str:
    return "\n".join(filter(None, texts_of(content)))
