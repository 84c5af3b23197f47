"""Cursor. It does not say what a server inherits, so the variables are named."""

from __future__ import annotations

from collections.abc import Iterator

from hyphae.hosts.layout import NAME, Hooks, Layout, Server, Switch, settings_place
from hyphae.hosts.reader import Event, Reader, Row, edit
from hyphae.hosts.variables import FORWARDED, references

_STEP_EVENTS = ("beforeSubmitPrompt", "afterFileEdit", "afterAgentResponse")


def layout(project_root: str | None) -> Layout:
    servers = settings_place(project_root, ".cursor", "mcp.json")
    hooks = settings_place(project_root, ".cursor", "hooks.json")
    variables = references(list(FORWARDED), "${{env:{}}}", shared=bool(project_root))
    notes = [
        "Cursor asks before each tool call until you allow hyphae's tools.",
        "Cursor also runs Claude Code's hooks: with both set up, a session may be told twice.",
    ]
    if project_root:
        notes.append("Cursor runs a project's hooks only in a workspace that you have trusted.")
    return Layout(
        Server(servers, settings={"type": "stdio", "env": variables}),
        Hooks(hooks, "sessionStart", "stop", step_events=_STEP_EVENTS, grouped=False, skeleton={"version": 1}),
        notes,
        [Switch("the server", servers, ("mcpServers", NAME, "disabled"), True)],
    )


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
