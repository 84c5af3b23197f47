"""What the actions on threads return."""

from typing import NotRequired, TypedDict

from hyphae.results.common import Capsule, Result
from hyphae.results.status import DraftRow


class Sporulated(Result):
    thread: str
    machine: str
    timestamp: str
    path: str
    redacted: list[str]
    replaced: dict[str, str]  # for each field, the earlier lines that this save dropped
    undo: NotRequired[str]  # the command that brings them back


class Completed(Result):
    thread: str
    moved_to: str
    summary: str
    redacted: list[str]
    node: NotRequired[str]


class ClosedShipped(Result):
    threads: list[str]
    closed: list[Completed]


class ThreadRow(TypedDict):
    thread_name: str
    task: str
    last_updated: str
    timestamp: str
    machine: str
    author: str
    other_author: bool
    branch: str
    project: str
    pending: bool
    shipped: bool
    folder: str  # the work tree here that has its branch checked out, with the package in a monorepo; else empty
    branch_gone: NotRequired[bool]  # deleted, and not known to have shipped
    found_on: NotRequired[str]  # the branch that holds this version, when this work tree does not
    completed_at: NotRequired[str]


class Threads(Result):
    threads: list[ThreadRow]
    drafts: NotRequired[list[DraftRow]]
    vanished: NotRequired[list[str]]


class BaseDrift(TypedDict, total=False):
    """How the default branch has moved since the thread's branch left it. Empty when there is nothing to compare."""

    branch: str
    commits: int
    files: list[str]  # those of this work that it touched
    authors: list[str]  # who touched them
    conflicts: list[str]  # those on which a merge or rebase would stop


class Drift(TypedDict):
    commits_since: int
    commits: list[str]
    changed_files: list[str]
    missing_files: list[str]
    branch_changed: bool
    commit_missing: bool
    uncommitted_there: list[str]
    unpushed_there: int
    base: BaseDrift
    shipped: bool
    branch_gone: bool
    switch_to: str
    other_versions: list[str]
    merged_steps: NotRequired[str]  # the next steps with each one's machine, after a merge has joined two lists
    notes: list[str]


class Germinated(Result):
    thread: Capsule
    also: list[Capsule]
    cross_machine: bool
    closed: bool
    draft: bool  # no thread was saved, and `thread` holds only a branch's name and its `draft`
    drift: Drift
    also_drift: list[Drift]
    knowledge: list[dict[str, str]]
    brief: str
    read_more: NotRequired[str]  # how to read the rest of the conversation


class ThreadVersion(TypedDict):
    id: str
    timestamp: str
    machine: str
    author: str
    task: str
    closed: bool
    sources: list[str]
    capsule: Capsule
    patch: NotRequired[str]  # what changed since the version before


class Versions(Result):
    thread: str
    versions: list[ThreadVersion]


class Restored(Result):
    thread: str
    timestamp: str
    path: str
    replaced: dict[str, str]  # by field, the lines that going back has dropped
    undo: NotRequired[str]


class Resolved(Result):
    files: list[str]
    next: str
