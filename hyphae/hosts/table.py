"""The agent hosts that hyphae knows, the signs by which it tells them apart, and the folders of their settings.

A host is a row here, a function in `layout.py` that describes its settings, and a reader in `conversation/readers/`.
"""

import os
from typing import NamedTuple

from hyphae.errors import RecordError, UsageError

LONGEST_SESSION_ID = 200


class Host(NamedTuple):
    name: str
    title: str
    program: str
    prompt_options: tuple[str, ...] = ()  # those that start it in the terminal with a first prompt
    marker_variable: str = ""  # set for the servers that this host starts
    session_variable: str = ""  # holds the session's id
    folder_keys: tuple[str, ...] = ("cwd",)  # where a hook's input names the project's folder
    folder_variables: tuple[str, ...] = ()  # where to look if it does not
    call_session_key: str = ""  # where a tool call's `_meta` has the session's id


# One host may run in another's shell, and inherit its variables. So those with the most telling marker come first.
_ROWS = (
    Host(
        "cursor",
        "Cursor",
        "cursor-agent",
        marker_variable="WORKSPACE_FOLDER_PATHS",
        folder_keys=("workspace_roots",),  # its `cwd` is no guide: it runs a user's hooks in ~/.cursor
        folder_variables=("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
    ),
    Host(
        "goose",
        "goose",
        "goose",
        prompt_options=("run", "--interactive", "--text"),
        marker_variable="AGENT_SESSION_ID",
        session_variable="AGENT_SESSION_ID",
        folder_keys=("working_dir", "cwd"),
        call_session_key="agent-session-id",
    ),
    Host(
        "gemini",
        "Gemini CLI",
        "gemini",
        prompt_options=("--prompt-interactive",),
        marker_variable="GEMINI_CLI",
        session_variable="GEMINI_SESSION_ID",
        folder_variables=("GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
    ),
    Host("codex", "Codex", "codex", call_session_key="sessionId"),
    Host(
        "claude",
        "Claude Code",
        "claude",
        marker_variable="CLAUDECODE",
        session_variable="CLAUDE_CODE_SESSION_ID",
        folder_variables=("CLAUDE_PROJECT_DIR",),
    ),
    Host("opencode", "OpenCode", "opencode", prompt_options=("--prompt",), marker_variable="OPENCODE"),
    Host(
        "copilot",
        "Copilot",
        "copilot",
        prompt_options=("--interactive",),
        marker_variable="COPILOT_CLI",
        folder_variables=("COPILOT_PROJECT_DIR",),
    ),
)
HOSTS = {host.name: host for host in _ROWS}


def host_named(name: str) -> Host:
    if name not in HOSTS:
        raise UsageError(f"There is no host named {name!r}.", f"Choose one of: {', '.join(sorted(HOSTS))}.")
    return HOSTS[name]


def title_of(name: str) -> str:
    return HOSTS[name].title if name in HOSTS else "an agent"


def settings_folder(name: str) -> str:
    """Where the host keeps the user's settings, and most hosts their sessions."""
    if name == "goose":
        return goose_folders()[0]
    if name == "opencode":
        return os.path.join(absolute_variable("XDG_CONFIG_HOME") or os.path.join(home(), ".config"), name)
    if name == "gemini":
        return os.path.join(absolute_variable("GEMINI_CLI_HOME") or home(), ".gemini")
    moved_by = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "copilot": "COPILOT_HOME"}.get(name, "")
    return absolute_variable(moved_by) or os.path.join(home(), f".{name}")


def goose_folders() -> list[str]:
    """Where goose's settings may be. The first is where goose reads them."""
    root, xdg = absolute_variable("GOOSE_PATH_ROOT"), absolute_variable("XDG_CONFIG_HOME")
    folders = [root and os.path.join(root, "config"), xdg and os.path.join(xdg, "goose")]
    return [*filter(None, folders), os.path.expanduser("~/.config/goose")]


def absolute_variable(name: str) -> str:
    """The folder that a variable names; empty when it is unset or relative."""
    folder = os.path.expanduser(os.environ.get(name, ""))
    return folder if os.path.isabs(folder) else ""


def home() -> str:
    return os.path.expanduser("~")


# goose's config.yaml, as far as a fruit needs it. The file holds secrets, so only names leave this module.


def config_path() -> str:
    return os.path.join(settings_folder("goose"), "config.yaml")


def enabled_extensions(data: bytes) -> list[str]:
    """The sorted names of the extensions that goose starts by default."""
    from hyphae.hosts.settings.document import Decoded

    config = parse_yaml(Decoded(data).text) or {}
    extensions = (config.get("extensions") or {}) if isinstance(config, dict) else None
    if not isinstance(extensions, dict):
        raise RecordError("it has no mapping of extensions")
    return sorted(str(name) for name, entry in extensions.items() if isinstance(entry, dict) and _is_enabled(entry))


def parse_yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except Exception as error:  # a tagged value fails with whatever its constructor raises
        # PyYAML's own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        raise RecordError("it is not valid YAML", mark.line + 1 if mark else 0) from None


def _is_enabled(entry: dict[object, object]) -> bool:
    return entry.get("enabled") is True
