"""What `doctor` says about the hosts. It says nothing of a host that was never set up for hyphae."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from hyphae.errors import RecordError
from hyphae.hosts.launch import arguments_after
from hyphae.hosts.layout import HOOK_COMMANDS, START, TURN_END, TURN_STEP, Place, home
from hyphae.hosts.our_entries import Installation, UnusableSettingsError
from hyphae.hosts.server_entry import SUBCOMMAND
from hyphae.hosts.settings.settings_file import read_bytes
from hyphae.hosts.table import HOSTS

_TRACE_OF_OURS = re.compile(rb"hyphae\W+(?:args\W+)?(?:mcp|session-st(?:art|op)|turn-(?:end|step))[\s\"'\]]")


class HostFinding(TypedDict):
    host: str
    project: bool
    message: str
    fix: str
    fixable: bool  # running setup again mends it


class _Problem(NamedTuple):
    message: str
    fix: str = ""  # empty where running setup again mends it


def check(project_root: str | None) -> list[HostFinding]:
    roots: list[str | None] = [None]
    # In a repo of dotfiles, the project's files are the user's own.
    if project_root and os.path.realpath(project_root) != os.path.realpath(home()):
        roots.append(project_root)
    return [
        HostFinding(
            host=host,
            project=bool(root),
            message=problem.message,
            fix=problem.fix or f"git hyphae setup {host}{' --project' if root else ''}",
            fixable=not problem.fix,
        )
        for host in HOSTS
        for root in roots
        for problem in _problems(host, Installation(host, root))
    ]


def _problems(host: str, installation: Installation) -> list[_Problem]:
    try:
        return list(_problems_in_settings(host, installation))
    except UnusableSettingsError as error:
        server, hooks = installation.layout.server, installation.layout.hooks
        is_ours = _may_hold_ours(server.place) or (hooks and _may_hold_ours(hooks.place))
        return [_Problem(error.message, _edit(error.place))] if is_ours else []


def _problems_in_settings(host: str, installation: Installation) -> Iterator[_Problem]:
    layout, title = installation.layout, installation.title
    with installation.server() as server:
        command_lines = {SUBCOMMAND: [server.words] if server.present else []}
    missing = []
    if layout.hooks:
        with installation.hooks(layout.hooks) as hooks:
            command_lines |= {command: [hook.words for hook in hooks.find(command)] for command in HOOK_COMMANDS}
            missing = [command for command in (START, TURN_STEP, TURN_END) if hooks.lacks(command)]
    if not any(command_lines.values()):
        return
    if not command_lines[SUBCOMMAND]:
        yield _Problem(f"{title} has hyphae's hook, but not its server.")
    if START in missing:
        yield _Problem(f"{title} is set up for hyphae, but without the session-start hook.")
    elif missing:
        yield _Problem(
            f"{title} was set up by an older hyphae: without the turn-end hook, its sessions leave no draft."
        )
    programs = {
        words[0]
        for subcommand, lines in command_lines.items()
        for words in lines
        if arguments_after(words, subcommand) is not None
    }
    for program in sorted(programs):
        if os.path.isabs(program) and not (os.path.isfile(program) and os.access(program, os.X_OK)):
            yield _Problem(f"{title} starts hyphae as {program!r}, which is gone or cannot be run.")
    for place, sentence in installation.switched_off():
        yield _Problem(sentence, _edit(place))
    if layout.approvals and installation.lacks_approval():
        yield _Problem(f"{title} skips hyphae's hooks until they are approved. {layout.approvals.how}.", host)


def _may_hold_ours(place: Place) -> bool:
    try:
        return bool(_TRACE_OF_OURS.search((read_bytes(place) or b"").replace(b"\0", b"")))
    except RecordError:
        return False


def _edit(place: Place) -> str:
    return f"${{EDITOR:-vi}} {shlex.quote(place.path)}"
