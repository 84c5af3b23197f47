"""What the actions return. Each is the command's `--json` object and its MCP reply.

Those of knowledge, projects and coordination are in knowledge/results.py.
"""

from typing import Any, Literal, NotRequired, TypedDict

Capsule = dict[str, Any]


class Problem(TypedDict):
    file: str
    line: int
    cause: str


class Result(TypedDict):
    status: str
    problems: NotRequired[list[Problem]]
    notices: NotRequired[list[str]]


class Empty(Result):
    message: str


# What `status` returns: what waits, what stays behind, and the user's machines.


class Stay(TypedDict):
    """Work that exists on one machine only."""

    kind: str  # such as "uncommitted" or "unpushed"; work/stays.py names them
    repo: str  # the work tree
    branch: str
    count: int
    files: list[str]  # the first few
    cause: str
    remedy: str
    command: str  # the remedy alone, where it is one command that loses nothing and needs no consent; else empty


class WaitingRow(TypedDict):
    """What other machines have left on one branch."""

    project: str
    folder: str  # the work tree on this machine that `command` is for; empty when there is none
    branch: str
    machine: str
    author: str
    own: bool
    timestamp: str
    threads: list[str]
    summary: str  # a thread's task, a draft's first prompt or the last commit's subject
    draft: bool  # an agent's session left a draft
    code: bool  # a parcel holds the commits and files
    unpushed: int
    uncommitted: int
    arrive: bool  # whether it takes `arrive` to bring it here; else `germinate` will do
    command: str


class MachineRow(TypedDict):
    machine: str
    current: bool
    timestamp: str  # of its latest fruit or thread; empty if it has sent nothing
    age: str
    branch: str
    priorities: str
    only_there: list[str]


class ColleagueRow(TypedDict):
    author: str
    threads: int
    timestamp: str


class DraftRow(TypedDict):
    """Work on a branch that has no thread."""

    branch: str
    machine: str
    timestamp: str
    summary: str
    host: str  # the agent host, for a draft from a session; empty for one from git alone


class StatusReport(Result):
    waiting: list[WaitingRow]
    stays: list[Stay]
    machines: list[MachineRow]
    colleagues: list[ColleagueRow]
    shipped: list[str]  # own open threads whose branch has been merged
    stores: list[str]
    fetched: bool


# What the actions on threads return.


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


# What the menu, `fruit`, `repos` and `apply` return.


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
    waiting: list[WaitingRow]
    repos: list[MenuRepo]
    machines: list[MachineRow]
    colleagues: list[ColleagueRow]
    extension_gaps: list[str]
    patches_available: list[str]
    instructions: str


class Fruited(Result):
    machine: str
    timestamp: str
    threads_captured: int
    repos_captured: int
    dirty_repos: int
    patches_created: int
    path: str
    redacted: list[str]
    replaced: dict[str, str]  # by field, the lines that the new text has dropped
    warnings: list[str]


class ListedRepo(TypedDict):
    path: str
    source: str
    status: str


class Repos(Result):
    repos: list[ListedRepo]


class Applied(Result):
    patch: str
    target: str
    files: list[str]
    message: str


# What `leave`, `arrive` and `forget` return.


class Left(Result):
    """Its status is `left`, or `partial` when something could not be sent."""

    sent: list[str]
    already_there: list[str]  # what an earlier send brought to the remote, and has not changed since
    stays: list[Stay]
    remote: str
    home: str  # the home repo that `remote` belongs to; empty when it is the project's
    reached_remote: bool  # False when the send itself failed; the first of `stays` then says why
    dry_run: bool
    path: NotRequired[str]  # of each of `results`
    # With --all:
    results: NotRequired[list["Left"]]
    safe: NotRequired[bool]  # to close the lid: nothing stays in any repo
    message: NotRequired[str]


class Carrying(Result):
    """Its status is `ok`."""

    patterns: list[str]
    files: list[str]  # the ignored files of this work tree that they match


class Obstacle(TypedDict):
    kind: str  # changes, commits, ignored, rewritten, work_tree, operation, conflicts, branch_name or newer_work
    cause: str
    remedy: str
    names: list[str]  # the files or commits


class Merged(TypedDict):
    """The files that each machine had changed since the state that both began at."""

    here: list[str]
    there: list[str]
    both: list[str]


class SetAside(TypedDict):
    """Work that an arrival took out of the clone, and that exists nowhere else."""

    folder: str  # empty in a dry run
    files: list[str]
    commits: list[str]
    command: str  # the way back


