"""Merges two versions of a record, field by field. The result is the same whichever side merges."""

from __future__ import annotations

from typing import Any

from hyphae.errors import RecordError
from hyphae.records import Record
from hyphae.records.capsule import read_capsule, write_capsule
from hyphae.records.fields import FORMAT_VERSION, LABEL, SAVE, VERSION_KEY, as_text, is_newer, names_of
from hyphae.records.line_merge import ORIGINS, STEPS, merge_lines, origins_after_merge
from hyphae.records.names import name_key
from hyphae.records.node import read_node, write_node
from hyphae.records.reading.document import read_document
from hyphae.records.writer import write_document
from hyphae.text.times import parse_time

# These describe one save, so they come from the newer one wherever it has them.
_OF_THE_SAVE = names_of(source=SAVE)
# These hold one value. If both sides changed it, the newer wins.
_SINGLE = (
    *names_of(kind=LABEL),
    *("id", "kind", "name", "type", "path", "remote", "root_commit", "due", "status", "thread_count", VERSION_KEY),
)


def merge_file(path: str, base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    """The folder in `path` says what kind of record it is."""
    *_, folder, file_name = ["", *path.replace("\\", "/").split("/")]
    read, write = _KINDS.get(folder, (_read_other, _write_other))
    try:
        ancestor = read(base, file_name) if base else None
    except RecordError:
        ancestor = None
    return write(merge_records(ancestor, read(ours, file_name), read(theirs, file_name)))


def _read_other(data: bytes, file_name: str) -> Record:
    return read_document(data)


def _write_other(record: Record) -> bytes:
    return write_document({**record, VERSION_KEY: FORMAT_VERSION} if VERSION_KEY in record else record)


_KINDS = {
    "active": (read_capsule, write_capsule),
    "history": (read_capsule, write_capsule),
    "knowledge": (read_node, write_node),
}


def merge_records(base: Record | None, ours: Record, theirs: Record) -> Record:
    if is_newer(ours) or is_newer(theirs):
        raise RecordError("one side has a newer format; upgrade git-hyphae, then run `git hyphae resolve`")
    if names := _different_names(ours, theirs):
        raise RecordError(f"the two sides are different records, {names}; keep each in a file of its own")
    if not base or _different_names(base, ours) or _different_names(base, theirs):
        base = {}
    older, newer = sorted((ours, theirs), key=lambda side: (_time(side, "timestamp"), _canonical(side), repr(side)))
    merged = {}
    for key in newer | older:
        value = _merge_field(key, base, newer, older)
        if value is not None:
            merged[key] = value
    if STEPS in merged and (origins := origins_after_merge(base, newer, older, merged)):
        merged[ORIGINS] = origins
    return merged | _closing(newer, older)


def _different_names(one: Record, other: Record) -> str:
    key = "thread_name" if "thread_name" in one or "thread_name" in other else "id"
    names = sorted((as_text(one.get(key)), as_text(other.get(key))))
    return f"{names[0]!r} and {names[1]!r}" if all(names) and name_key(names[0]) != name_key(names[1]) else ""


def _time(record: Record, key: str) -> int:
    return parse_time(as_text(record.get(key)))


def _merge_field(key: str, base: Record, newer: Record, older: Record) -> Any:
    """None stands for a missing key, here and below."""
    was, new, old = base.get(key), newer.get(key), older.get(key)
    if key == "created_at" and 0 != _time(older, key) < _time(newer, key):
        return old
    if key in _OF_THE_SAVE or key == "created_at":
        return new or old or newer.get(key, old)
    if new == old or was in (new, old):
        return old if new == was else new
    if key in _SINGLE or key.endswith("_at") or key == "project" or key.startswith("project_"):
        if not isinstance(new, (list, dict)) and not isinstance(old, (list, dict)):
            return new or old
    elif key == "relevant_files" and all(isinstance(side or "", str) for side in (was, new, old)):
        return _merge_files(was or "", new or "", old or "")
    return _merge_values(was, new, old)


def _closing(newer: Record, older: Record) -> Record:
    """The latest closing stays on record, even if the other side reopened the thread."""
    closed = [side for side in (newer, older) if side.get("completed_at")]
    if not closed:
        return {}
    last = max(closed, key=lambda side: _time(side, "completed_at"))
    keys = ["completed_at", "completed_on"]
    if not (newer.get("completion_summary") and older.get("completion_summary")) and len(closed) == 1:
        keys.append("completion_summary")
    return {key: last[key] for key in keys if last.get(key)}


def _merge_values(was: Any, new: Any, old: Any) -> Any:
    if new == old or was in (new, old):
        return old if new == was else new
    given = [side for side in (new, old) if side is not None and side != ""]
    merged: Any
    if not given:
        return new
    if all(isinstance(side, dict) for side in given):
        merged = _merge_mappings(was if isinstance(was, dict) else {}, new or {}, old or {})
    elif all(isinstance(side, str) for side in given):
        merged = _merge_text(as_text(was), new or "", old or "")
    elif any(isinstance(side, (list, dict)) for side in given):
        merged = _merge_lists(_as_list(was), _as_list(new), _as_list(old))
    else:
        return given[0]  # numbers and flags, which only a caller's own records hold
    return merged if merged or (new is not None and old is not None) else None


def _merge_mappings(was: Record, new: Record, old: Record) -> Record:
    merged = {key: _merge_values(was.get(key), new.get(key), old.get(key)) for key in new | old}
    return {key: value for key, value in merged.items() if value is not None}


def _merge_text(was: str, new: str, old: str) -> str:
    lines = merge_lines(*(text.removesuffix("\n").split("\n") if text else [] for text in (was, new, old)))
    return "\n".join(lines) + ("\n" if lines and (new or old).endswith("\n") else "")


def _merge_lists(was: list[Any], new: list[Any], old: list[Any]) -> list[Any]:
    sides = [{_canonical(item): item for item in side} for side in (was, new, old)]
    items = sides[2] | sides[1]
    return [items[name] for name in merge_lines(*(list(side) for side in sides))]


def _merge_files(was: str, new: str, old: str) -> str:
    """Each item keeps the comma or line break that it had before it."""
    sides = [_file_items(text) for text in (was, new, old)]
    separators = {item: before for side in sides[:0:-1] for item, before in side.items() if before}
    usual = "\n" if "\n" in new.strip() or "\n" in old.strip() else ", "
    items = merge_lines(*(list(side) for side in sides))
    return "".join((separators.get(item, usual) if at else "") + item for at, item in enumerate(items))


def _file_items(text: str) -> dict[str, str]:
    items: dict[str, str] = {}
    for line in text.split("\n"):
        for at, item in enumerate(filter(None, map(str.strip, line.split(",")))):
            items.setdefault(item, ", " if at else "\n" if items else "")
    return items


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [line for line in value.split("\n") if line]
    return value if isinstance(value, list) else [] if value is None else [value]


def _canonical(value: Any) -> str:
    """The same text for equal values, whatever the order of their keys."""
    if isinstance(value, dict):
        return "{" + ",".join(sorted(f"{key!a}:{_canonical(item)}" for key, item in value.items())) + "}"
    return "[" + ",".join(map(_canonical, value)) + "]" if isinstance(value, list) else ascii(value)
