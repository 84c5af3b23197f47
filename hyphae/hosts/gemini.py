"""Gemini CLI. It hides variables whose names look secret, and counts a hook's timeout in milliseconds."""

from hyphae.hosts.folders import absolute_variable
from hyphae.hosts.layout import NAME, Hooks, Layout, Place, Server, Switch, home
from hyphae.hosts.variables import FORWARDED, references


def layout(project_root: str | None) -> Layout:
    settings = Place(project_root or absolute_variable("GEMINI_CLI_HOME") or home(), ".gemini/settings.json")
    hidden = [name for name in FORWARDED if "AUTH" in name]
    return Layout(
        "Gemini CLI",
        Server(settings, settings={"env": references(hidden, "${}", shared=bool(project_root))}),
        Hooks(settings, stop_event="AfterAgent", timeout=10_000),
        ["Gemini CLI starts the server and the hook only in a folder that you have trusted."],
        [Switch("the server", settings, ("mcp", "excluded"), NAME)],
    )
