"""What the actions on agents' sessions return."""

from typing import Any, NotRequired, TypedDict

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
