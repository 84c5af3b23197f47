"""The lines that a change takes out of a record's fields, so that a reply can name them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from hyphae.text.budget import cut_end
from hyphae.text.lines import first_lines, one_line

# How much of a field's dropped text a reply repeats, and how many lines are looked for inside longer ones.
MOST_REPEATED, MOST_SOUGHT = 2000, 200
MOST_SHOWN = 3


def dropped_by_field(before: Mapping[str, Any], after: Mapping[str, Any], fields: Iterable[str]) -> dict[str, str]:
    """For each of `fields` that has lost some, the lines that it lost."""
    dropped = {field: _dropped(field, before.get(field, ""), after.get(field, "")) for field in fields}
    return {field: text for field, text in dropped.items() if text}


def replaced_lines(replaced: Mapping[str, str], undo: str = "") -> list[str]:
    """What a command prints of `dropped_by_field`."""
    lines = []
    for field, dropped in replaced.items():
        shown = [f"- {one_line(line, 100)}" for line in dropped.split("\n")]
        lines += [f"Replaced in {field}:", *first_lines(shown, MOST_SHOWN, indent="  ")]
    return [*lines, f"To go back: {undo}"] if undo else lines


def _dropped(field: str, old: str, new: str) -> str:
    old_items, new_items = (
        [item.strip() for item in (text.replace(",", "\n") if field == "relevant_files" else text).split("\n")]
        for text in (old, new)
    )
    kept = {"", *new_items}
    missing = [item for item in old_items if item not in kept]
    # A line that was only made longer is still there.
    lost = [item for at, item in enumerate(missing) if at >= MOST_SOUGHT or not _holds_words(new, item)]
    return cut_end("\n".join(lost), MOST_REPEATED)


def _holds_words(text: str, words: str) -> bool:
    before, found, after = text.partition(words)
    return bool(found) and not (before[-1:].isalnum() or after[:1].isalnum())
