"""What the actions on threads return."""

from typing import NotRequired, TypedDict

from hyphae.results.common import Capsule, Result


class Sporulated(Result):
    thread: str
    machine: str
    timestamp: str
    path: str
    redacted: list[str]


class Completed(Result):
    thread: str
    moved_to: str
    summary: str
    redacted: list[str]
    node: NotRequired[str]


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
    found_on: NotRequired[str]
    completed_at: NotRequired[str]


class Threads(Result):
    threads: list[ThreadRow]
    vanished: NotRequired[list[str]]


class Drift(TypedDict):
    commits_since: int
    commits: list[str]
    changed_files: list[str]
    missing_files: list[str]
    branch_changed: bool
    commit_missing: bool
    uncommitted_there: list[str]
    switch_to: str
    other_versions: list[str]
    notes: list[str]


class Germinated(Result):
    thread: Capsule
    also: list[Capsule]
    cross_machine: bool
    closed: bool
    drift: Drift
    also_drift: list[Drift]
    knowledge: list[dict[str, str]]
    brief: str


class ThreadVersion(TypedDict):
    timestamp: str
    machine: str
    author: str
    task: str
    closed: bool
    sources: list[str]
    capsule: Capsule


class Versions(Result):
    thread: str
    versions: list[ThreadVersion]


class Restored(Result):
    thread: str
    timestamp: str
    path: str


class Resolved(Result):
    files: list[str]
    next: str
