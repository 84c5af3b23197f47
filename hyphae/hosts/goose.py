"""goose. Its hooks live only in plugins. A server inherits its environment, so nothing needs forwarding."""

from __future__ import annotations

import json
import os

from hyphae.hosts.folders import absolute_variable, goose_folders
from hyphae.hosts.layout import NAME, Hooks, Layout, Manifest, Place, Server, Switch, home

_PLUGIN = f".agents/plugins/{NAME}"
_STEP_EVENTS = ("UserPromptSubmit", "AfterFileEdit", "AfterShellExecution", "PostToolUseFailure")


def layout(project_root: str | None) -> Layout:
    base = project_root or absolute_variable("GOOSE_PATH_ROOT") or home()
    config = _settings_place("config.yaml")
    notes = ["goose shows the hook's banner only in its terminal, and only to you; the server tells the agent."]
    switches = [
        Switch("the plugin", config, ("plugins", os.path.join(base, _PLUGIN), "enabled"), False),
        Switch("the plugin", _settings_place("settings.json"), ("disabledPlugins",), NAME),
    ]
    if project_root:
        server = Server(Place(base, f"{_PLUGIN}/.mcp.json"))
        notes.append("goose leaves out a plugin's server with --resume, --no-profile or a recipe's own extensions.")
    else:
        entry = {"enabled": True, "type": "stdio", "name": NAME, "timeout": 300}
        server = Server(config, "extensions", "cmd", entry)
        switches.append(Switch("the server", config, ("extensions", NAME, "enabled"), False))
    hooks = Hooks(
        Place(base, f"{_PLUGIN}/hooks/hooks.json"), step_events=_STEP_EVENTS, skeleton=_shipped("hooks/hooks.json")
    )
    manifest = Manifest(Place(base, f"{_PLUGIN}/plugin.json"), _shipped("plugin.json"))
    return Layout(server, hooks, notes, switches, manifest=manifest)


def _settings_place(file: str) -> Place:
    base = absolute_variable("GOOSE_PATH_ROOT") or absolute_variable("XDG_CONFIG_HOME") or home()
    return Place(base, os.path.relpath(os.path.join(goose_folders()[0], file), base))


def _shipped(file: str) -> dict[str, object]:
    from importlib.resources import files

    return dict(json.loads(files("hyphae.hosts").joinpath(f"goose_plugin/{file}").read_bytes()))
