"""What the menu, `fruit`, `repos` and `apply` return."""

from typing import NotRequired, TypedDict

from hyphae.results.common import Result
from hyphae.results.status import ColleagueRow, MachineRow, WaitingRow
from hyphae.results.threads import ThreadRow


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
