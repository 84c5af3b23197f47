"""What every result has."""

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


class Empty(Result):
    message: str
