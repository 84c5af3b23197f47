"""The part of a branch's unfinished work that travels, and why the rest stays behind."""

from __future__ import annotations

import hashlib
from enum import Enum

from hyphae.git import objects
from hyphae.git.bundle import NewFile
from hyphae.git.work_tree.commits import changes_between
from hyphae.machine.parcel.survey import Unfinished


class Reason(Enum):
    SECRET_NAME = "secret_file"
    SECRET = "secret"
    TOO_LARGE = "too_large"
    LFS = "lfs"
    REPO = "submodule"
    UNSAFE_NAME = "unsafe_name"
    UNMERGED = "unmerged"
    OPERATION = "operation"
    UNREADABLE = "unreadable_file"
    AFTER_HELD_COMMIT = "after_held_commit"


class HeldCommit:
    """A commit that stays behind, and the files that are the cause. With none, the cause is its message."""

    def __init__(self, commit: str, reason: Reason, paths: list[str]) -> None:
        self.commit, self.reason, self.paths = commit, reason, paths


class Selection:
    """It starts as all of `work`. Each `hold_...` method takes something out."""

    def __init__(self, work: Unfinished) -> None:
        self.work, self.repo = work, work.repo
        self.head, self.commits = work.head, list(work.unpushed)
        self.changes = {change.path: change for change in work.changes}
        self.files: dict[str, NewFile] = {}  # the unstaged and untracked files, once they have been read
        self.on_disk: dict[str, str] = {}  # the entry of each of those as it lies there, before any filter
        self.filtered: list[str] = []
        self.sizes: dict[str, int] = {}
        self.held: dict[str, Reason] = {}
        self.held_commit: HeldCommit | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.commits or self.changes)

    @property
    def is_complete(self) -> bool:
        return not (self.held or self.held_commit or self.work.operation)

    def hold_file(self, path: str, reason: Reason) -> None:
        if self.changes.pop(path, None):
            self.held[path] = reason

    def hold_commit(self, held: HeldCommit) -> None:
        """Go back along first parents to a commit that does not have this one."""
        graph, tainted = self.work.unpushed, {held.commit}
        for commit, parents in graph.items():
            if tainted.intersection(parents):
                tainted.add(commit)
        while self.head in tainted:
            self.head = next(iter(graph[self.head]), "")
        self.commits, self.held_commit = [c for c in graph if c not in tainted], held
        for path in changes_between(self.repo, self.head or objects.empty_tree(self.repo), self.work.head):
            self.hold_file(path, Reason.AFTER_HELD_COMMIT)

    def layers(self) -> list[dict[str, str | NewFile]]:
        """The edits that lead from the head to the index, and from there to the work tree."""
        changes = self.changes.values()
        return [
            {change.path: change.in_index for change in changes if change.is_staged},
            {change.path: self.files.get(change.path, "") for change in changes if change.is_unstaged},
        ]

    def entries(self) -> dict[str, list[str]]:
        """For each path that travels, its entry in the index and on disk. Equal entries mean untouched work."""
        return {
            path: [change.in_index, self.on_disk.get(path, "") if change.is_unstaged else change.in_index]
            for path, change in self.changes.items()
        }

    def intent_to_add(self) -> dict[str, str]:
        return {path: change.intent for path, change in sorted(self.changes.items()) if change.intent}

    def digest(self) -> str:
        return digest_of(self.head, self.entries())


def digest_of(head: str, entries: dict[str, list[str]]) -> str:
    return hashlib.sha256(ascii((head, sorted(entries.items()))).encode()).hexdigest()
