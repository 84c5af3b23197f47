"""What a save asks for, checked once for the command line, the tool and the API, and how it changes a capsule."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hyphae.errors import UsageError
from hyphae.records import Record
from hyphae.records.fields import BOOKKEEPING, TEXT_FIELDS
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import CUT, dropped_by_field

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


# How much text before a cut mark shows that it came from the saved field.
ANCHOR = 40


def apply_edits(store: Store, capsule: Record, edits: Edits, *, mend_cuts: bool = False) -> dict[str, str]:
    """Change the capsule in place. Returns, for each field that has lost some, the lines that it lost.

    With `mend_cuts`, text that ends where a reply was cut to its budget gets the saved rest back.
    """
    before = {field: capsule.get(field, "") for field in TEXT_FIELDS}
    for field, value in edits.values.items():
        if isinstance(value, str):
            value = _portable(store, field, value)
            value = _with_rest(before.get(field, ""), value) if mend_cuts else value
        if value == "" and field not in TEXT_FIELDS:
            capsule.pop(field, None)
        else:
            capsule[field] = value
    for field, lines in edits.additions.items():
        old, lines = capsule.get(field), _portable(store, field, lines)
        if not (old and isinstance(old, str)):
            capsule[field] = lines or old or ""
        elif lines and (field, lines) != ("task", old):  # a client may send the task with every call
            capsule[field] = old.removesuffix("\n") + "\n" + lines
    return dropped_by_field(before, capsule, [field for field in before if field in edits.values])


def _with_rest(old: str, new: str) -> str:
    """An agent that got a field cut to its budget may send that back with a line more. The rest must not go."""
    before, cut, after = new.rpartition(CUT)
    while cut:
        anchor = before[-ANCHOR:]
        end = len(before) if old.startswith(before) else old.find(anchor) + ANCHOR if anchor in old else 0
        if len(anchor) == ANCHOR and end and old[end : end + 1] not in ("", CUT):
            return before + _less_its_end(old[end:].rstrip("\n"), after) + after
        before, cut, between = before.rpartition(CUT)
        after = between + CUT + after
    return new


def _less_its_end(rest: str, after: str) -> str:
    """A cut in the middle has left the end of `rest` standing, at the start of `after`."""
    start = rest.find(after[:ANCHOR]) if len(after) >= ANCHOR else -1
    while start >= 0 and not after.startswith(rest[start:]):
        start = rest.find(after[:ANCHOR], start + 1)
    return rest[:start] if start >= 0 else rest


def _portable(store: Store, field: str, text: str) -> str:
    """Text whose paths mean the same on another machine."""
    return home_as_tilde(_from_top(store, text) if field == "relevant_files" else text)


def _from_top(store: Store, files: str) -> str:
    """Paths as seen from the top of the project."""
    if not store.here:
        return files
    root = store.here.root
    if root in files:  # only where a path begins: a repo at /app may hold src/app/
        files = re.sub(rf"(^|[\s,;`'\"(\[]){re.escape(root)}/", r"\1", files)
    if (folder := os.path.relpath(os.path.realpath(store.cwd), root)) == ".":
        return files

    def placed(item: str) -> str:
        path = os.path.normpath(f"{folder}/{item.strip()}")
        is_local = item.strip().isprintable() and item.strip() and not path.startswith("..")
        moves = is_local and os.path.lexists(f"{root}/{path}") and not os.path.lexists(f"{root}/{item.strip()}")
        return item.replace(item.strip(), path) if moves else item

    return "\n".join(",".join(map(placed, line.split(","))) for line in files.split("\n"))
