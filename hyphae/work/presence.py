"""Whether a clone has anything to do with travelling code. Most have not, and then need load no more of this folder."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from hyphae.git.repo import Repo
from hyphae.store.layout import PrivateFiles

if TYPE_CHECKING:
    from hyphae.results import Stay


CARRY = "hyphae.carry"


def has_ledger(repo: Repo) -> bool:
    """Whether it has ever sent code or taken work over."""
    private = PrivateFiles(repo)
    return os.path.isdir(private.work) or os.path.exists(f"{private.parcel}/arrivals.json")


def may_have_code(repo: Repo) -> bool:
    """Whether any parcel can hold something of this clone's, even if the user has not agreed to send code."""
    return has_ledger(repo) or CARRY in repo.config.values


class InParcel:
    """How much of a clone's work a parcel holds.

    What `left_out` names counts as dealt with in the other fields, so that nothing is named twice.
    """

    def __init__(self) -> None:
        self.work_trees: set[str] = set()  # untouched since their changes were sent
        self.commits: set[str] = set()
        self.stashes = 0
        self.left_out: list[Stay] = []
        self.unsent_ignored: dict[str, list[str]] = {}  # by work tree: they travel, but have not yet
        self.ignored: dict[str, list[str]] = {}  # by work tree: all ignored files that travel
