"""Which machine wrote which of a thread's next steps, after a merge has joined two machines' lists.

Two plans that were joined may contradict each other, so the brief says whose line is whose. The capsule keeps that in
`next_steps_by`: a checksum and a machine for each line, which merges line by line like any other text.
"""

from __future__ import annotations

import zlib

from hyphae.records import Record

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
