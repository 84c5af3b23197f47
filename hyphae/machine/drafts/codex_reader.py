"""Codex. It empties a server's environment, and forwards by name those of `env_vars` that are set."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from hyphae.machine.drafts.reader import (
    OWN_MARK,
    Event,
    Reader,
    Row,
    as_text,
    command_result,
    edit,
    texts_of,
    todo_list,
)

# The editor extension puts the open files and the selection before this heading.
_REQUEST_HEADING = "## My request for Codex:"
_HOW_TO_APPROVE = "Start codex and approve them under /hooks"


class CodexReader(Reader):
    """Reads the `item_completed` events, which are alike whether the model calls tools directly or from JavaScript."""

    MARKS = (b'"item_completed"', b'"session_meta"', b'"turn_context"', b"update_plan")

    def folder(self, row: Row) -> str:
        if row["type"] in ("session_meta", "turn_context"):
            self.memory["folder"] = as_text(row["payload"].get("cwd")) or self.memory.get("folder", "")
        return as_text(self.memory.get("folder"))

    def read_row(self, row: Row) -> Iterator[Event]:
        payload = row["payload"]
        if payload.get("type") == "item_completed":
            yield from self._item(payload["item"])
        elif payload.get("type") == "function_call" and payload["name"] == "update_plan":
            yield from todo_list(json.loads(payload["arguments"])["plan"], "step")
        elif payload.get("type") == "custom_tool_call" and "tools.update_plan(" in payload["input"]:
            steps = _steps_in_script(payload["input"].rpartition("tools.update_plan(")[2])
            yield from todo_list(steps, "step") if steps else ()

    def _item(self, item: Row) -> Iterator[Event]:
        kind = item["type"]
        if kind == "UserMessage":
            yield from self.prompt("\n".join(texts_of(item["content"])).rpartition(_REQUEST_HEADING)[2])
        elif kind == "AgentMessage":
            yield from self.reply("\n".join(texts_of(item["content"])))
        elif kind == "HookPrompt" and OWN_MARK in "".join(texts_of(item["fragments"])):
            self.note_reminder()
        elif kind == "FileChange" and item.get("status", "completed") == "completed":
            for path, change in item["changes"].items():
                yield from edit(change.get("move_path") or path)
        elif kind == "CommandExecution" and isinstance(code := item.get("exit_code"), int):
            output = as_text(item.get("aggregated_output"))
            yield from command_result(_command_line(item["command"]), failed=code != 0, exit_code=code, output=output)


def _command_line(words: list[str] | str) -> str:
    if isinstance(words, str):
        return words
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)


def _steps_in_script(script: str) -> list[Row]:
    """The plan in a JavaScript literal, whose keys may be bare and whose strings may have any kind of quote."""
    pairs = re.findall(r"""\b(step|status)["']?\s*:\s*(["'`])((?:\\.|(?!\2)[^\\])*+)\2""", script[:20_000])
    values = {key: [_unescaped(text) for name, _, text in pairs if name == key] for key in ("step", "status")}
    return [{"step": step, "status": status} for step, status in zip(values["step"], values["status"], strict=False)]


def _unescaped(literal: str) -> str:
    try:
        return str(json.loads(f'"{literal}"'))
    except ValueError:
        return literal.replace("\\'", "'")


READER = CodexReader
