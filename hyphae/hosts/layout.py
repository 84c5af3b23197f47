"""Where each host keeps its settings, and what hyphae's entries in them look like."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

from hyphae.hosts.protocol import REMIND, START, TURN_END, TURN_STEP
from hyphae.hosts.settings.document import KeyPath
from hyphae.hosts.settings.settings_file import Place
from hyphae.hosts.table import absolute_variable, home, settings_folder
from hyphae.hosts.variables import FORWARDED, references

NAME = "hyphae"


@dataclass(frozen=True)
class Server:
    place: Place
    table: str = "mcpServers"
    command_key: str = "command"
    settings: Mapping[str, object] = field(default_factory=dict)  # for a new entry, and for one that lacks them
    one_list: bool = False  # the program and its arguments stand together under `command_key`


@dataclass(frozen=True)
class Hooks:
    place: Place
    start_event: str = "SessionStart"
    step_events: Sequence[str] = ("UserPromptSubmit",)  # those within a turn that hyphae must hear of
    tool_events: Sequence[str] = ()  # the same after each tool call, for a host that keeps no transcript
    stop_event: str = "Stop"
    other_ends: Sequence[str] = ("SessionEnd",)  # the other ways in which a turn is over
    timeout: int = 10
    timeout_of_other_ends: int = 0  # where the host allows them less
    grouped: bool = True  # an event lists groups, and these list the hooks
    typed: bool = True  # each hook says that it is a command
    skeleton: Mapping[str, object] = field(default_factory=dict)  # what a new file starts as

    @property
    def events(self) -> dict[str, Sequence[str]]:
        return {
            START: [self.start_event],
            TURN_STEP: [*self.step_events, *self.tool_events],
            TURN_END: [self.stop_event, *self.other_ends],
            REMIND: [self.stop_event],
        }


@dataclass(frozen=True)
class Script:
    """A file that is all hyphae's, for a host whose hooks are code."""

    place: Place
    template: str


@dataclass(frozen=True)
class Switch:
    """A setting that turns `what` off when it equals `value`, or is a list that holds it."""

    what: str
    place: Place
    path: KeyPath
    value: object


@dataclass(frozen=True)
class PluginManifest:
    """The file that makes the hooks' folder a plugin."""

    place: Place
    content: Mapping[str, object]


@dataclass(frozen=True)
class Approvals:
    """Where a host notes the hooks that its user has approved."""

    place: Place
    table: KeyPath
    key: Callable[[KeyPath], str]  # gives a hook's name in that table
    how: str


@dataclass(frozen=True)
class Layout:
    server: Server
    hooks: Hooks | None
    notes: Sequence[str]  # what the user has to do or to know after `setup`
    switches: Sequence[Switch] = ()
    script: Script | None = None
    manifest: PluginManifest | None = None
    approvals: Approvals | None = None


def layout_of(host: str, project_root: str | None) -> Layout:
    layouts = {
        "claude": _claude,
        "codex": _codex,
        "copilot": _copilot,
        "cursor": _cursor,
        "gemini": _gemini,
        "goose": _goose,
        "opencode": _opencode,
    }
    return layouts[host](project_root)


def _claude(project_root: str | None) -> Layout:
    settings = _place("claude", "settings.json", project_root)
    switches = [Switch("every hook", settings, ("disableAllHooks",), True)]
    notes = ["Claude Code runs hooks only in a folder that you have trusted."]
    if project_root:
        servers = Place(project_root, ".mcp.json")
        notes.append("Approve the hyphae server when Claude Code asks; /mcp shows its state.")
        personal = _place("claude", "settings.local.json", project_root)
        switches += [Switch("the server", place, ("disabledMcpjsonServers",), NAME) for place in (settings, personal)]
    else:
        servers = Place(absolute_variable("CLAUDE_CONFIG_DIR") or home(), ".claude.json")
    hooks = Hooks(settings, other_ends=("StopFailure", "SessionEnd"))
    return Layout(Server(servers, settings={"type": "stdio"}), hooks, notes, switches)


def _codex(project_root: str | None) -> Layout:
    """Codex empties a server's environment, and forwards by name those of `env_vars` that are set."""
    config, hooks = (_place("codex", file, project_root) for file in ("config.toml", "hooks.json"))
    notes = ["Approve hyphae's hooks under /hooks in Codex. It skips them until then."]
    if project_root:
        notes.append("Codex reads .codex/ only in a project that you have trusted.")

    def approval_key(hook: KeyPath) -> str:
        _, event, group, _, index = hook
        snake_case = re.sub("(?<=.)([A-Z])", r"_\1", str(event)).lower()
        return f"{hooks.path}:{snake_case}:{group}:{index}"

    return Layout(
        Server(config, "mcp_servers", settings={"env_vars": list(FORWARDED)}),
        Hooks(hooks, other_ends=("Interrupt", "SessionEnd"), timeout_of_other_ends=3),
        notes,
        [
            Switch("the server", config, ("mcp_servers", NAME, "enabled"), False),
            Switch("every hook", config, ("features", "hooks"), False),
        ],
        approvals=Approvals(
            _place("codex", "config.toml"),
            ("hooks", "state"),
            approval_key,
            "Start codex and approve them under /hooks",
        ),
    )


