"""Read a record in JSON. That is nearly YAML, but PyYAML trips on its tabs and reads its null as a word."""

from __future__ import annotations

import json
from typing import Any

from hyphae.records import Record
from hyphae.records.fields import from_pairs
from hyphae.records.limits import MAX_DEPTH, check_shape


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