class Arrived(Result):
    """Its status is `arrived`, `blocked`, `empty` or `undone`, and with `merge` also `conflict`."""

    branch: str
    machine: str  # where the work comes from
    commits: int  # unpushed commits that were put back
    restored: list[str]  # uncommitted files that were put back
    brief: str
    message: str
    in_the_way: list[Obstacle]
    stayed: list[str]  # what is still only on that machine
    also_waiting: list[str]
    dry_run: bool
    fetched: bool  # False when it rests on an earlier fetch
    sealed_at: NotRequired[str]  # when the other machine sent the work
    merged: NotRequired[Merged]
    conflicts: NotRequired[list[str]]
    diff: NotRequired[str]
    stashes: NotRequired[list[str]]  # the messages of those that joined the list
    carried: NotRequired[list[str]]
    carry: NotRequired[list[str]]  # the patterns that this clone has taken on with them
    removed: NotRequired[list[str]]  # uncommitted files of this clone that the arrival took away
    rescue_branch: NotRequired[str]
    set_aside: NotRequired[SetAside]
    path: NotRequired[str]  # the work tree, with --all or --work-tree
    results: NotRequired[list["Arrived"]]


class Forgotten(Result):
    machine: str
    fruits: int
    refs: list[str]


# What the actions on agents' sessions return.


class Metrics(Result):
    threads: dict[str, Any]
    transitions: dict[str, int]
    germination_rate: float
    sessions: dict[str, dict[str, int]]
    weeks: list[dict[str, Any]]
    lifespans: dict[str, int]
    current_machine: str
    last_fruit: dict[str, Any] | None


class DraftSummary(TypedDict):
    branch: str
    machine: str
    host: str
    first_prompt: str
    last_updated: str


class Capture(TypedDict):
    """The last time that a host's session went into a draft."""

    host: str
    at: str
    branch: str


class StepRow(TypedDict):
    kind: str  # edit, command, todos or cut_short
    text: str
    output: NotRequired[str]
    failed: NotRequired[bool]
    exit_code: NotRequired[int]


class TurnRow(TypedDict):
    n: int
    at: str
    machine: str
    host: str
    project: str
    branch: str
    conversation: str
    user: str
    agent: str
    steps: list[StepRow]


class Conversed(Result):
    branch: str  # empty for a day's turns, which may be of several
    total: int  # how many turns there were to choose from
    turns: list[TurnRow]
    message: str  # why there are none


class Nudge(TypedDict):
    """What a hook gives the host: `text` for the model, `headline` for the user, and variables to export."""

    status: str
    headline: str
    text: str
    variables: dict[str, str]


# The replies of `setup` and `continue`.


class SetupResult(TypedDict):
    status: Literal["configured", "removed", "unchanged", "planned"]
    host: str
    scope: Literal["user", "project"]
    files: list[str]
    diff: str
    notes: list[str]


class SetupFailure(TypedDict):
    host: str
    message: str
    hint: str


class SetupResults(TypedDict):
    status: str  # `partial` when a host failed; otherwise as for one host
    results: list[SetupResult]
    failures: list[SetupFailure]


class Continued(Result):
    """`status` is `ready`, `blocked` or `empty`. Only `ready` has a host and a command."""

    host: str
    session: str  # the id of the session that was written; empty where the host starts with the brief
    turns: int  # how many that session holds
    earlier: int  # the branch's other conversations, which it does not hold
    command: list[str]
    folder: str  # where to run it
    arrival: Arrived


# What init, key, join, doctor and uninstall return.


class Initialized(Result):
    machine: str
    setup: str
    reason: str  # why init chose it; empty when the user did, now or before
    changed: bool  # the clone was not set up so before
    store: str
    remote: str
    hooks: str
    visibility: str
    has_key: bool
    auto: bool
    code: bool
    review: str
    recommendation: str
    moved: list[str]
    announcement: str


class KeyInfo(Result):
    id: str  # a public name for the key, which tells nothing of it
    from_environment: bool


class KeyChanged(Result):
    id: str
    fits: bool  # a remote holds a parcel that it opens
    sealed: list[str]  # the clones that have sent their parcel under it


class JoinedRepo(TypedDict):
    status: str  # joined, planned, skipped or failed
    path: str
    url: str
    cloned: bool
    setup: str
    auto: bool
    code: bool
    carry: list[str]
    arrival: Arrived | None
    message: str  # why it failed


class Joined(Result):
    results: list[JoinedRepo]
    home: str
    hosts: list[str]
    dry_run: bool


class Uninstalled(Result):
    kept: str
    left: list[str]


class Finding(TypedDict):
    check: str
    message: str
    fix: str


class Diagnosis(Result):
    findings: list[Finding]
    fixed: list[Finding]
    stays: list[Stay]
    waiting: list[str]
    remote_checked: bool
    captures: list[Capture]
    notes: list[str]


# What import returns.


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


# What allow returns.


class Allowed(Result):
    allowed: list[str]  # the first characters and the length of each value
    restored: list[str]  # the records in which a value was put back
    total: int  # how many values this clone allows now


# What sync and germinate --pull return.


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


# What push returns.


class Pushed(Result):
    exit_code: int  # of git push
    threads_sent: bool  # whether the remote now has the threads, in its store or in the parcel
