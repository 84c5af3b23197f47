"""Claude Code's transcript. Each row names its parent, and a tool's call and its result are separate rows."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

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

# Rows with the user's role that the user did not write, by how they begin.
_NOT_TYPED = (
    "<local-command-", "<bash-stdout>", "<bash-stderr>", "<task-notification>", "<teammate-message",
    "Stop hook feedback:",
)  # fmt: skip
_ADDED_TO_PROMPTS = ("system-reminder", "ide_opened_file", "ide_selection", "user-prompt-submit-hook")
# These work the host itself, and say nothing to the agent.
_HOST_COMMANDS = (
    "/clear", "/compact", "/config", "/context", "/cost", "/exit", "/help", "/hooks", "/login", "/logout", "/mcp",
    "/model", "/permissions", "/quit", "/resume", "/rewind", "/status", "/usage",
)  # fmt: skip
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SUBAGENT_TOOLS = ("Agent", "Task")
_REFUSED, _REASON = "The user doesn't want to proceed with this tool use", "the user said:"
_AFTER_REASON = "\n\nNote: The user's next message"
_AFTER_SUMMARY = ("\nIf you need specific details from before compaction", "\nContinue the conversation from where")


class ClaudeReader(Reader):
    MARKS = (b'"message"', b'"parentUuid"', b'"queued_command"', b'"queue-operation"')

    def find_transcript(self, named: str) -> str:
        """After a move to a work tree, the hook names that tree's folder while the file is still in another."""
        if os.path.lexists(named):
            return named
        path = Path(named)
        elsewhere = (folder / path.name for folder in path.parent.parent.glob("*"))
        return next((str(file) for file in elsewhere if os.path.isfile(file)), named)

    def subagent_files(self, transcript: str, session_id: str) -> Iterable[Path]:
        return Path(transcript.removesuffix(".jsonl"), "subagents").glob("*.jsonl")

    def read_row(self, row: Row) -> Iterator[Event]:
        if row.get("isSidechain") and not self.of_subagent:
            return  # the "user" of these rows is the agent
        for name, key in (("folder", "cwd"), ("branch", "gitBranch")):
            self.memory[name] = as_text(row.get(key)) or self.memory.get(name, "")
        if "entrypoint" in row:
            self.memory["headless"] = row["entrypoint"] == "sdk-cli"
        yield from self._rewind(row)
        if row["type"] == "assistant":
            yield from self._assistant_row(row)
        elif row["type"] == "user":
            yield from self._user_row(row)
        elif row["type"] == "queue-operation":
            yield from self._queue_operation(row["operation"], text_of(row.get("content")))
        elif row["type"] == "attachment" and (attached := row["attachment"])["type"] == "queued_command":
            is_typed = attached.get("commandMode", "prompt") == "prompt" and _is_human(attached)
            yield from self._message(attached["prompt"], is_typed=is_typed)

    def read_hook(self, given: Row) -> Iterator[Event]:
        if given.get("hook_event_name") == "StopFailure":
            cause = as_text(given.get("last_assistant_message") or given.get("error"))
            yield from step(Kind.CUT_SHORT, cause or "An error ended this turn.")
        else:
            yield from super().read_hook(given)
        yield from self._still_queued()

    def _rewind(self, row: Row) -> Iterator[Event]:
        """Rewound rows stay in the file. The next one shows the rewind, by naming an earlier row as its parent."""
        if not (own_id := as_text(row.get("uuid"))):
            return
        parent = as_text(row.get("parentUuid") or row.get("logicalParentUuid"))
        last, self.memory["last_row"] = self.memory.get("last_row"), digest(own_id)
        if digest(parent) == last:
            self.memory["linked"] = True
        elif not last or row["type"] not in ("user", "attachment") or _results_in(row) or row.get("isCompactSummary"):
            return  # tools that run side by side make forks too
        elif parent and (end := self.end_of_row("uuid", parent)):
            yield Event(Happening.REWIND, number=end)
        elif not parent and self.memory.get("linked"):
            yield Event(Happening.REWIND, number=0)

    def _user_row(self, row: Row) -> Iterator[Event]:
        content = row["message"]["content"]
        if results := _results_in(row):
            for block in results:
                yield from self._result(block, row)
        elif row.get("isCompactSummary"):
            summary = text_of(content).split("Summary:", 1)[-1]
            for boilerplate in _AFTER_SUMMARY:
                summary = summary.partition(boilerplate)[0]
            yield from step(Kind.SUMMARY, summary)
        elif not row.get("isMeta"):
            if row.get("promptSource") == "typed":  # so it is no queued prompt's second row, whatever its text
                self.memory.pop("told", None)
            yield from self._message(content, is_typed=_is_human(row))

    def _message(self, content: object, *, is_typed: bool) -> Iterator[Event]:
        whole = text_of(content).lstrip()
        if whole.startswith("[Request interrupted by user"):
            yield Event(Kind.CUT_SHORT, INTERRUPTED)
        elif whole.startswith("<task-notification>"):  # from a subagent in the background
            yield from step(Kind.FINDINGS, inside_tag(whole, "result"))
        elif is_typed and (text := _typed(content)):
            self.take("queued", text)
            if not self.take("told", text):
                yield from prompt(text)

    def _queue_operation(self, operation: str, content: str) -> Iterator[Event]:
        """A prompt that was typed during a turn may stand in no other row."""
        queued, text = self.memory.setdefault("queued", {}), _typed(content)
        if operation == "enqueue" and text:
            self.remember("queued", text, {"text": text})
        elif operation == "remove":  # the running turn has taken it in
            yield from self._still_queued(text)
        elif operation == "popAll":  # the user took them back
            queued.clear()
        elif operation == "dequeue" and queued:  # a row of its own follows
            del queued[next(iter(queued))]

    def _still_queued(self, only: str = "") -> Iterator[Event]:
        queued = self.memory.get("queued", {})
        for key in [key for key in queued if not only or key == digest(only)]:
            self.memory.setdefault("told", {})[key] = {"once": True}
            yield from prompt(queued.pop(key)["text"])

    def _assistant_row(self, row: Row) -> Iterator[Event]:
        message = row["message"]
        if row.get("isApiErrorMessage"):
            yield from step(Kind.CUT_SHORT, text_of(message["content"]))
        elif message.get("model") != "<synthetic>":
            yield from said(text_of(message["content"]))
        for block in _blocks(message["content"], "tool_use"):
            tool, given = block["name"], block["input"]
            self.remember("unanswered", block["id"], {"tool": tool, "subject": _subject(tool, given)})
            if tool == "TodoWrite":
                yield from todo_list(given["todos"], "content")
            elif tool == "TaskUpdate" and (task := self.memory.get("tasks", {}).get(str(given["taskId"]))):
                task.update({key: as_text(given[key]) for key in ("subject", "status") if key in given})
                yield from todo_list(self.memory["tasks"].values(), "subject")

    def _result(self, block: Row, row: Row) -> Iterator[Event]:
        if not (call := self.take("unanswered", block["tool_use_id"])):
            return
        tool, subject, text = call["tool"], call["subject"], text_of(block.get("content"))
        details = row["toolUseResult"] if isinstance(row.get("toolUseResult"), dict) else {}
        if block.get("is_error"):
            yield from _failure(tool, subject, text, row)
        elif tool == "Bash":
            yield from command(subject, output=text)
        elif tool in _EDITING_TOOLS:
            yield from edit(subject)
        elif tool == "ExitPlanMode":
            yield from step(Kind.PLAN, details.get("plan") or subject or text.partition("## Approved Plan:")[2])
        elif tool == "AskUserQuestion":
            yield from answers(details["answers"].items()) if details.get("answers") else step(Kind.ANSWER, text)
        elif tool in _SUBAGENT_TOOLS and details.get("status") != "async_launched":
            yield from step(Kind.FINDINGS, text_of(details.get("content")) or text.partition("\nagentId: ")[0])
        elif tool == "TaskCreate":
            tasks = self.memory.setdefault("tasks", {})
            tasks[str(details["task"]["id"])] = {"subject": subject}
            yield from todo_list(tasks.values(), "subject")


