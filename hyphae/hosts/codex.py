"""Codex. It empties a server's environment, and forwards by name those of `env_vars` that are set."""

from __future__ import annotations

import re

from hyphae.hosts.layout import NAME, Approvals, Hooks, Layout, Server, Switch, settings_place
from hyphae.hosts.settings.document import KeyPath
from hyphae.hosts.variables import FORWARDED

_HOW_TO_APPROVE = "Start codex and approve them under /hooks"


def layout(project_root: str | None) -> Layout:
    config = settings_place(project_root, ".codex", "config.toml", "CODEX_HOME")
    hooks = settings_place(project_root, ".codex", "hooks.json", "CODEX_HOME")
    notes = [
        "Approve hyphae's hooks under /hooks in Codex. It skips them until then, and asks again when one changes.",
        'To save with nobody there to approve, as under `codex exec`, set approval_mode = "approve" in '
        "[mcp_servers.hyphae.tools.hyphae_sporulate]. Drafts need only the hooks.",
    ]
    if project_root:
        notes.append("Codex reads .codex/ only in a project that you have trusted.")

    def approval_key(hook: KeyPath) -> str:
        _, event, group, _, index = hook
        snake_case = re.sub("(?<=.)([A-Z])", r"_\1", str(event)).lower()
        return f"{hooks.path}:{snake_case}:{group}:{index}"

    user_config = settings_place(None, ".codex", "config.toml", "CODEX_HOME")
    return Layout(
        Server(config, "mcp_servers", settings={"env_vars": list(FORWARDED)}),
        Hooks(hooks),
        notes,
        [Switch("the server", config, ("mcp_servers", NAME, "enabled"), False)],
        approvals=Approvals(user_config, ("hooks", "state"), approval_key, _HOW_TO_APPROVE),
    )
