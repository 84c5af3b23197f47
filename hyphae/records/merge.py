"""Merges two versions of a record, field by field. The result is the same whichever side merges."""

import zlib
from typing import Any

from hyphae.errors import RecordError
from hyphae.records import Record
from hyphae.records.capsule import read_capsule, write_capsule
from hyphae.records.fields import FORMAT_VERSION, LABEL, SAVE, VERSION_KEY, as_text, is_newer, names_of
from hyphae.records.names import name_key
from hyphae.records.node import read_node, write_node
from hyphae.records.reader import read_document
from hyphae.records.writer import write_document
from hyphae.text.times import parse_time

MERGED_FROM = "merged_from"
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
    if "thread_name" in merged and _place(older) not in ("", _place(base), _place(merged)):
        # Its branch may be unpushed, and the lines that were saved there must not get the other side's readers.
        places = [*merged.get(MERGED_FROM, "").split(), f"{older.get('branch', '')}:{older.get('commit', '')}"]
        merged[MERGED_FROM] = "\n".join(dict.fromkeys(places))
    return merged | _closing(newer, older)


def _place(capsule: Record) -> str:
    return str(capsule.get("branch") or capsule.get("commit", ""))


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
    if key == "branch" and newer.get("commit"):  # with none, it was saved on a detached HEAD
        return new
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


# A three-way merge of lines that never conflicts and takes linear time.
#
# Each line gets an identity: its place in the base, wherever it has moved, or its text if it is new. Sets of identities
# decide what stays, and neighbours decide where.


Identity = int | tuple[str, str, int]
Side = dict[Identity, str]


def merge_lines(base: list[str], newer: list[str], older: list[str]) -> list[str]:
    """Both sides' additions, less what either removed. Where they compete for a place, the newer goes first."""
    new, old = _identify(base, newer), _identify(base, older)
    skeleton = _skeleton(len(base), new, old)
    new_runs, old_runs = _own_runs(skeleton, new), _own_runs(skeleton, old)
    for slot in [slot for slot in old_runs if _lacks(old, skeleton, slot)]:
        # A rewrite waits for the end of what it replaces, so that a newer rewrite of any part precedes it.
        end = slot
        while _lacks(old, skeleton, end):
            end += 1
        old_runs[end] = old_runs.pop(slot)
    shared = {new[line] for line in new if line in old}
    # Each side may seem to have removed a different copy of a repeated line that both still have.
    rescued = {text for text in set(newer).intersection(older) - shared if text.strip()}
    rescued -= {text for runs in (new_runs, old_runs) for run in runs.values() for text in run}
    merged: list[str] = []
    for slot in range(len(skeleton) + 1):
        first, second = new_runs.get(slot, []), old_runs.get(slot, [])
        side_by_side = _lacks(old, skeleton, slot - 1) or _lacks(new, skeleton, slot)
        merged += second + first if side_by_side else first + second
        if slot < len(skeleton) and (line := skeleton[slot]) in new and (line in old or new[line] in rescued):
            merged.append(new[line])
            rescued.discard(new[line])
    return merged


def _lacks(side: Side, skeleton: list[Identity], slot: int) -> bool:
    return 0 <= slot < len(skeleton) and skeleton[slot] not in side


def _identify(base: list[str], lines: list[str]) -> Side:
    places = _places_in_base(base, lines)
    side: Side = {}
    seen: dict[tuple[str, str], int] = {}
    for at, text in enumerate(lines):
        if at in places:
            side[places[at]] = text
            continue
        # A new blank line belongs to the paragraph that it opens, or each side's would count as the same one.
        name = (text, "" if text.strip() else "".join(lines[at + 1 : at + 2]))
        seen[name] = seen.get(name, 0) + 1
        side[(*name, seen[name])] = text
    return side


def _places_in_base(base: list[str], lines: list[str]) -> dict[int, int]:
    """Matches by text and both neighbours first, so that a repeated line finds its own copy."""
    places: dict[int, int] = {}
    base_padded, lines_padded = [None, *base, None], [None, *lines, None]
    for start, end in ((0, 3), (0, 2), (1, 3), (1, 2)):
        taken = set(places.values())
        free: dict[tuple[str | None, ...], list[int]] = {}
        for at in reversed(range(len(base))):
            if at not in taken:
                free.setdefault(tuple(base_padded[at + start : at + end]), []).append(at)
        for at in range(len(lines)):
            if at not in places and (copies := free.get(tuple(lines_padded[at + start : at + end]))):
                places[at] = copies.pop()
    return places


