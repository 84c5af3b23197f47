"""Codex. It empties a server's environment, and forwards by name those of `env_vars` that are set."""

from hyphae.hosts.layout import NAME, Hooks, Layout, Server, Switch, settings_place
from hyphae.hosts.variables import FORWARDED


def layout(project_root: str | None) -> Layout:
    config = settings_place(project_root, ".codex", "config.toml", "CODEX_HOME")
    notes = ["Approve hyphae's hooks under /hooks in Codex. It asks again whenever a hook changes."]
    if project_root:
        notes.append("Codex reads .codex/ only in a project that you have trusted.")
    return Layout(
        "Codex",
        Server(config, "mcp_servers", settings={"env_vars": list(FORWARDED)}),
        Hooks(settings_place(project_root, ".codex", "hooks.json", "CODEX_HOME")),
        notes,
        [Switch("the server", config, ("mcp_servers", NAME, "enabled"), False)],
    )
