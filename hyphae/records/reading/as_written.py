"""Read a file that is exactly as hyphae's writer left it, which spares saves and hooks the import of PyYAML.

This is no YAML parser. It makes a guess, and keeps it only if writing the guess gives the same bytes. Any other file
goes to the full reader.
"""

from __future__ import annotations

from typing import Any

from hyphae.errors import RecordError
from hyphae.records import COMMENTS, Record
from hyphae.records.writer import MAX_DEPTH, write_document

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
