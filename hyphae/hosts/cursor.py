"""Cursor. It does not say what a server inherits, so the variables are named."""

from __future__ import annotations

from hyphae.hosts.layout import NAME, Hooks, Layout, Server, Switch, settings_place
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
