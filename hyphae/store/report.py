"""What comes up while an action runs: files that cannot be read, and notices. Front ends show it afterwards."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hyphae.results import Problem

PREFIX = "🌿 [hyphae]"


class Report:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.notices: list[str] = []
        self._routine: set[str] = set()
        self._shown: set[str] = set()

    def add_problem(self, problem: Problem) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    def notify(self, message: str, *, routine: bool = False) -> None:
        """Tell the user something. A `routine` notice is no warning, and `--quiet` drops it."""
        if message not in self.notices:
            self.notices.append(message)
        if routine:
            self._routine.add(message)

    def drain(self, *, routine: bool = True, most_problems: int | None = None) -> list[str]:
        """The problems and notices that have not been shown yet, as lines for stderr."""
        problems = [text for text in map(describe_problem, self.problems) if text not in self._shown]
        notices = [text for text in self.notices if text not in self._shown]
        self._shown.update(problems, notices)
        if most_problems is not None and (rest := len(problems) - most_problems) > 1:
            problems[most_problems:] = [f"{rest} more files cannot be read. To list them: git hyphae doctor"]
        return [f"{PREFIX} {text}" for text in (*problems, *notices) if routine or text not in self._routine]

    def added_to(self, result: Mapping[str, Any]) -> dict[str, Any]:
        """An action's result, with the problems and notices that came up along the way."""
        extras = {"problems": [*result.get("problems", []), *self.problems], "notices": self.notices}
        return {**result, **{key: value for key, value in extras.items() if value}}


def describe_problem(problem: Problem) -> str:
    place = f"{problem['file']}:{problem['line']}" if problem["line"] else problem["file"]
    return f"{place} cannot be read: {problem['cause']}"
