"""The variables that git and hyphae read, for hosts that do not pass their environment on to a server."""

import os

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
)
_HARMLESS_WHEN_EMPTY = "SSH_AUTH_SOCK"


def references(names: list[str], template: str, *, shared: bool) -> dict[str, str]:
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
