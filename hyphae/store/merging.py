"""Three-way merges of store files where git is not the one merging: on the state ref and in a home repo."""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.records.capsule import read_capsule
from hyphae.records.merge import merge_file
from hyphae.records.names import name_key
from hyphae.records.times import parse_time
from hyphae.store.layout import ACTIVE, POLICY


def merge_versions(path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    """None is a file that does not exist. An edit outweighs a deletion."""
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
        return ours if _allows_patches(theirs) else theirs
    return merge_file(path, base, ours, theirs)


def fold_into_closing(base: bytes | None, edited: bytes, closings: dict[str, bytes]) -> tuple[str, bytes] | None:
    """When a thread was edited on one side and closed later on the other: the closed file, with the edit in it.

    None when no closing is later than the edit, so that the thread stays open.
    """
    capsule = read_capsule(edited, ACTIVE)
    key, edited_at = name_key(capsule["thread_name"]), parse_time(capsule["timestamp"])
    for path, data in sorted(closings.items()):
        try:
            closed = read_capsule(data, path.rpartition("/")[2])
        except RecordError:
            continue
        if name_key(closed["thread_name"]) == key and parse_time(closed.get("completed_at", "")) >= edited_at:
            return path, merge_file(path, base, edited, data)
    return None


def _allows_patches(policy: bytes) -> bool:
    from hyphae.records.policy import patches_allowed

    try:
        return patches_allowed(policy)
    except RecordError:
        return False
