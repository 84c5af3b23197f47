"""goose. Its hooks live only in plugins. A server inherits its environment, so nothing needs forwarding."""

from __future__ import annotations

from collections.abc import Iterator

from hyphae.hosts.layout import NAME
from hyphae.machine.drafts.reader import Event, Reader, Row, as_text, command_result, edit

_PLUGIN = f".agents/plugins/{NAME}"
_STEP_EVENTS = ("UserPromptSubmit", "AfterFileEdit", "AfterShellExecution", "PostToolUseFailure")


class GooseReader(Reader):
    """Reads the hooks' input alone, since goose names no transcript."""

    def read_hook(self, given: Row, from_transcript: list[Event]) -> Iterator[Event]:
        event, arguments = given.get("event"), given.get("tool_input") or {}
        subject = given.get("matcher_context")  # the prompt, the path or the command
        if event == "UserPromptSubmit":
            yield from self.prompt(given.get("message") or subject)
        elif event == "AfterFileEdit":
            yield from edit(arguments.get("path") or subject)
        elif event == "AfterShellExecution":
            yield from command_result(arguments.get("command") or subject, failed=False)
        elif event == "PostToolUseFailure" and as_text(given.get("tool_name")).endswith("shell"):
            output = as_text(given.get("error") or given.get("tool_output"))
            yield from command_result(arguments.get("command"), failed=True, output=output)
        else:
            yield from super().read_hook(given, from_transcript)


READER = GooseReader
