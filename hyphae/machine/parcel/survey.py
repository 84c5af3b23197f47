"""The unfinished work of a clone, branch by branch: unpushed commits, and each work tree's uncommitted changes."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable

from hyphae.errors import HyphaeError
from hyphae.git.objects import object_id
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import Change, Status
from hyphae.git.work_tree.changes import before_operation, read_on_disk
from hyphae.git.work_tree.commits import reachable, unpushed_graph
from hyphae.records.parcel import DETACHED
from hyphae.store.layout import in_store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import signature

STATUS_SECONDS = 30
SMALL_FILE = 64 * 1024


class Unfinished:
    """The work on one branch, or on a detached HEAD. Mid-operation, `head` is where the branch stood before."""

    def __init__(self, repo: Repo, key: str, head: str, status: Status | None = None) -> None:
        self.repo, self.key, self.head = repo, key, head
        self.folder = repo.root if status else ""  # the work tree that is on the branch
        self.operation = repo.operation() if status else ""
        self.changes: list[Change] = [c for c in status.changes.values() if not in_store(c.path)] if status else []
        self.unpushed: dict[str, list[str]] = {}  # each commit with its parents, oldest first

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.unpushed or self.operation)

    def mark(self) -> str:
        """A short text that changes when the work does. It reads no large file."""
        files = [(c.path, c.in_index, c.file_mode, c.intent, self._content_mark(c)) for c in self.changes]
        return checksum((self.head, self.operation, files))

    def has_only(self, entries: dict[str, list[str]]) -> bool:
        """Whether every change is one of `entries`, which give a path's entry in the index and on disk."""
        try:
            return all(c.path in entries and entries[c.path] == self._entries_of(c) for c in self.changes)
        except OSError:
            return False

    def _entries_of(self, change: Change) -> list[str]:
        if change.is_unstaged and change.file_mode:
            return [change.in_index, f"{change.file_mode} {object_id(self.repo, read_on_disk(self.repo, change.path))}"]
        return [change.in_index, "" if change.is_unstaged else change.in_index]

    def _content_mark(self, change: Change) -> object:
        if not (change.is_unstaged and change.file_mode) or change.is_repo:
            return None
        try:
            status = os.lstat(f"{self.folder}/{change.path}")
            # Times miss a second edit within one tick of the clock, and count a file that was only saved again.
            is_small = status.st_size <= SMALL_FILE
            return (status.st_size, zlib.crc32(read_on_disk(self.repo, change.path))) if is_small else signature(status)
        except OSError:
            return None


def checksum(value: object) -> str:
    """For telling that something has changed, without the cost of importing hashlib."""
    data = ascii(value).encode()
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def survey(repo: Repo, branches: Iterable[str], pushed: Iterable[str] = ()) -> list[Unfinished]:
    """The work in every work tree, this one first, and on `branches`, as it will stand once `pushed` has gone."""
    roots = sorted(repo.work_trees(), key=lambda root: root != repo.root)
    found: dict[str, Unfinished] = {}
    for root, work in zip(roots, in_parallel(lambda root: _in_work_tree(repo, root), roots), strict=True):
        if not isinstance(work, HyphaeError):
            if work.key in found:
                work.key = f"{DETACHED}:{os.path.basename(root)}"
            found[work.key] = work
        elif root == repo.root:
            raise work  # a linked work tree that cannot be read is named by the fruit
    for branch in branches:
        if branch not in found and (tip := repo.refs().get(HEADS + branch)):
            found[branch] = Unfinished(repo, branch, tip)
    heads = [work.head for work in found.values() if work.head]
    graph = unpushed_graph(repo, heads, pushed) if heads else {}
    for work in found.values():
        work.unpushed = {
            c: graph[c].parents for c in sorted(reachable(graph, work.head), key=lambda c: len(reachable(graph, c)))
        }
    return [work for work in found.values() if not work.is_empty]


def _in_work_tree(main: Repo, root: str) -> Unfinished:
    repo = main if root == main.root else main.linked(root)
    if repo.common_dir != main.common_dir:
        raise HyphaeError(f"{root} is no longer a work tree of this repo.")
    status = Status(repo, timeout=STATUS_SECONDS)
    branch, head = before_operation(repo) if repo.operation() else ("", "")
    return Unfinished(repo, branch or repo.branch() or DETACHED, head or status.head, status)
