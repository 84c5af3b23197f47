"""Gemini CLI. It hides variables whose names look secret, and counts a hook's timeout in milliseconds."""

from __future__ import annotations

from hyphae.hosts.folders import absolute_variable
from hyphae.hosts.layout import NAME, Hooks, Layout, Place, Server, Switch, home
from hyphae.hosts.variables import FORWARDED, references


def layout(project_root: str | None) -> Layout:
    settings = Place(project_root or absolute_variable("GEMINI_CLI_HOME") or home(), ".gemini/settings.json")
    hidden = [name for name in FORWARDED if "AUTH" in name]
    return Layout(
        Server(settings, settings={"env": references(hidden, "${}", shared=bool(project_root))}),
        # Only the prompt's hook reaches the model after a resume or /clear, and names the real transcript then.
        Hooks(settings, stop_event="AfterAgent", step_events=["BeforeAgent"], timeout=10_000),
        [
            "Gemini CLI starts the server and the hooks only in a folder that you have trusted.",
            "To save with nobody there to approve, as under `gemini -p`, put this rule in "
            '~/.gemini/policies/hyphae.toml: rule = [{mcpName = "hyphae", toolName = "hyphae_sporulate", '
            'decision = "allow", priority = 200}]. Drafts need no approval.',
        ],
        [Switch("the server", settings, ("mcp", "excluded"), NAME)],
    )
