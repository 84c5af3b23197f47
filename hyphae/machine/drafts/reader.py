"""What happened in an agent's session, in the same terms for every host. Each host's module has a `Reader`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

Row = dict[str, Any]

PROMPT, REPLY, EDIT, PASSED, FAILED, TODOS = "prompt", "reply", "edit", "passed", "failed", "todos"
# How everything begins that hyphae says to an agent.
OWN_MARK = "🌿 [hyphae]"
_FINISHED = ("completed", "cancelled", "deleted")
# Far more than a draft keeps of either end, so that redaction still sees the whole of any secret near the final cut.
_KEPT_OF_EACH_END = 8000


class Event:
    """`text` is the prompt, the reply, the file's path, the command, or the open to-dos, one a line. Not redacted."""

    __slots__ = ("at", "exit_code", "is_reread", "kind", "output", "text")

    def __init__(self, kind: str, text: str, exit_code: int = 0, output: str = "") -> None:
        self.kind, self.text, self.exit_code = kind, text if kind == PROMPT else _both_ends(text), exit_code
        self.output = output[-_KEPT_OF_EACH_END:]
        self.is_reread = False  # from a transcript that was rewritten, so it may have been noted before
        self.at = 0


class Reader:
    """Turns one host's transcript rows and hook input into events.

    No host promises its format. So a reader ignores what it does not know, and may raise on a row of a strange shape,
    which costs only that row.
    """

    # A transcript line with none of these is not even parsed. A host without a transcript has none.
    MARKS: tuple[bytes, ...] = ()

    def __init__(self, memory: Row) -> None:
        """`memory` lasts from one read of a session to the next. It is redacted before it is stored."""
        self.memory = memory
        self.branch = ""  # as the latest row gave it, where rows do

    def folder(self, row: Row) -> str:
        """Where the session was at this row; empty if the host does not say."""
        return ""

    @staticmethod
    def project_folder(transcript: str) -> str:
        """The folder that a whole transcript belongs to, where a host notes that beside it."""
        return ""

    def read_row(self, row: Row) -> Iterator[Event]:
        return iter(())

    def read_hook(self, given: Row, from_transcript: list[Event]) -> Iterator[Event]:
        """What a hook's input adds to the latest turn. The last reply may not be in the transcript yet."""
        if given.get("stop_hook_active") is not True:
            yield from self.reply(given.get("last_assistant_message"))

    def prompt(self, text: object) -> Iterator[Event]:
        text = as_text(text).strip()
        if text.startswith(OWN_MARK) and "save" in text.lower():  # some hosts give the reminder as a prompt
            self.note_reminder()
        elif text:
            self.memory.pop("reminded", None)
            yield Event(PROMPT, text)

    def note_reminder(self) -> None:
        """hyphae asked for a save. The answer to that must not replace the agent's answer to the user."""
        self.memory["reminded"] = True

    def reply(self, text: object) -> Iterator[Event]:
        if as_text(text).strip() and not self.memory.get("reminded"):
            yield Event(REPLY, as_text(text).strip())


def edit(path: object) -> Iterator[Event]:
    if as_text(path):
        yield Event(EDIT, as_text(path))


def command_result(command: object, *, failed: bool, exit_code: int = 0, output: str = "") -> Iterator[Event]:
    if line := without_here_document(as_text(command)):
        yield Event(FAILED, line, exit_code, output) if failed else Event(PASSED, line)


def without_here_document(command: str) -> str:
    """A here-document is a file's contents, which a draft never holds."""
    if "<<" in command:
        document = r"""(?ms)<<-?[ \t]*['"\\]?([A-Za-z_]\w*+)['"]?([^\n]*+)\n.*?(?:^\t*\1$|\Z)"""
        command = re.sub(document, r"<<…\2", command)
    return _both_ends(command.strip())


def todo_list(items: Iterable[Row], text_key: str) -> Iterator[Event]:
    open_items = [as_text(item.get(text_key)) for item in items if item.get("status") not in _FINISHED]
    yield Event(TODOS, "\n".join(" ".join(item.split()) for item in open_items if item.strip()))


def without_tags(text: str, *tags: str) -> str:
    """`text` without the blocks that the host wrapped in these tags. One that is never closed runs to the end."""
    for tag in tags:
        if f"<{tag}" in text:
            text = re.sub(rf"(?s)<{tag}\b.*?(?:</{tag}>|\Z)", "", text)
    return text.strip()


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def texts_of(content: object) -> list[str]:
    """The texts of a message, whose content is either one string or a list of parts."""
    if isinstance(content, list):
        return [as_text(part.get("text")) for part in content if isinstance(part, dict) and not part.get("thought")]
    return [as_text(content)]


def _both_ends(text: str) -> str:
    if len(text) <= 3 * _KEPT_OF_EACH_END:
        return text
    left_out = len(text) - 2 * _KEPT_OF_EACH_END
    return f"{text[:_KEPT_OF_EACH_END]}\n[… {left_out} characters …]\n{text[-_KEPT_OF_EACH_END:]}"
