"""A three-way merge of lines that never conflicts and takes linear time.

Each line gets an identity: its place in the base, wherever it has moved, or its text if it is new. Sets of identities
decide what stays, and neighbours decide where.
"""

from __future__ import annotations

import zlib

from hyphae.records import Record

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