def _copilot(project_root: str | None) -> Layout:
    """Events that are named as in Claude Code get input in its form too, and VS Code runs them as well."""
    if project_root:
        servers, hooks = Place(project_root, ".github/mcp.json"), Place(project_root, f".github/hooks/{NAME}.json")
    else:
        servers, hooks = _place("copilot", "mcp-config.json"), _place("copilot", f"hooks/{NAME}.json")
    return Layout(
        Server(servers, settings={"type": "stdio", "tools": ["*"]}),
        Hooks(hooks, grouped=False, skeleton={"version": 1}),
        ["Copilot reads these files only in a folder that you have trusted."] if project_root else [],
        [Switch("every hook", _place("copilot", "settings.json"), ("disableAllHooks",), True)],
    )


def _cursor(project_root: str | None) -> Layout:
    """Cursor does not say what a server inherits, so the variables are named."""
    servers, hooks = (_place("cursor", file, project_root) for file in ("mcp.json", "hooks.json"))
    variables = references(FORWARDED, "${{env:{}}}", shared=bool(project_root))
    notes = ["Cursor asks before each tool call until you allow hyphae's tools."]
    if project_root:
        notes.append("Cursor runs a project's hooks only in a workspace that you have trusted.")
    return Layout(
        Server(servers, settings={"type": "stdio", "env": variables}),
        Hooks(
            hooks,
            start_event="sessionStart",
            step_events=("beforeSubmitPrompt", "afterAgentResponse"),
            tool_events=("afterFileEdit", "afterShellExecution", "postToolUseFailure"),
            stop_event="stop",
            other_ends=["sessionEnd"],
            grouped=False,
            typed=False,
            skeleton={"version": 1},
        ),
        notes,
        [Switch("the server", servers, ("mcpServers", NAME, "disabled"), True)],
    )


def _gemini(project_root: str | None) -> Layout:
    """Gemini CLI hides variables whose names look secret, and counts a hook's timeout in milliseconds."""
    settings = _place("gemini", "settings.json", project_root)
    hidden = [name for name in FORWARDED if "AUTH" in name or "KEY" in name]
    return Layout(
        Server(settings, settings={"env": references(hidden, "${}", shared=bool(project_root))}),
        Hooks(settings, step_events=["BeforeAgent"], stop_event="AfterAgent", timeout=10_000),
        ["Gemini CLI starts the server and the hooks only in a folder that you have trusted."],
        [
            Switch("the server", settings, ("mcp", "excluded"), NAME),
            Switch("every hook", settings, ("hooksConfig", "enabled"), False),
        ],
    )


def _goose(project_root: str | None) -> Layout:
    """goose's hooks live only in plugins."""
    base, plugin = project_root or absolute_variable("GOOSE_PATH_ROOT") or home(), f".agents/plugins/{NAME}"
    config = _place("goose", "config.yaml")
    notes = []
    switches = [
        Switch("the plugin", config, ("plugins", os.path.join(base, plugin), "enabled"), False),
        Switch("the plugin", _place("goose", "settings.json"), ("disabledPlugins",), NAME),
    ]
    if project_root:
        server = Server(Place(base, f"{plugin}/.mcp.json"))
        notes.append("goose leaves out a plugin's server with --resume, --no-profile or a recipe's own extensions.")
    else:
        server = Server(config, "extensions", "cmd", {"enabled": True, "type": "stdio", "name": NAME, "timeout": 300})
        switches.append(Switch("the server", config, ("extensions", NAME, "enabled"), False))
    hooks = Hooks(
        Place(base, f"{plugin}/hooks/hooks.json"),
        tool_events=("AfterFileEdit", "AfterShellExecution", "PostToolUseFailure"),
        skeleton=json.loads(_shipped("goose_plugin/hooks/hooks.json")),
    )
    manifest = PluginManifest(Place(base, f"{plugin}/plugin.json"), json.loads(_shipped("goose_plugin/plugin.json")))
    return Layout(server, hooks, notes, switches, manifest=manifest)


def _opencode(project_root: str | None) -> Layout:
    plain, with_comments = (
        Place(project_root, name) if project_root else _place("opencode", name)
        for name in ("opencode.json", "opencode.jsonc")
    )
    settings = with_comments if os.path.exists(with_comments.path) and not os.path.exists(plain.path) else plain
    return Layout(
        Server(settings, "mcp", settings={"type": "local"}, one_list=True),
        None,
        [],
        [Switch("the server", settings, ("mcp", NAME, "enabled"), False)],
        script=Script(_place("opencode", f"plugins/{NAME}.js", project_root), _shipped("opencode_plugin.js")),
    )


def _place(host: str, file: str, project_root: str | None = None) -> Place:
    """A file in the host's folder of a project, else in the user's."""
    if project_root:
        return Place(project_root, f".{host}/{file}")
    folder = settings_folder(host)
    base = home() if folder.startswith(home() + os.sep) else os.path.dirname(folder)
    return Place(base, os.path.relpath(os.path.join(folder, file), base))


def _shipped(file: str) -> str:
    return files("hyphae.hosts").joinpath(file).read_text("utf-8")
