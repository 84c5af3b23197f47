"""A draft from agents' sessions: what was asked, done and answered on one branch of one machine.

It is stored as JSON, so that hooks read and write it without a YAML parser. Times are microseconds since the epoch.
"""

from __future__ import annotations

from typing import Any, TypeVar

from hyphae.errors import RecordError
from hyphae.records.fields import FORMAT_VERSION
from hyphae.results.sessions import DraftSummary

Value = TypeVar("Value")

DETACHED = "HEAD"  # stands for the branch of a session that never had one
STALE_AFTER = 14 * 24 * 3600 * 1_000_000  # for a draft that nothing else would end
LARGEST_DRAFT = 1024 * 1024
_LATEST_TIME = 253_402_300_799_000_000  # the end of the year 9999
# "go on" and "yes please" say nothing about the work.
_SHORTEST_TELLING_PROMPT = 12


class Entry:
    """A prompt, a reply or the path of an edited file."""

    def __init__(self, at: int, text: str) -> None:
        self.at, self.text = at, text


class Failure:
    """A command that failed, with the end of its output. `exit_code` is 0 where the host does not give it."""

    def __init__(self, at: int, command: str, exit_code: int, output: str) -> None:
        self.at, self.command, self.exit_code, self.output = at, command, exit_code, output


class Draft:
    """Every list is in the order of events."""

    def __init__(self, branch: str, machine: str = "", author: str = "") -> None:
        self.branch, self.machine, self.author = branch, machine, author
        self.host = ""  # the agent host of the latest turn
        self.commit = ""  # where the branch stood then
        self.updated_at = 0
        self.asked_at = 0  # when the latest turn began, also if its prompt repeated an earlier one
        self.prompts: list[Entry] = []
        self.prompts_left_out = 0
        self.replies: list[Entry] = []  # the last one of each recent turn
        self.todos: list[str] = []  # the open ones
        self.files: list[Entry] = []
        self.files_left_out = 0
        self.failures: list[Failure] = []  # those that have not passed since
        self.passed: dict[str, int] = {}  # when a command last passed, by checksum: it may have failed elsewhere

    @property
    def is_empty(self) -> bool:
        """A reply alone does not make a draft."""
        return not (self.prompts or self.files or self.failures)

    @property
    def first_prompt(self) -> str:
        texts = [prompt.text for prompt in self.prompts]
        return next((text for text in texts if len(text) >= _SHORTEST_TELLING_PROMPT), texts[0] if texts else "")

    def forget_until(self, time: int) -> bool:
        """Drop what happened up to `time`. Returns whether there was anything."""
        if all(entry.at > time for entries in (self.prompts, self.files, self.failures) for entry in entries):
            return False
        self.prompts = [prompt for prompt in self.prompts if prompt.at > time]
        self.replies = [reply for reply in self.replies if reply.at > time]
        self.files = [file for file in self.files if file.at > time]
        self.failures = [failure for failure in self.failures if failure.at > time]
        self.prompts_left_out = self.files_left_out = 0
        return True

    def summary(self) -> DraftSummary:
        from hyphae.text.lines import one_line
        from hyphae.text.times import format_time

        return {
            "branch": self.branch,
            "machine": self.machine,
            "host": self.host,
            "first_prompt": one_line(self.first_prompt, 200),
            "last_updated": format_time(self.updated_at),
        }


def write_draft(draft: Draft) -> bytes:
    import json

    fields = {"format_version": FORMAT_VERSION, "type": "draft", **vars(draft)}
    return (json.dumps(fields, ensure_ascii=False, indent=1, default=vars) + "\n").encode("utf-8", "backslashreplace")


class NewerDraftError(RecordError):
    """A later release wrote this draft, so this one must not write over it."""


def read_draft(data: bytes) -> Draft:
    """Anyone who can push may have written `data`, so every value's type is checked. Unknown keys are ignored."""
    import json

    try:
        fields = json.loads(data) if len(data) <= LARGEST_DRAFT else None
    except (ValueError, RecursionError):
        raise RecordError("it is not valid JSON") from None
    if _get(fields, "format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise NewerDraftError("a newer hyphae wrote it, so upgrade this one")
    draft = Draft(_get(fields, "branch", ""), _get(fields, "machine", ""), _get(fields, "author", ""))
    if not draft.branch:
        raise RecordError("it names no branch")
    for key in ("host", "commit", "updated_at", "asked_at", "prompts_left_out", "files_left_out"):
        setattr(draft, key, _get(fields, key, getattr(draft, key)))
    if draft.commit.strip("0123456789abcdef"):
        raise RecordError("its commit is no commit id")
    for key in ("prompts", "replies", "files"):
        setattr(draft, key, [Entry(_get(item, "at", 0), _get(item, "text", "")) for item in _items(fields, key)])
    draft.todos = [todo for todo in _items(fields, "todos") if isinstance(todo, str)]
    draft.failures = [
        Failure(_get(item, "at", 0), _get(item, "command", ""), _get(item, "exit_code", 0), _get(item, "output", ""))
        for item in _items(fields, "failures")
    ]
    passed: dict[str, Any] = _get(fields, "passed", {})
    draft.passed = {checksum: _get(passed, checksum, 0) for checksum in passed}
    return draft


def _items(fields: object, key: str) -> list[Any]:
    return _get(fields, key, [])


def _get(fields: object, key: str, default: Value) -> Value:
    if not isinstance(fields, dict):
        raise RecordError("it is not a draft")
    value: Value = fields.get(key, default)
    if type(value) is not type(default) or (isinstance(value, int) and abs(value) > _LATEST_TIME):
        raise RecordError(f"its {key[:40]!r} has the wrong kind of value")
    return value
