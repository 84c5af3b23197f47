"""Variables across a host: those that it must pass on to the server, and those set for the agent's shell commands."""

import os
import shlex
from collections.abc import Sequence

# What git and hyphae read, for hosts that do not pass their environment on to a server.
# GIT_CONFIG_COUNT is left out: without its numbered keys, which no fixed list can name, git refuses to run.
FORWARDED = (
    "SSH_AUTH_SOCK",
    "SSH_ASKPASS",
    "GNUPGHOME",
    "GPG_TTY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_SSH_VARIANT",
    "GIT_ASKPASS",
    "GIT_SSL_CAINFO",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "GOOSE_PATH_ROOT",
    "AGENT_MACHINE",
    "SPORE_SESSION_ID",
    "HYPHAE_REPO_ROOT",
    "HYPHAE_REPOS",
    "HYPHAE_EXTRA_REPOS",
    "HYPHAE_SKIP",
    "HYPHAE_KEY",
)
_HARMLESS_WHEN_EMPTY = "SSH_AUTH_SOCK"
# Claude Code offers its session-start hooks a file for variables. It reads that once, and runs what it read
# before every command. So later values go into a second file, which a line in the first one sources.
_LATER = ".hyphae"


def references(names: Sequence[str], template: str, *, shared: bool) -> dict[str, str]:
    """An `env` table for a host that expands `template`.

    A reference to an unset variable arrives empty, and git fails on an empty GIT_AUTHOR_NAME. So only what is set now
    is named, and nothing personal goes into a file that is `shared` with a team.
    """
    return {
        name: template.format(name)
        for name in names
        if name == _HARMLESS_WHEN_EMPTY or (not shared and os.getenv(name))
    }


def drop_unexpanded() -> None:
    """For the server's start: unset what a host forwarded without having a value for it."""
    for name in FORWARDED:
        if os.environ.get(name) in ("", f"${name}", f"${{env:{name}}}"):
            del os.environ[name]


def export_variables(path: str, variables: dict[str, str]) -> None:
    """At session start."""
    if path and variables:
        later = _quoted(path + _LATER)
        _append(path, f"{_exports(variables)}if [ -f {later} ]; then . {later}; fi\n")
        if os.path.exists(path + _LATER):
            _append(path + _LATER, _exports(variables))


def update_variables(path: str, variables: dict[str, str]) -> None:
    """Later in the session. Once the host has removed its file, nothing is written."""
    if os.path.isfile(path):
        _append(path + _LATER, _exports(variables))
        _append(path, _exports(variables))


def _exports(variables: dict[str, str]) -> str:
    valid = {name: value for name, value in variables.items() if name.isascii() and name.isidentifier()}
    return "".join(f"export {name}={_quoted(value)}\n" for name, value in valid.items())


def _quoted(value: str) -> str:
    return shlex.quote(value.replace("\0", ""))


def _append(path: str, lines: str) -> None:
    """Other hooks write to the file too, and may have left its last line open."""
    try:
        with open(path, "a+b") as file:
            file.seek(0)
            if file.read()[-1:] not in (b"", b"\n"):
                file.write(b"\n")
            file.write(lines.encode("utf-8", "replace"))
    except OSError:
        pass  # the tag file says the same, and a session must start regardless
