"""Merge two machines' copies of one capsule on the state ref."""

from __future__ import annotations

import os

from hyphae.records.capsule import read_capsule, write_capsule
from hyphae.records.thread_version import Version, based_on, summarise_file
from hyphae.store.layout import KEEP
from hyphae.text.times import format_time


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
