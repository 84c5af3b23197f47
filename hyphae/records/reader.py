"""A record's bytes to a mapping in which every scalar is text."""

import json
from typing import Any

from hyphae.errors import ConflictMarkersError, RecordError
from hyphae.records import COMMENTS, Record
from hyphae.records.fields import from_pairs
from hyphae.records.writer import MAX_DEPTH, check_shape, check_size, write_document
from hyphae.text.decoding import decode
from hyphae.text.times import parse_time


def read_document(data: bytes) -> Record:
    """Read a record's file, be it YAML or JSON. Raises RecordError with the line and the remedy."""
    check_size(len(data))
    if (record := read_as_written(data)) is not None:
        return record
    text = decode(data)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise RecordError("the file holds zero bytes, so it is binary or damaged; restore it or save it as text", line)
    if line := first_marker_line(text):
        raise ConflictMarkersError("the file has git's conflict markers; run `git hyphae resolve`", line)
    if text.lstrip().startswith("{") and (record := read_json(text)) is not None:
        return record
    from hyphae.records.yaml_reader import read_yaml  # PyYAML is slow to load

    return read_yaml(text)


def time_of(data: bytes) -> int:
    return parse_time(str(read_document(data).get("timestamp", "")))


# Read a record in JSON. That is nearly YAML, but PyYAML trips on its tabs and reads its null as a word.


def read_json(text: str) -> Record | None:
    """The record; None if the text is not JSON, since it may still be YAML in flow style."""
    count = 0

    def convert(value: Any, depth: int) -> Any:
        nonlocal count
        count += 1 + (len(value) if isinstance(value, tuple) else 0)
        check_shape(depth if isinstance(value, (tuple, list)) else 0, count)
        if isinstance(value, tuple):
            return from_pairs([(key, convert(item, depth + 1)) for key, item in value])
        if isinstance(value, list):
            return [convert(item, depth + 1) for item in value]
        return value if isinstance(value, str) else "" if value is None else str(value).lower()

    parsed = None
    try:
        parsed = json.loads(
            text, object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str, strict=False
        )
    except ValueError:
        return None
    except RecursionError:
        check_shape(MAX_DEPTH + 1, 0)
    record: Record = convert(parsed, 1)
    return record


# Read a file that is exactly as hyphae's writer left it, which spares saves and hooks the import of PyYAML.
#
# This is no YAML parser. It makes a guess, and keeps it only if writing the guess gives the same bytes. Any other file
# goes to the full reader.


_INDENT = "  "
_FLAGS = {"true": True, "false": False}


def read_as_written(data: bytes) -> Record | None:
    """The record, with every scalar as text; None when the full reader is needed."""
    try:
        record = _mapping(data.decode().split("\n")[:-1], 1)
        if record and COMMENTS not in record and write_document(record) == data:
            return {key: _as_text(value) for key, value in record.items()}
    except (ValueError, RecordError):
        pass
    return None


def _mapping(lines: list[str], depth: int) -> Record:
    mapping = {}
    for head, below in _entries(lines):
        key, _, rest = head.partition(":")
        mapping[key] = _value(rest[1:], below, depth)
    return mapping


def _entries(lines: list[str]) -> list[tuple[str, list[str]]]:
    """Each line that is not indented, with the lines below it, less one level of indentation."""
    entries: list[tuple[str, list[str]]] = []
    for line in lines:
        if entries and (not line or line.startswith(_INDENT)):
            entries[-1][1].append(line[len(_INDENT) :])
        else:
            entries.append((line, []))
    return entries


def _value(rest: str, below: list[str], depth: int) -> Any:
    """The value that begins with `rest` after a key or a dash, and goes on in the lines `below`."""
    if depth > MAX_DEPTH:
        raise ValueError("too deep")
    if rest.startswith("|"):
        return "\n".join(below) + ("" if rest.endswith("-") else "\n")
    if rest:
        return _scalar(rest)
    if below and below[0].startswith("- "):
        return [_item(head[2:], lines, depth + 1) for head, lines in _entries(below)]
    return _mapping(below, depth + 1)


def _item(rest: str, below: list[str], depth: int) -> Any:
    """A list's item. The first line of a mapping or an inner list stands beside the dash."""
    is_collection = not rest.startswith("'") and (rest.startswith("- ") or rest.endswith(":") or ": " in rest)
    return _value("", [rest, *below], depth) if is_collection else _value(rest, below, depth)


def _scalar(text: str) -> Any:
    """Counts and flags keep their type for now, since the writer would quote them as text."""
    if text.startswith("'"):
        return text[1:-1].replace("''", "'")
    if text in ("[]", "{}"):
        return [] if text == "[]" else {}
    return int(text) if text.isascii() and text.isdigit() else _FLAGS.get(text, text)


def _as_text(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    return [_as_text(item) for item in value] if isinstance(value, list) else str(value).lower()


# Git's conflict markers. They count only at the start of a line, where a record's own text never is.


_SHORTEST_MARKER = 7


def first_marker_line(text: str) -> int:
    """The number of the first line with a conflict marker; 0 if none has one. A row of = alone does not count."""
    text = "\n" + text
    places = [at for sign in "<>" if (at := text.find("\n" + sign * _SHORTEST_MARKER)) >= 0]
    return text.count("\n", 0, min(places)) + 1 if places else 0


def split_conflict(data: bytes) -> tuple[bytes | None, bytes, bytes] | None:
    """Split a conflicted file into base, ours and theirs; None without markers.

    The base is None unless every conflict shows its own. A conflict inside another stays in its side, for the caller to
    split in turn.
    """
    text = decode(data)
    if not first_marker_line(text):
        return None
    sides: dict[str, list[str]] = {"|": [], "<": [], "=": []}
    section, size, nested, opened_at = "", 0, 0, 0
    conflicts = bases = 0
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        sign, length = _marker(line)
        if not section and sign == "<":
            section, size, opened_at = sign, length, number
            conflicts += 1
        elif not section:
            if sign:
                raise RecordError("a conflict marker has no <<<<<<< before it; edit the file by hand", number)
            for side in sides.values():
                side.append(line)
        elif length != size or nested or sign == "<":
            if length == size:
                nested += (sign == "<") - (sign == ">")
            sides[section].append(line)
        elif section + sign in ("<|", "<=", "|=", "=>"):
            bases += sign == "|"
            section = "" if sign == ">" else sign
        else:
            raise RecordError("the conflict markers are out of order; edit the file by hand", number)
    if section or not conflicts:
        raise RecordError("a conflict's markers are incomplete; edit the file by hand", opened_at)
    base, ours, theirs = ("".join(f"{line}\n" for line in side).encode() for side in sides.values())
    return base if bases == conflicts else None, ours, theirs


def _marker(line: str) -> tuple[str, int]:
    if line.startswith(("<", "|", "=", ">")):
        label = line.lstrip(line[0])
        if len(line) - len(label) >= _SHORTEST_MARKER and label[:1] in ("", " "):
            return line[0], len(line) - len(label)
    return "", 0
