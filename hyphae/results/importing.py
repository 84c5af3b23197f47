"""What import returns."""

from typing import Literal, NotRequired, TypedDict

from hyphae.results.common import Result

Change = Literal["created", "updated", "unchanged"]


class ImportedThread(TypedDict):
    thread_name: str
    task: str
    file: str
    change: Change
    redacted: list[str]
    replaced: dict[str, str]  # by field, the lines that the thread has lost
    undo: NotRequired[str]


class ImportedNode(TypedDict):
    id: str
    kind: str
    title: str
    file: str
    change: Change
    redacted: list[str]


class Imported(Result):
    threads: list[ImportedThread]
    nodes: list[ImportedNode]
    dry_run: bool
