"""Three-way merges of store files: on the state ref, in a home repo, and when git has stopped at a conflict."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from hyphae.errors import RecordError
from hyphae.records import Record
from hyphae.records.capsule import read_capsule, write_capsule
from hyphae.records.fields import TEXT_FIELDS
from hyphae.records.line_merge import ORIGINS
from hyphae.records.merge import merge_file
from hyphae.records.names import name_key
from hyphae.store.layout import ACTIVE, KEEP, POLICY, is_content
from hyphae.text.lines import command, one_line
from hyphae.text.times import parse_time


def merge_store_file(
    path: str,
    base: bytes | None,
    ours: bytes | None,
    theirs: bytes | None,
    closings: Callable[[], Mapping[str, bytes | None]],
    *,
    editors: Collection[str] | None = None,
) -> dict[str, bytes | None]:
    """Merge one file, and return every file to write, by its path inside the store. None is a file to remove.

    When one side edited a thread and the other closed it later, the edit goes into the closed file. Only then is
    `closings` called, for the files of history/ that may hold the closing. So merge history/ before active/.
    A caller that knows which of those files the editing side wrote names them in `editors`.
    """
    merged = merge_versions(path, base, ours, theirs)
    # With no base the file may simply be new, unless the caller knows what each side wrote.
    was_removed = None in (ours, theirs) and (base is not None or editors is not None)
    if merged and was_removed and path.startswith(ACTIVE + "/") and path != KEEP and is_content(path):
        closed = {file: data for file, data in closings().items() if data}
        if folded := _fold_into_closing(base, merged, closed, editors=editors):
            return {folded[0]: folded[1], path: None}
    return {path: merged}


def merge_versions(path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    """Merge the three versions of one file. None is a file that does not exist; an edit outweighs a deletion."""
    if ours == base:
        return theirs
    if theirs in (base, ours, None):
        return ours
    assert theirs is not None
    if ours is None:
        return theirs
    if path.startswith("events/"):
        return b"".join(line + b"\n" for line in dict.fromkeys(theirs.splitlines() + ours.splitlines()))
    if path == POLICY:
        return _merge_policy(base, ours, theirs)
    return merge_file(path, base, ours, theirs)


def steps_notice(path: str, merged: bytes | None, *sides: bytes | None) -> str:
    """What to say when a merge has joined two machines' next steps; else nothing."""
    if not (merged and path.startswith(ACTIVE + "/") and f"\n{ORIGINS}:".encode() in merged):
        return ""
    capsule, *others = (read_capsule(data, path) for data in (merged, *sides) if data)
    if any(other.get(ORIGINS) == capsule.get(ORIGINS) for other in others):
        return ""
    name = one_line(capsule["thread_name"], 100)
    look = command("git hyphae germinate", name)
    return f"Two machines' next steps for '{name}' were merged. To see whose is whose: {look}"


def _fold_into_closing(
    base: bytes | None, edited: bytes, closings: dict[str, bytes], *, editors: Collection[str] | None = None
) -> tuple[str, bytes] | None:
    """Put an edit into the file of a later closing of its thread. Returns that file's path and content.

    None when no closing is later than the edit, so that the thread stays open. `editors` names the closings that the
    editing side wrote. Unless it is known to have none, nothing is taken out of the closed file: what looks like an
    edit may be a fresh start, which lacks the old lines only because they went to history/.
    """
    capsule = read_capsule(edited, ACTIVE)
    key, edited_at = name_key(capsule["thread_name"]), parse_time(capsule["timestamp"])
    closed_at = {}
    for path, data in closings.items():
        try:
            closed = read_capsule(data, path.rpartition("/")[2])
        except RecordError:
            continue
        if name_key(closed["thread_name"]) == key:
            closed_at[path] = parse_time(closed.get("completed_at", ""))
    # With no time of its own, an edit may be the later one.
    if not (later := sorted((time, path) for path, time in closed_at.items() if time >= edited_at > 0)):
        return None
    path = later[0][1]
    is_plain_edit = editors is not None and len(closed_at) == 1 and path not in editors
    return path, merge_file(
        path, base if is_plain_edit else _base_without_removals(base, capsule), edited, closings[path]
    )


def _base_without_removals(base: bytes | None, edited: Record) -> bytes | None:
    """The base without the lines that `edited` lacks, so that a merge takes nothing out on its behalf."""
    try:
        was = read_capsule(base or b"", ACTIVE)
    except RecordError:
        return None
    kept = {key: value for key, value in was.items() if value == edited.get(key)}
    for key in TEXT_FIELDS:
        lines = set(edited.get(key, "").split("\n"))
        kept[key] = "\n".join(line for line in was.get(key, "").split("\n") if line in lines)
    return write_capsule(kept)


def _merge_policy(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    """Diffs may travel only if both sides say so."""
    stricter = min(ours, theirs, key=lambda policy: (_allows_patches(policy), policy))
    if _allows_patches(ours) != _allows_patches(theirs):
        return stricter
    merged = merge_file(POLICY, base, ours, theirs)
    return merged if _allows_patches(merged) == _allows_patches(stricter) else stricter


def _allows_patches(policy: bytes) -> bool:
    from hyphae.records.policy import patches_allowed

    try:
        return patches_allowed(policy)
    except RecordError:
        return False
