"""Codex's transcript. A session keeps the format that it began in, of which there are two.

The newer one has an `item_completed` event for all that happened, whether the model calls its tools directly or from
JavaScript. The older one has `user_message` and `agent_message` events, and commands stand in the model's own calls.
"""

import json
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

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
    edit,
    first_row,
    inside_tag,
    prompt,
    refusal,
    said,
    step,
    text_of,
    todo_list,
    without_here_document,
)

# The editor extension and the desktop app put the open files and the selection before this heading.
_REQUEST_HEADING = r"(?m)^## My request(?: for Codex)?:"
_BEFORE_SUMMARY = "Another language model started to solve this problem"
_FARTHEST_REWIND = 100  # in turns
_SHELL_TOOLS = ("exec_command", "shell", "shell_command")
_EXIT_CODE = r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,9})$"
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"


class CodexReader(Reader):
    MARKS = (
        b'"event_msg"', b'"session_meta"', b'"turn_context"', b'"compacted"', b'_call"', b'_call_output"',
        b"<subagent_notification>", CONTINUATION.encode(),
    )  # fmt: skip

    def subagent_files(self, transcript: str, session_id: str) -> Iterable[Path]:
        """They lie among the sessions of the day on which they began."""
        path = Path(transcript)
        today = path.parent.parent.parent.parent / time.strftime("%Y/%m/%d")
        later = (file for folder in {path.parent, today} for file in folder.glob("*.jsonl") if file.name > path.name)
        return [file for file in later if _caller_of(str(file)) == session_id] if session_id else []

    def is_subagents(self, transcript: str) -> bool:
        return bool(_caller_of(transcript))

    def read_row(self, row: Row) -> Iterator[Event]:
        for event in self._row(row, row["payload"]):
            if event.kind == Happening.PROMPT and isinstance(row.get("ordinal"), int):
                self.memory["prompts_at"] = [*self.memory.get("prompts_at", [])[-_FARTHEST_REWIND:], row["ordinal"]]
            yield event

    def _row(self, row: Row, payload: Row) -> Iterator[Event]:
        if base := payload.get("history_base"):  # a rewind begins a new file, which says how much of the old one holds
            known = self.memory.get("prompts_at", [])
            self.memory["prompts_at"] = kept = [at for at in known if at < base["end_ordinal_exclusive"]]
            yield Event(Happening.ROLLBACK, number=len(known) - len(kept))
        if row["type"] in ("session_meta", "turn_context"):
            self.memory["folder"] = as_text(payload.get("cwd")) or self.memory.get("folder", "")
            if source := payload.get("source"):
                self.memory["headless"] = source == "exec"
        elif row["type"] == "compacted":
            summary = payload["message"]
            yield from step(
                Kind.SUMMARY, summary.partition("\n")[2] if summary.startswith(_BEFORE_SUMMARY) else summary
            )
        elif row["type"] == "event_msg":
            yield from self._event(payload["type"], payload)
        elif payload["type"] in ("function_call", "custom_tool_call"):
            yield from self._call(payload)
        elif payload["type"] in ("function_call_output", "custom_tool_call_output"):
            yield from self._result(self.take("unanswered", payload["call_id"]), text_of(payload["output"]))
        elif payload.get("role") == "assistant" and CONTINUATION in (text := text_of(payload["content"])):
            yield from said(text)
        elif (text := text_of(payload["content"])).startswith("<subagent_notification>"):
            yield from step(Kind.FINDINGS, json.loads(inside_tag(text, "subagent_notification"))["status"]["completed"])

    def read_hook(self, given: Row) -> Iterator[Event]:
        yield from super().read_hook(given)
        if given.get("hook_event_name") == "Interrupt":
            yield Event(Kind.CUT_SHORT, INTERRUPTED)

    def _event(self, kind: str, event: Row) -> Iterator[Event]:
        if kind == "item_completed":
            self.take("unanswered", as_text(event["item"].get("id")))
            yield from self._item(event["item"])
        elif kind == "user_message":
            self.memory["older_format"] = True
            yield from _request(event["message"])
        elif kind == "agent_message":
            yield from said(event["message"])
        elif kind == "exec_command_end" and self.memory.get("older_format"):
            self.take("unanswered", as_text(event.get("call_id")))
            yield from _execution(event)
        elif kind == "patch_apply_end" and self.memory.get("older_format"):
            self.take("unanswered", as_text(event.get("call_id")))
            yield from _changes(event) if event.get("success", True) else ()
        elif kind == "thread_rolled_back":
            yield Event(Happening.ROLLBACK, number=int(event["num_turns"]))
        elif kind == "turn_aborted":
            yield Event(Kind.CUT_SHORT, INTERRUPTED)
        elif kind == "error" or (kind == "task_complete" and event.get("error")):
            yield from step(Kind.CUT_SHORT, event.get("error", event)["message"])

    def _item(self, item: Row) -> Iterator[Event]:
        kind = item["type"]
        if kind == "UserMessage":
            self.memory["older_format"] = False  # the turns that hyphae wrote may be in the other
            yield from _request(text_of(item["content"]))
        elif kind == "AgentMessage":
            yield from said(text_of(item["content"]))
        elif kind == "Plan":
            yield from step(Kind.PLAN, item["text"])
        elif kind == "FileChange":
            yield from _changes(item)
        elif kind == "CommandExecution":
            yield from _execution(item)
        elif kind == "CollabAgentToolCall":
            for state in item["agents_states"].values():
                yield from step(Kind.FINDINGS, state.get("completed")) if isinstance(state, dict) else ()

    def _call(self, call: Row) -> Iterator[Event]:
        tool, script = call["name"], as_text(call.get("input"))
        given = json.loads(call["arguments"]) if "arguments" in call else {}
        if tool == "update_plan":
            yield from todo_list(given["plan"], "step")
        elif tool == "exec" and (steps := _steps_in_script(script)):
            yield from todo_list(steps, "step")
        elif tool == "request_user_input":
            questions = [[question["id"], question["question"]] for question in given["questions"]]
            self.remember("unanswered", call["call_id"], {"questions": questions})
        elif tool in _SHELL_TOOLS and self.memory.get("older_format"):
            line = _command_line(given.get("cmd") or given["command"])
            self.remember("unanswered", call["call_id"], {"command": line, "folder": given.get("workdir")})
        elif tool == "apply_patch" and self.memory.get("older_format"):
            self.remember("unanswered", call["call_id"], {"paths": re.findall(_PATCHED_FILE, script or given["input"])})

    def _result(self, call: Row, report: str) -> Iterator[Event]:
        if "questions" in call:
            given = json.loads(report)["answers"]
            yield from answers((text, given[key]["answers"]) for key, text in call["questions"] if key in given)
        elif "command" in call and "rejected by user" in report[:200]:
            yield from refusal(f"`{call['command']}`")
        elif "command" in call:
            code, output = _outcome(report)
            yield from command(call["command"], output=output, exit_code=code, folder=call["folder"])
        elif "paths" in call and "Success" in report:
            for path in call["paths"]:
                yield from edit(path)


