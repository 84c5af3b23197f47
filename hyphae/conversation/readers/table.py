"""Each host's reader by the host's name, and the two small ones that have only hooks to go by."""

from collections.abc import Iterator

from hyphae.conversation.model import Kind
from hyphae.conversation.readers.claude import ClaudeReader
from hyphae.conversation.readers.codex import CodexReader
from hyphae.conversation.readers.copilot import CopilotReader
from hyphae.conversation.readers.gemini import GeminiReader
from hyphae.conversation.readers.opencode import OpenCodeReader
from hyphae.conversation.readers.reader import INTERRUPTED, Event, Reader, Row, as_text, command, edit, prompt, said

# The hosts whose sessions are known from their hooks' input alone.


class CursorReader(Reader):
    def read_hook(self, given: Row) -> Iterator[Event]:
        event = given.get("hook_event_name")
        if event == "beforeSubmitPrompt":
            yield from prompt(given.get("prompt"))
        elif event == "afterFileEdit":
            yield from edit(given.get("file_path"))
        elif event == "afterAgentResponse":
            yield from said(given.get("text"))
        elif event == "afterShellExecution":
            yield from command(given.get("command"), output=given.get("output"), folder=given.get("cwd"))
        elif event == "postToolUseFailure" and given.get("tool_name") == "Shell":
            arguments, output = given["tool_input"], given.get("error_message") or given.get("error")
            folder = arguments.get("cwd") or arguments.get("working_directory") or given.get("cwd")
            yield from command(arguments["command"], output=output, failed=True, folder=folder)
        elif event == "stop" and given.get("status") in ("aborted", "error"):
            yield Event(Kind.CUT_SHORT, INTERRUPTED if given["status"] == "aborted" else "An error ended this turn.")


class GooseReader(Reader):
    def read_hook(self, given: Row) -> Iterator[Event]:
        event, arguments = given.get("event"), given.get("tool_input") or {}
        subject = given.get("matcher_context")  # the prompt, the path or the command
        if event == "UserPromptSubmit":
            yield from prompt(given.get("message") or subject)
        elif event == "AfterFileEdit":
            yield from edit(arguments.get("path") or subject)
        elif event == "AfterShellExecution":
            yield from command(arguments.get("command") or subject)
        elif event == "PostToolUseFailure" and as_text(given.get("tool_name")).endswith("shell"):
            yield from command(arguments["command"], output=given.get("error") or given.get("tool_output"), failed=True)
        else:
            yield from super().read_hook(given)


READERS: dict[str, type[Reader]] = {
    "claude": ClaudeReader,
    "codex": CodexReader,
    "copilot": CopilotReader,
    "cursor": CursorReader,
    "gemini": GeminiReader,
    "goose": GooseReader,
    "opencode": OpenCodeReader,
}
