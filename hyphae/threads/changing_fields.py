"""Change a capsule's fields as a save asks, and tell which words that drops."""

from __future__ import annotations

import os
import re

from hyphae.records import Record
from hyphae.records.fields import TEXT_FIELDS
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import CUT, dropped_by_field
from hyphae.threads.arguments import Edits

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
