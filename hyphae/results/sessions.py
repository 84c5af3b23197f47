"""What the actions on agents' sessions return."""

from typing import Any, TypedDict

from hyphae.results.common import Result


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
