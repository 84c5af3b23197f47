"""What the actions return. Each is the command's `--json` object and its MCP reply.

Actions import these for type checking only, which keeps `typing` off the hooks' path.
"""

from typing import Any, NotRequired, TypedDict

Capsule = dict[str, Any]


class Problem(TypedDict):
    file: str
    line: int
    cause: str


class Result(TypedDict):
    status: str
    problems: NotRequired[list[Problem]]
    notices: NotRequired[list[str]]


class Initialized(Result):
    machine: str
    setup: str
    store: str
    remote: str
    hooks: str
    visibility: str
    moved: list[str]
    announcement: str


class Uninstalled(Result):
    kept: str


class Finding(TypedDict):
    check: str
    message: str
    fix: str


class Diagnosis(Result):
    findings: list[Finding]
    fixed: list[Finding]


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


class MenuRepo(TypedDict):
    path: str
    status: str
    local_path: str
    listed: bool
    current_branch: str
    fruit_branch: str
    fruit_clean: bool
    fruit_dirty_files: list[str]
    fruit_dirty_count: int
    fruit_unpushed: int
    branch_mismatch: bool
    behind: bool
    notes: list[str]
    action: NotRequired[str]


class Menu(Result):
    cross_machine: bool
    origin: str
    author: str
    fruited_at: str
    priorities: str
    working_memory: str
    threads: list[ThreadRow]
    repos: list[MenuRepo]
    extension_gaps: list[str]
    patches_available: list[str]
    instructions: str


class Empty(Result):
    message: str


class Fruited(Result):
    machine: str
    timestamp: str
    threads_captured: int
    repos_captured: int
    dirty_repos: int
    patches_created: int
    path: str
    redacted: list[str]
    warnings: list[str]


class Pushed(Result):
    exit_code: int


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


class Metrics(Result):
    threads: dict[str, Any]
    transitions: dict[str, int]
    germination_rate: float
    sessions: dict[str, dict[str, int]]
    weeks: list[dict[str, Any]]
    lifespans: dict[str, int]
    current_machine: str
    last_fruit: dict[str, Any] | None


class ListedRepo(TypedDict):
    path: str
    source: str
    status: str


class Repos(Result):
    repos: list[ListedRepo]


class RepoOutcome(TypedDict):
    path: str
    status: str
    message: str
    steps: NotRequired[list[str]]
    uncommitted: NotRequired[list[str]]


class RepoOutcomes(Result):
    results: list[RepoOutcome]


class Synced(RepoOutcomes):
    dry_run: bool
    warnings: list[str]
    announcement: str


class Applied(Result):
    patch: str
    target: str
    files: list[str]
    message: str
