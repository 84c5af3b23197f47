"""Copilot CLI's `events.jsonl`. A subagent's rows stand among its parent's, and name the call that started it."""

from collections.abc import Iterator

from hyphae.conversation.model import Kind
from hyphae.conversation.readers.reader import (
    INTERRUPTED,
    Event,
    Reader,
    Row,
    answers,
    as_text,
    command,
    edit,
    prompt,
    refusal,
    said,
    step,
    without_here_document,
)

_REFUSED = "The user rejected this tool call."


class CopilotReader(Reader):
    MARKS = (b'.message"', b'"tool.execution_', b'"session.', b'"abort"')

    def read_row(self, row: Row) -> Iterator[Event]:
        kind, data = row["type"], row["data"]
        if kind == "tool.execution_start":
            self.remember("unanswered", data["toolCallId"], {"tool": data["toolName"], "subject": _subject(data)})
        elif kind == "tool.execution_complete":
            yield from _result(self.take("unanswered", data["toolCallId"]), data)
        elif row.get("agentId") or data.get("parentToolCallId"):
            return
        elif kind == "user.message" and data.get("source", "user") == "user":
            yield from prompt(data["content"])
        elif kind == "assistant.message":
            yield from said(data["content"])
        elif kind == "system.message":
            self.memory["headless"] = "running in non-interactive mode" in data["content"][:500]
        elif kind in ("session.start", "session.resume", "session.context_changed"):
            self.memory["folder"] = as_text(data.get("context", data)["cwd"])
        elif kind == "session.compaction_complete":
            yield from step(Kind.SUMMARY, data.get("summaryContent"))
        elif kind in ("session.error", "abort"):
            yield from step(Kind.CUT_SHORT, data.get("message", INTERRUPTED))


def _subject(call: Row) -> str:
    given = call["arguments"] if isinstance(call["arguments"], dict) else {}  # a patch is one text
    texts = (as_text(given.get(key)) for key in ("command", "path", "question", "summary"))
    return without_here_document(next(filter(None, texts), ""))


def _result(call: Row, data: Row) -> Iterator[Event]:
    tool, subject = call.get("tool", ""), call.get("subject", "")
    text, error = as_text((data.get("result") or {}).get("content")), as_text((data.get("error") or {}).get("message"))
    if error.startswith(_REFUSED):
        yield from refusal(subject or tool, error.partition("User feedback:")[2])
    elif tool == "bash" and "shellExecution" in data:
        output = text.rpartition("<shellId: ")[0] or text
        yield from command(subject, output=output, exit_code=int(data["shellExecution"]["exitCode"]))
    elif tool == "ask_user" and data["success"]:
        yield from answers([(subject, text.partition(": ")[2] or text)])
    elif tool == "task":
        yield from step(Kind.FINDINGS, text)
    for changed in data.get("fileEdits", ()):
        yield from edit(changed["path"])
