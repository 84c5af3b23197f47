"""One version of a thread: enough about a capsule to list it, and where to read the rest."""

from __future__ import annotations

import zlib

from hyphae.records.names import name_key
from hyphae.text.times import parse_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hyphae.records import Record

    Summary = tuple[Any, ...]


class Version:
    __slots__ = (
        "author", "blob", "branch", "closed_at", "completed_at", "created_at", "file", "folder", "key", "machine",
        "name", "project", "project_name", "refs", "stamp", "task", "timestamp", "written_at",
    )  # fmt: skip

    key: str
    name: str
    task: str
    timestamp: str
    machine: str
    author: str
    branch: str
    project: str
    project_name: str
    completed_at: str
    written_at: int
    closed_at: int  # 0 for a file in active/
    created_at: int
    stamp: str  # differs between any two versions

    def __init__(self, summary: Summary, file: str, folder: str = "", blob: str = "", refs: tuple[str, ...] = ()):
        """`file` is a path inside the store: in `folder` on disk, or else as `blob` on the branches `refs`."""
        self.file, self.folder, self.blob, self.refs = file, folder, blob, refs
        (
            self.key, self.name, self.task, self.timestamp, self.machine, self.author, self.branch, self.project,
            self.project_name, self.completed_at, self.written_at, self.closed_at, self.created_at, self.stamp,
        ) = summary  # fmt: skip

    @property
    def is_open(self) -> bool:
        """A file in history/ is open again once git has merged a later edit into it."""
        return not self.closed_at or self.written_at > self.closed_at

    @property
    def time(self) -> int:
        return max(self.written_at, self.closed_at)


def summarise(capsule: Record, *, in_history: bool) -> Summary:
    """Plain values, fit for the cache, in the order that `Version` takes them."""
    from hyphae.records.capsule_fields import TEXT_FIELDS

    texts = (
        "thread_name",
        "task",
        "timestamp",
        "machine",
        "author",
        "branch",
        "project",
        "project_name",
        "completed_at",
    )
    written_at = parse_time(capsule["timestamp"])
    # Moving a file into history/ by hand closes it too.
    closed_at = (parse_time(capsule.get("completed_at", "")) or written_at or 1) if in_history else 0
    created_at = parse_time(capsule.get("created_at", "")) or written_at
    words = "\0".join(capsule.get(field, "") for field in TEXT_FIELDS).encode("utf-8", "replace")
    return (
        name_key(capsule["thread_name"]),
        *(str(capsule.get(field, "")) for field in texts),
        written_at,
        closed_at,
        created_at,
        f"{written_at}-{zlib.crc32(words):08x}",
    )


def summarise_file(data: bytes, file: str) -> Summary:
    from hyphae.records.capsule import read_capsule

    folder, _, name = file.rpartition("/")
    return summarise(read_capsule(data, name), in_history=folder == "history")
