"""A move: all that an arrival changes in a clone, each thing with its value before and after.

It is saved before anything is touched. Making it twice gives the same clone, and making its reverse undoes it.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from hyphae.git.work_tree.files import FileVersion
from hyphae.machine.parcel.ledger import Arrival


@dataclass
class Side:
    """How the things that a move touches stand on one side of it. An empty text is a thing that does not exist."""

    branch: str  # empty for a detached HEAD
    head: str
    branches: dict[str, str] = field(default_factory=dict)
    tracking_refs: dict[str, str] = field(default_factory=dict)
    config: dict[str, str] = field(default_factory=dict)
    refspecs: dict[str, str] = field(default_factory=dict)  # a fetch refspec, and the remote that has it
    index: dict[str, str] = field(default_factory=dict)
    intent_to_add: dict[str, str] = field(default_factory=dict)
    files: dict[str, FileVersion] = field(default_factory=dict)
    arrival: Arrival | None = None
    other_arrivals: dict[str, Arrival | None] = field(default_factory=dict)  # of the branch that HEAD leaves


@dataclass
class Move:
    key: str  # the branch that arrives, as a parcel files it
    before: Side
    after: Side

    @property
    def changes_nothing(self) -> bool:
        return self.before == self.after

    def reversed(self) -> Move:
        return Move(self.key, self.after, self.before)

    def as_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def move_from_json(saved: dict[str, Any]) -> Move:
    sides = [Side(**saved[side]) for side in ("before", "after")]
    for side in sides:
        side.files = {path: FileVersion(*version) for path, version in side.files.items()}
    return Move(saved["key"], *sides)