def _skeleton(base_length: int, new: Side, old: Side) -> list[Identity]:
    """The base's lines, removed ones too, and those that both added, in the order of the side that moved some."""
    kept = [line for line in new if isinstance(line, int) and line in old]
    old_order = [line for line in old if isinstance(line, int) and line in new]
    lead, other = (old, new) if kept == sorted(kept) and old_order != kept else (new, old)
    skeleton: list[Identity] = []

    def add_removed_from(place: int) -> None:
        while place < base_length and place not in lead:
            skeleton.append(place)
            place += 1

    add_removed_from(0)
    for line in lead:
        if isinstance(line, int):
            skeleton.append(line)
            add_removed_from(line + 1)
        elif line in other:
            skeleton.append(line)
    return skeleton


def _own_runs(skeleton: list[Identity], side: Side) -> dict[int, list[str]]:
    """The lines that only this side added, by the slot of the skeleton that they go before."""
    slot_after = {line: at + 1 for at, line in enumerate(skeleton)}
    runs: dict[int, list[str]] = {}
    slot = 0
    for line, text in side.items():
        if line in slot_after:
            slot = slot_after[line]
        else:
            runs.setdefault(slot, []).append(text)
    return runs


# Which machine wrote which of a thread's next steps, after a merge has joined two machines' lists.
#
# Two plans that were joined may contradict each other, so the brief says whose line is whose. The capsule keeps that in
# `next_steps_by`: a checksum and a machine for each line, which merges line by line like any other text.


STEPS, ORIGINS = "next_steps", "next_steps_by"


def origins_after_merge(base: Record, one: Record, other: Record, merged: Record) -> str:
    """The value of `next_steps_by` for a merged capsule."""
    origins = _read(merged)
    old, ones, others = (set(_steps(capsule)) for capsule in (base, one, other))
    only_one, only_other = ones - others - old, others - ones - old
    writers = [" ".join(str(side.get("machine", "")).split()) for side in (one, other)]
    if one.get("author") != other.get("author"):
        writers = [" ".join(f"{side.get('author', '')} on {side.get('machine', '')}".split()) for side in (one, other)]
    if only_one and only_other and all(writers) and writers[0] != writers[1]:
        for lines, writer in zip((only_one, only_other), writers, strict=True):
            origins = dict.fromkeys(map(_checksum, lines), writer) | origins
    return _write(origins, merged)


def origins_after_save(capsule: Record) -> str:
    """The value of `next_steps_by` once the user has edited the steps."""
    return _write(_read(capsule), capsule)


def with_origins(capsule: Record) -> str:
    """The next steps, with the machine after each merged line; empty when none was merged."""
    origins = _read(capsule)
    if not _write(origins, capsule):
        return ""
    lines = capsule[STEPS].split("\n")
    return "\n".join(f"{line} [{origins[mark]}]" if (mark := _checksum(line)) in origins else line for line in lines)


def _read(capsule: Record) -> dict[str, str]:
    entries = (line.partition(" ") for line in str(capsule.get(ORIGINS, "")).split("\n"))
    return {mark: writer[:100] for mark, _, writer in entries if writer}


def _write(origins: dict[str, str], capsule: Record) -> str:
    """Only the lines that are still there count. With one writer left, there is nothing to tell apart."""
    kept = {mark: origins[mark] for mark in map(_checksum, _steps(capsule)) if mark in origins} if origins else {}
    return "\n".join(f"{mark} {writer}" for mark, writer in kept.items()) if len(set(kept.values())) > 1 else ""


def _steps(capsule: Record) -> list[str]:
    return [line.strip() for line in str(capsule.get(STEPS, "")).split("\n") if line.strip()]


def _checksum(line: str) -> str:
    return f"{zlib.crc32(line.strip().encode('utf-8', 'replace')):08x}"