def _caller_of(transcript: str) -> str:
    """The session that a subagent's transcript belongs to; empty for any other."""
    about = first_row(transcript).get("payload")
    return as_text(about.get("parent_thread_id")) if isinstance(about, dict) else ""


def _request(text: str) -> Iterator[Event]:
    return prompt(re.split(_REQUEST_HEADING, text)[-1])


def _changes(item: Row) -> Iterator[Event]:
    if item.get("status") == "declined":
        yield from refusal(f"an edit of {', '.join(item['changes'])}")
    elif item.get("status", "completed") == "completed":
        for path, change in item["changes"].items():
            yield from edit(change.get("move_path") or path)


def _execution(item: Row) -> Iterator[Event]:
    line = _command_line(item["command"])
    if item.get("status") == "declined":
        yield from refusal(f"`{line}`")
    elif isinstance(code := item.get("exit_code"), int):
        folder = as_text(item.get("cwd"))
        folder = unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder
        yield from command(line, output=item.get("aggregated_output"), exit_code=code, folder=folder)


def _outcome(report: str) -> tuple[int, str]:
    """A command's exit code and output, from what the model was told."""
    if report.startswith("{"):
        told = json.loads(report)
        return int(told["metadata"]["exit_code"]), as_text(told["output"])
    facts, _, output = report.partition("Output:\n")
    found = re.search(_EXIT_CODE, facts)
    return int(found[1]) if found else 0, output


def _command_line(words: list[str] | str) -> str:
    if not isinstance(words, str):
        words = words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
    return without_here_document(words)


def _steps_in_script(script: str) -> list[Row]:
    """The plan in a JavaScript literal, whose keys may be bare and whose strings may have any kind of quote."""
    _, is_called, plan = script.rpartition("tools.update_plan(")
    pattern = r"""\b(step|status)["']?\s*:\s*(["'`])((?:\\.|(?!\2)[^\\])*+)\2"""
    pairs = re.findall(pattern, plan[:20_000]) if is_called else []
    values = {key: [_unescaped(text) for name, _, text in pairs if name == key] for key in ("step", "status")}
    return [{"step": text, "status": status} for text, status in zip(values["step"], values["status"], strict=False)]


def _unescaped(literal: str) -> str:
    try:
        return str(json.loads(f'"{literal}"'))
    except ValueError:
        return literal.replace("\\'", "'")
