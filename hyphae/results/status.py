"""What `status` returns: what waits, what stays behind, and the user's machines."""

from typing import TypedDict

from hyphae.results.common import Result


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
