"""What sync and germinate --pull return."""

from typing import NotRequired, TypedDict

from hyphae.results.common import Result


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