def _subject(tool: str, given: Row) -> str:
    """All of a call that its result will need."""
    if tool == "Bash":
        return without_here_document(given["command"])
    if tool in _EDITING_TOOLS:
        return as_text(given.get("file_path") or given.get("notebook_path"))
    return as_text(given.get({"ExitPlanMode": "plan", "TaskCreate": "subject"}.get(tool, "")))


def _failure(tool: str, subject: str, text: str, row: Row) -> Iterator[Event]:
    what = "the plan" if tool == "ExitPlanMode" else f"{tool} `{subject}`" if subject else tool
    first_line, _, output = text.partition("\n")
    if tool == "Bash" and (code := first_line.removeprefix("Exit code ")).isdecimal():
        yield from command(subject, output=output, exit_code=int(code[:9]), failed=True)
    elif _REFUSED in first_line or _REASON in first_line:
        yield from refusal(what, text.partition(_REASON)[2].partition(_AFTER_REASON)[0])
    elif as_text(row.get("permissionDecision", {}).get("source")).startswith(("user_reject", "user_abort")):
        yield from refusal(what, text)  # in an editor or another front end, whose text is the reason alone
    elif tool in _SUBAGENT_TOOLS:
        yield from step(Kind.FINDINGS, f"It failed: {text}")


def _typed(content: object) -> str:
    texts = [without_tags(text, *_ADDED_TO_PROMPTS) for text in texts_of(content)]
    text = "\n".join(text for text in texts if not text.startswith(_NOT_TYPED)).strip()
    if text.startswith(("<command-name>", "<command-message>")):
        name, request = inside_tag(text, "command-name"), inside_tag(text, "command-args")
        return "" if name in _HOST_COMMANDS and not request else f"{name} {request}".strip()
    if text.startswith("<bash-input>"):
        return f"! {without_here_document(inside_tag(text, 'bash-input'))}"
    return text


def _is_human(row: Row) -> bool:
    return bool((row.get("origin") or {}).get("kind", "human") == "human")


def _results_in(row: Row) -> list[Row]:
    return _blocks(row.get("message", {}).get("content"), "tool_result")


def _blocks(content: object, kind: str) -> list[Row]:
    parts = content if isinstance(content, list) else []
    return [part for part in parts if isinstance(part, dict) and part.get("type") == kind]
