"""Gemini CLI. It hides variables whose names look secret, and counts a hook's timeout in milliseconds."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator

from hyphae.machine.drafts.reader import (
    PROMPT,
    Event,
    Reader,
    Row,
    as_text,
    command_result,
    edit,
    texts_of,
    todo_list,
    without_tags,
)
from hyphae.system.files import read_text

# Texts with the user's role that the user did not write, by how they begin.
_NOT_TYPED = (
    "<session_context>",
    "I ran the following shell command:",
    "Here is the user's editor context",
    "System: ",
)
# After a prompt that names a file with @, the file's contents follow this line.
_ATTACHED_FILES = "--- Content from referenced files ---"
_AFTER_OUTPUT = ("Error: ", "Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")


class GeminiReader(Reader):
    """The file is a log of changes: a message is written again whenever it grows.

    Removals are not applied, since a compression removes the first prompts. The recent messages that it then writes
    again, under new ids, are skipped instead.
    """

    MARKS = (b'"type"', b'"$patch"')

    @staticmethod
    def project_folder(transcript: str) -> str:
        return read_text(os.path.join(os.path.dirname(os.path.dirname(transcript)), ".project_root")).strip()

    def read_row(self, row: Row) -> Iterator[Event]:
        kind, content = row.get("type"), row.get("content")
        if kind not in ("user", "gemini") or (kind == "gemini" and isinstance(content, str)):
            self.memory.pop("repeating", None)
        if kind == "user" and "".join(texts_of(content)).lstrip().startswith("<state_snapshot>"):
            self.memory["repeating"] = True
        if self.memory.get("repeating"):
            return
        if kind == "user":
            yield from self._prompt(_typed(texts_of(content)))
        elif kind == "gemini":
            yield from self._reply("\n".join(texts_of(content)))
            for call in row.get("toolCalls") or ():
                if call.get("status") in ("success", "error"):
                    yield from _finished_call(call)

    def read_hook(self, given: Row, from_transcript: list[Event]) -> Iterator[Event]:
        """The hook repeats the turn's prompt and joins its replies. They count where the transcript lacks them."""
        if given.get("hook_event_name") != "AfterAgent" or given.get("stop_hook_active") is True:
            return
        prompt, response = _typed([as_text(given.get("prompt"))]), as_text(given.get("prompt_response")).strip()
        if not any(event.kind == PROMPT for event in from_transcript) and self.memory.get("prompt") != _mark(prompt):
            yield from self._prompt(prompt)
        length, _ = last_reply = self.memory.get("reply", [0, 0])
        if _mark(response[-length:]) != last_reply and response != "[no response text]":
            yield from self._reply(response)

    def _prompt(self, text: str) -> Iterator[Event]:
        for event in self.prompt(text):
            self.memory.update(prompt=_mark(text), reply=[0, 0])
            yield event

    def _reply(self, text: str) -> Iterator[Event]:
        for event in self.reply(text):
            self.memory["reply"] = _mark(text.strip())
            yield event


def _typed(texts: list[str]) -> str:
    """What the user typed, of a message with the user's role."""
    texts = [without_tags(text, "hook_context") for text in texts]
    return "\n".join(text for text in texts if not text.startswith(_NOT_TYPED)).partition(_ATTACHED_FILES)[0].strip()


def _mark(text: str) -> list[int]:
    """Enough to know a text again without keeping it."""
    return [len(text), zlib.crc32(text.encode("utf-8", "replace"))]


def _finished_call(call: Row) -> Iterator[Event]:
    tool, given = call["name"], call["args"]
    if tool == "run_shell_command" and not given.get("is_background"):
        response = call["result"][0]["functionResponse"]["response"]
        yield from _shell_result(given["command"], as_text(response.get("output")))
    elif call["status"] == "success" and tool in ("replace", "write_file"):
        yield from edit(given["file_path"])
    elif call["status"] == "success" and tool == "write_todos":
        yield from todo_list(given["todos"], "description")


def _shell_result(command: str, report: str) -> Iterator[Event]:
    """The call counts as a success whatever the command did. Only the lines after its output tell."""
    lines = report.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip().split("\n")
    facts: dict[str, str] = {}
    while lines and lines[-1].startswith(_AFTER_OUTPUT) and lines[-1].partition(": ")[0] not in facts:
        name, _, facts[name] = lines.pop().partition(": ")
        if name == "Exit Code":  # anything above it is the command's own
            break
    output = "\n".join(lines).removeprefix("Output: ").removeprefix("(empty)")
    code = int(facts["Exit Code"][:9]) if facts.get("Exit Code", "").isdecimal() else 0
    if code or "Output: " in report:  # otherwise it was cancelled or refused
        yield from command_result(command, failed=bool(code or "Signal" in facts), exit_code=code, output=output)


READER = GeminiReader
