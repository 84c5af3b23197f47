"""Cursor. It does not say what a server inherits, so the variables are named."""

from __future__ import annotations

from collections.abc import Iterator

from hyphae.machine.drafts.reader import Event, Reader, Row, edit

_STEP_EVENTS = ("beforeSubmitPrompt", "afterFileEdit", "afterAgentResponse")


class CursorReader(Reader):
    """Reads the hooks' input alone. It does not give a command's exit code, so these drafts have no failing command."""

    def read_hook(self, given: Row, from_transcript: list[Event]) -> Iterator[Event]:
        event = given.get("hook_event_name")
        if event == "beforeSubmitPrompt":
            yield from self.prompt(given.get("prompt"))
        elif event == "afterFileEdit":
            yield from edit(given.get("file_path"))
        elif event == "afterAgentResponse":
            yield from self.reply(given.get("text"))


READER = CursorReader
