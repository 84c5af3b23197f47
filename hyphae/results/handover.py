"""What `leave`, `arrive` and `forget` return."""

from typing import NotRequired, TypedDict

from hyphae.results.common import Result
from hyphae.results.status import Stay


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
    rescue_branch: NotRequired[str]
    set_aside: NotRequired[SetAside]
    path: NotRequired[str]  # the work tree, with --all or --work-tree
    results: NotRequired[list["Arrived"]]


class Forgotten(Result):
    machine: str
    fruits: int
    refs: list[str]
