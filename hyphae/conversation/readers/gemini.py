"""Gemini CLI's transcript. It is a log of changes: a message is written again whenever it grows.

Removals are not applied, since a compression removes the first prompts. The recent messages that it then writes again,
under new ids, are skipped instead.
"""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hyphae.conversation.marks import CONTINUATION
from hyphae.conversation.model import Kind
from hyphae.conversation.readers.reader import (
    INTERRUPTED,
    Event,
    Happening,
    Reader,
    Row,
    answers,
    as_text,
    command,
    digest,
    edit,
    first_row,
    inside_tag,
    prompt,
    refusal,
    said,
    step,
    text_of,
    texts_of,
    todo_list,
    without_here_document,
    without_tags,
)
from hyphae.system.files import read_text

# Texts with the user's role that the user did not write, by how they begin.
_NOT_TYPED = (
    "<session_context>", "I ran the following shell command:", "Here is the user's editor context", "System: ",
)  # fmt: skip
# After a prompt that names a file with @, the file's contents follow this line.
_ATTACHED_FILES = "--- Content from referenced files ---"
_AFTER_OUTPUT = ("Error: ", "Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")


class GeminiReader(Reader):
    MARKS = (b'"type"', b'"$patch"', b'"$rewindTo"')

    def find_transcript(self, named: str) -> str:
        """No row names a folder. The host notes it beside the project's transcripts."""
        self.memory["folder"] = read_text(f"{os.path.dirname(os.path.dirname(named))}/.project_root").strip()
        return named

    def subagent_files(self, transcript: str, session_id: str) -> Iterable[Path]:
        return Path(transcript).with_name(session_id).glob("*.jsonl") if session_id.replace("-", "").isalnum() else ()

    def is_subagents(self, transcript: str) -> bool:
        return first_row(transcript).get("kind") == "subagent"

    def read_row(self, row: Row) -> Iterator[Event]:
        kind, content = row.get("type"), row.get("content")
        if "$rewindTo" in row and (end := self.end_of_row("id", row["$rewindTo"])):
            yield Event(Happening.REWIND, number=end - 1)  # that message goes too
        for message in row.get("$set", {}).get("messages") or ():  # how a session that was loaded from a file begins
            if CONTINUATION in (text := text_of(message.get("content"))):
                yield from (event for event in said(text) if event.kind == Happening.CONTINUATION)
        if kind not in ("user", "gemini") or (kind == "gemini" and isinstance(content, str)):
            self.memory.pop("repeating", None)
        if kind == "user" and text_of(content).lstrip().startswith("<state_snapshot>"):
            self.memory["repeating"] = True
            yield from step(Kind.SUMMARY, inside_tag(text_of(content), "state_snapshot"))
        if not self.memory.get("repeating"):
            yield from self._message(as_text(kind), row)

    def read_hook(self, given: Row) -> Iterator[Event]:
        response = as_text(given.get("prompt_response")).strip()
        if response not in ("", "[no response text]"):
            yield Event(Happening.ALL_SAID, response)

    def _message(self, kind: str, row: Row) -> Iterator[Event]:
        text, row_id = text_of(row.get("content")), as_text(row.get("id"))
        if kind == "user" and self._is_new(row_id):
            yield from prompt(typed_text(row.get("displayContent") or row.get("content")))
        elif kind == "gemini" and not text.startswith("[The previous response was interrupted"):
            yield from said(text) if text and self._is_new(row_id and f"{row_id} {text}") else ()
            for number, call in enumerate(row.get("toolCalls") or ()):
                is_over = call.get("status") in ("success", "error", "cancelled")
                if is_over and self._is_new(row_id and f"{row_id} {number}"):
                    yield from self._finished_call(call)
        elif kind == "error":
            yield from step(Kind.CUT_SHORT, text)
        elif kind == "info" and text.startswith("Request cancelled"):
            yield Event(Kind.CUT_SHORT, INTERRUPTED)

    def _finished_call(self, call: Row) -> Iterator[Event]:
        tool, given, status = call["name"], call["args"], call["status"]
        response = call["result"][0]["functionResponse"]["response"] if call.get("result") else {}
        report = (
            as_text(response.get("output")).removeprefix("<untrusted_context>").removesuffix("</untrusted_context>")
        )
        if status == "cancelled":
            subject = without_here_document(as_text(given.get("command") or given.get("file_path")))
            yield from refusal(f"{tool} `{subject}`" if subject else tool)
        elif tool == "run_shell_command":
            yield from _shell_result(given, report.strip())
        elif status != "success":
            return
        elif tool == "write_file" and "/.gemini/tmp/" in report.partition("\n")[0]:  # a plan's text stands only here
            self.remember("plans", "last", {"text": given["content"]})
        elif tool in ("replace", "write_file"):
            yield from edit(given["file_path"])
        elif tool == "write_todos":
            yield from todo_list(given["todos"], "description")
        elif tool == "ask_user":
            chosen = json.loads(report)["answers"]
            yield from answers((given["questions"][int(number)]["question"], text) for number, text in chosen.items())
        elif tool == "exit_plan_mode" and "Plan rejected" in report:
            yield from refusal("the plan", report.partition("User feedback:")[2].partition("\n\nThe plan is stored")[0])
        elif tool == "exit_plan_mode":
            yield from step(Kind.PLAN, self.take("plans", "last").get("text") or report)
        elif tool == "invoke_agent":
            yield from step(Kind.FINDINGS, report.partition("Result:\n")[2] or report)

    def _is_new(self, key: str) -> bool:
        is_new = not key or digest(key) not in self.memory.get("seen", {})
        self.remember("seen", key)
        return is_new


def typed_text(content: object) -> str:
    """What the user typed, of a message with the user's role."""
    texts = [without_tags(text, "hook_context") for text in texts_of(content)]
    return "\n".join(text for text in texts if not text.startswith(_NOT_TYPED)).partition(_ATTACHED_FILES)[0].strip()


def _shell_result(given: Row, report: str) -> Iterator[Event]:
    """The call counts as a success whatever the command did. Only the lines after its output tell."""
    lines = report.split("\n")
    facts: dict[str, str] = {}
    while lines and lines[-1].startswith(_AFTER_OUTPUT) and lines[-1].partition(": ")[0] not in facts:
        name, _, facts[name] = lines.pop().partition(": ")
        if name == "Exit Code":  # anything above it is the command's own
            break
    output = "\n".join(lines).removeprefix("Output: ").removeprefix("(empty)")
    code = int(facts["Exit Code"][:9]) if facts.get("Exit Code", "").isdecimal() else 0
    if report:  # otherwise it never ran
        folder = given.get("dir_path")
        yield from command(given["command"], output=output, exit_code=code, failed="Signal" in facts, folder=folder)
