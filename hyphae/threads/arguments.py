"""The one check of a save's arguments, for the command line, the MCP tool and the Python API."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from hyphae.errors import UsageError
from hyphae.records import Record
from hyphae.records.fields import BOOKKEEPING, TEXT_FIELDS

# Arguments that add lines to a field, whatever the rest of the save does.
ADDITIONS = {"add_decisions": "decisions"}


class Edits:
    """What a save asks for: the new values of fields, and the lines to add to them."""

    def __init__(self, given: Mapping[str, Any], *, append: bool = False) -> None:
        """A text field takes text or a list of lines. None and an empty list are not given, and "" clears.

        `given` may also hold `clear`, a list of fields to empty. A field that hyphae does not know is kept as it is.
        """
        given = {key: value for key, value in given.items() if value is not None and key not in BOOKKEEPING}
        cleared = fields_to_clear(given.pop("clear", ()), TEXT_FIELDS)
        if append and cleared:
            raise UsageError("append and clear do not go together.", "Make two calls.")
        self.values: Record = dict(cleared)
        self.additions: dict[str, str] = {}
        for key, value in sorted(given.items(), key=lambda item: item[0] in ADDITIONS):
            if key not in (*TEXT_FIELDS, *ADDITIONS) and not isinstance(value, str):
                self.values[key] = _plain_data(key, value)
            elif value in ([], ()):
                continue
            elif append or key in ADDITIONS:
                field = ADDITIONS.get(key, key)
                self.additions[field] = "\n".join(filter(None, (self.additions.get(field), _as_text(key, value))))
            else:
                self.values[key] = _as_text(key, value)

    @property
    def task(self) -> str:
        return str(self.values.get("task") or self.additions.get("task", "")).strip()


def fields_to_clear(names: str | Sequence[str], fields: Sequence[str]) -> dict[str, str]:
    """An empty value for each of `names`, which must be among `fields`."""
    names = names if isinstance(names, list | tuple) else [str(names)]
    if unknown := [name for name in names if name not in fields]:
        raise UsageError(f"'{str(unknown[0])[:100]}' is no field to clear.", f"Choose from: {', '.join(fields)}.")
    return dict.fromkeys(names, "")


def as_text(argument: str, value: object) -> str:
    """Text, a number or a path as text, and a list of those as lines."""
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | int | float | os.PathLike) or item is None for item in items):
        raise UsageError(f"{argument} must be text, or a list of lines.", "Nothing was saved. Try again with that.")
    return "\n".join(str(item) for item in items if item not in (None, "")).replace("\r\n", "\n")


def _as_text(field: str, value: object) -> str:
    # No path looks like a JSON list. In prose, one may be meant as it stands.
    if field == "relevant_files" and isinstance(value, str) and value.lstrip().startswith("["):
        value = written_out_list(value) or value
    return as_text(field, value)


def written_out_list(text: str) -> list[str] | None:
    """The items of a list of texts, written as JSON or with Python's single quotes; None for any other text."""
    import json
    import re

    if re.fullmatch(r"\s*\['[^'\\]*'(?:,\s*'[^'\\]*')*\]\s*", text):
        return text.split("'")[1::2]
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return items if isinstance(items, list) and all(isinstance(item, str) for item in items) else None


def _plain_data(key: str, value: object) -> object:
    if isinstance(value, list | tuple):
        return [_plain_data(key, item) for item in value]
    if isinstance(value, dict):
        return {str(name): _plain_data(key, item) for name, item in value.items()}
    return as_text(key, value)
