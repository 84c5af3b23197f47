"""Claude Code. A server inherits its environment, so nothing needs forwarding."""

from __future__ import annotations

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
    without_here_document,
    without_tags,
)

# Rows with the user's role that the user did not write, by how they begin.
_NOT_TYPED = (
    "<command-name>", "<command-message>", "<local-command-", "<bash-", "[Request interrupted by user",
    "<task-notification>", "<teammate-message", "Stop hook feedback:",
)  # fmt: skip
_ADDED_TO_PROMPTS = ("system-reminder", "ide_opened_file", "ide_selection", "user-prompt-submit-hook")
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_MOST_WAITING_CALLS = 50


class ClaudeReader(Reader):
    """A tool's call and its result are separate rows, so a call waits in `memory` until its result comes."""

    MARKS = (b'"message"', b'"queued_command"', b'"hook_additional_context"')

    def folder(self, row: Row) -> str:
        return as_text(row.get("cwd"))

    def read_row(self, row: Row) -> Iterator[Event]:
        self.branch = as_text(row.get("gitBranch")) or self.branch
        if row.get("isSidechain"):  # Claude Code has delegated a task, and the "user" in these rows is the agent
            return
        if row["type"] == "assistant":
            yield from self._assistant_row(row)
        elif row["type"] == "user":
            yield from self._user_row(row)
        elif row["type"] == "attachment":
            yield from self._attachment(row["attachment"])

    def _attachment(self, attachment: Row) -> Iterator[Event]:
        """A prompt that was typed during a turn may stand nowhere else."""
        if attachment["type"] == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            yield from self._typed(attachment, attachment["prompt"])
        elif attachment.get("hookEvent") == "Stop" and OWN_MARK in str(attachment.get("content")):
            self.note_reminder()

    def _user_row(self, row: Row) -> Iterator[Event]:
        content = row["message"]["content"]
        results = [block for block in _blocks(content) if block.get("type") == "tool_result"]
        for block in results:
            yield from self._result(block, row.get("toolUseResult"))
        if as_text(content).startswith("Stop hook feedback:") and OWN_MARK in content:
            self.note_reminder()
        if not (results or row.get("isMeta") or row.get("isCompactSummary")):
            yield from self._typed(row, content)

    def _typed(self, row: Row, content: object) -> Iterator[Event]:
        if (row.get("origin") or {}).get("kind", "human") == "human":
            texts = [without_tags(text, *_ADDED_TO_PROMPTS) for text in texts_of(content)]
            yield from self.prompt("\n".join(text for text in texts if not text.startswith(_NOT_TYPED)))

    def _assistant_row(self, row: Row) -> Iterator[Event]:
        message = row["message"]
        if not row.get("isApiErrorMessage") and message.get("model") != "<synthetic>":
            yield from self.reply("\n".join(texts_of(message["content"])))
        for block in _blocks(message["content"]):
            if block.get("type") == "tool_use":
                yield from self._call(block["id"], block["name"], block["input"])

    def _call(self, call_id: str, tool: str, given: Row) -> Iterator[Event]:
        tasks = self.memory.get("tasks", {})
        if tool == "Bash" and not given.get("run_in_background"):
            self._await(call_id, tool, without_here_document(given["command"]))
        elif tool in _EDITING_TOOLS:
            self._await(call_id, tool, as_text(given.get("file_path") or given.get("notebook_path")))
        elif tool == "TaskCreate":
            self._await(call_id, tool, as_text(given["subject"]))
        elif tool == "TaskUpdate" and (task := tasks.get(str(given["taskId"]))):
            task.update({key: as_text(given[key]) for key in ("subject", "status") if key in given})
            yield from todo_list(tasks.values(), "subject")
        elif tool == "TodoWrite":
            yield from todo_list(given["todos"], "content")

    def _await(self, call_id: str, tool: str, subject: str) -> None:
        calls = self.memory.setdefault("calls", [])
        calls[:] = [*calls[-_MOST_WAITING_CALLS:], [call_id[-12:], tool, subject]]  # a whole id looks like a secret

    def _result(self, block: Row, details: object) -> Iterator[Event]:
        calls = self.memory.get("calls", [])
        call = next((call for call in reversed(calls) if call[0] == block["tool_use_id"][-12:]), None)
        if not call:
            return
        calls.remove(call)
        _, tool, subject = call
        if tool == "Bash" and block.get("is_error"):
            first_line, _, output = "\n".join(texts_of(block["content"])).partition("\n")
            # Any other error means that the command was refused or cancelled, and never ran to its end.
            if (code := first_line.removeprefix("Exit code ")).isdecimal():
                yield from command_result(subject, failed=True, exit_code=int(code[:9]), output=output)
        elif block.get("is_error"):
            return
        elif tool == "Bash":
            yield from command_result(subject, failed=False)
        elif tool == "TaskCreate" and isinstance(details, dict):
            tasks = self.memory.setdefault("tasks", {})
            tasks[str(details["task"]["id"])] = {"subject": subject}
            yield from todo_list(tasks.values(), "subject")
        elif tool in _EDITING_TOOLS:
            yield from edit(subject)


def _blocks(content: object) -> list[Row]:
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


READER = ClaudeReader
