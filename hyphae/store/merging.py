"""Make one record of two versions: in git's merges, on the state ref, in a home repo, and among copies."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Mapping

from hyphae.errors import RecordError
from hyphae.records import Record
from hyphae.records.capsule import Version, name_beside, read_capsule, renamed, summarise_file, write_capsule
from hyphae.records.fields import CLOSING_FIELDS, TEXT_FIELDS
from hyphae.records.merge import ORIGINS, merge_file
from hyphae.records.names import file_stem, name_key
from hyphae.store.layout import ACTIVE, KEEP, POLICY, is_capsule, is_content
from hyphae.text.lines import command, one_line
from hyphae.text.times import parse_time


def reconcile(
    path: str,
    base: bytes | None,
    ours: bytes | None,
    theirs: bytes | None,
    *,
    earlier: Callable[[], Iterable[bytes | None]] | None = None,
    closings: Callable[[], Mapping[str, bytes | None]] = dict,
    editors: Collection[str] | None = None,
) -> dict[str, bytes | None]:
    """Merge one file, and return every file to write, by its path inside the store. None is a file that does not exist.

    Where git's history does not tell how two capsules relate, give `earlier` versions of the thread. A capsule names
    those that it was saved from, and the newest that both name is then the base.

    When one side edited a thread and the other closed it later, the edit goes into the closed file. Only then is
    `closings` called, for the files of history/ that may hold the closing. So merge history/ before active/.
    A caller that knows which of those files the editing side wrote names them in `editors`.
    """
    if ours and theirs and base not in (ours, theirs) and (apart := as_two_threads(path, base, ours, theirs)):
        return apart
    if earlier and ours and theirs and is_capsule(path):
        our, their = _version(path, ours), _version(path, theirs)
        if our.is_based_on(their) or their.is_based_on(our):
            later, source = (ours, theirs) if our.is_based_on(their) else (theirs, ours)
            if our.closed_at == their.closed_at:
                return {path: later}
            # A closing keeps its version's mark, so `later` may have been made before it.
            base = write_capsule(read_capsule(source, path) | dict.fromkeys(CLOSING_FIELDS, ""))
        elif shared := set(our.based_on.split()) & set(their.based_on.split()):
            base = _newest_with_mark(path, earlier(), shared) or base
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
    if path == POLICY:
        return _merge_policy(base, ours, theirs)
    return merge_file(path, base, ours, theirs)


def as_two_threads(path: str, base: bytes | None, ours: bytes, theirs: bytes) -> dict[str, bytes | None]:
    """A file for each, if two people or projects began these threads under one name; else nothing.

    The second file is named after its content, so that it replaces nothing.
    """
    if ours == theirs or not (is_capsule(path) and is_content(path)):
        return {}
    sides = sorted(((_version(path, data), data) for data in (ours, theirs)), key=lambda side: side[0].created_at)
    (first, stays), (later, moves) = sides
    if not (name := name_beside(first, later)):
        return {}
    if base and _version(path, base).created_at == first.created_at:
        return {}  # one side closed the thread that the other went on with, and began afresh
    return {f"{path.partition('/')[0]}/{file_stem(name)}-{later.mark}.yaml": renamed(moves, name), path: stays}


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


def _version(path: str, data: bytes) -> Version:
    return Version(summarise_file(data, path), path)


def _newest_with_mark(path: str, candidates: Iterable[bytes | None], marks: set[str]) -> bytes | None:
    found = {}
    for data in filter(None, candidates):
        with contextlib.suppress(RecordError):
            if (version := _version(path, data)).mark in marks:
                found[version.written_at] = data
    return found[max(found)] if found else None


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
