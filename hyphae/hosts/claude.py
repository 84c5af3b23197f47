"""Claude Code. A server inherits its environment, so nothing needs forwarding."""

from __future__ import annotations

from hyphae.hosts.layout import NAME, Hooks, Layout, Place, Server, Switch, settings_place


def layout(project_root: str | None) -> Layout:
    settings = settings_place(project_root, ".claude", "settings.json", "CLAUDE_CONFIG_DIR")
    switches = [Switch("every hook", settings, ("disableAllHooks",), True)]
    notes = [
        "Claude Code runs hooks only in a folder that you have trusted.",
        "To save with nobody there to approve, as under `claude -p`, add mcp__hyphae__hyphae_sporulate to "
        "permissions.allow. Drafts need no approval.",
    ]
    if project_root:
        servers = Place(project_root, ".mcp.json")
        notes.append("Approve the hyphae server when Claude Code asks; /mcp shows its state.")
        personal = Place(project_root, ".claude/settings.local.json")
        switches += [Switch("the server", place, ("disabledMcpjsonServers",), NAME) for place in (settings, personal)]
    else:
        servers = settings_place(None, "", ".claude.json", "CLAUDE_CONFIG_DIR")
    return Layout(Server(servers, settings={"type": "stdio"}), Hooks(settings), notes, switches)
