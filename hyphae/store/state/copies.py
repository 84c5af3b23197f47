"""Two versions of one capsule on the state ref, where git's history does not tell how they relate."""

from __future__ import annotations

import os

from hyphae.records.capsule import read_capsule, write_capsule
from hyphae.records.thread_version import Version, based_on, summarise_file
from hyphae.store.layout import KEEP
from hyphae.text.times import format_time


def descendant(name: str, ours: bytes, theirs: bytes) -> bytes | None:
    """The version that was saved from the other, if either was."""
    if name == KEEP:
        return None
    our, their = (Version(summarise_file(data, name), name) for data in (ours, theirs))
    return ours if our.is_based_on(their) else theirs if their.is_based_on(our) else None


def as_later_save(name: str, merged: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Date a merge just after both its sides, and name them as what it was saved from.

    A merge has the time of its newer side, which still lies in that machine's work tree and would win the tie there.
    """
    if name == KEEP or merged in (ours, theirs):
        return merged
    sides = [Version(summarise_file(data, name), name) for data in (ours, theirs)]
    capsule = read_capsule(merged, os.path.basename(name))
    capsule.update(timestamp=format_time(max(side.written_at for side in sides) + 1), based_on=based_on(sides))
    return write_capsule(capsule)
