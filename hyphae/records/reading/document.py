"""A record's bytes to a mapping in which every scalar is text."""

from __future__ import annotations

import json
from typing import Any

from hyphae.errors import ConflictMarkersError, RecordError
from hyphae.records import Record
from hyphae.records.conflicts import first_marker_line
from hyphae.records.fields import from_pairs
from hyphae.records.reading.as_written import read_as_written
from hyphae.records.writer import MAX_DEPTH, check_shape, check_size
from hyphae.text.decoding import decode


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
    from hyphae.records.reading.yaml_reader import read_yaml  # PyYAML is slow to load

    return read_yaml(text)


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
