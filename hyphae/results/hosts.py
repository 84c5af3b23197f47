"""The replies of `setup` and `continue`."""

from typing import Literal, TypedDict

from hyphae.results.common import Result
from hyphae.results.handover import Arrived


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
    command: list[str]
    folder: str  # where to run it
    arrival: Arrived
