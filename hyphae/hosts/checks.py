"""What `doctor` says about the hosts. A host that holds nothing of ours is not its business."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import TypedDict

from hyphae.errors import RecordError
from hyphae.hosts.hook_entries import START, STOP
from hyphae.hosts.installation import LAYOUTS, Installation, UnusableSettingsError
from hyphae.hosts.launch import arguments_after
from hyphae.hosts.layout import Place, home
from hyphae.hosts.server_entry import SUBCOMMAND
from hyphae.hosts.settings.settings_file import read_bytes

_TRACE_OF_OURS = re.compile(rb"hyphae\W+(?:args\W+)?(?:mcp|session-st(?:art|op))[\s\"'\]]")


class HostFinding(TypedDict):
    host: str
    project: bool
    message: str
    fix: str
    fixable: bool  # running setup again mends it


def check(project_root: str | None) -> list[HostFinding]:
    roots: list[str | None] = [None]
    # In a repo of dotfiles, the project's files are the user's own.
    if project_root and os.path.realpath(project_root) != os.path.realpath(home()):
        roots.append(project_root)
    return [
        HostFinding(host=host, project=bool(root), message=message, fix=_fix(host, root, to_edit), fixable=not to_edit)
        for host in LAYOUTS
        for root in roots
        for to_edit, message in _problems(Installation(host, root))
    ]


def _problems(installation: Installation) -> Iterator[tuple[Place | None, str]]:
    """Each with the file that the user must edit, or None where setup can mend it."""
    layout = installation.layout
    try:
        with installation.server() as server, installation.hooks() as hooks:
            found = {subcommand: [hook.words for hook in hooks.find(subcommand)] for subcommand in (START, STOP)}
            found[SUBCOMMAND] = [server.words] if server.present else []
    except UnusableSettingsError as error:
        if _may_hold_ours(layout.server.place) or _may_hold_ours(layout.hooks.place):
            yield error.place, error.message
        return
    if not any(found.values()):
        return
    if not found[SUBCOMMAND]:
        yield None, f"{layout.title} has hyphae's hook, but not its server."
    if not found[START]:
        yield None, f"{layout.title} is set up for hyphae, but without the session-start hook."
    programs = {
        words[0] for name, lines in found.items() for words in lines if arguments_after(words, name) is not None
    }
    for program in sorted(programs):
        if os.path.isabs(program) and not (os.path.isfile(program) and os.access(program, os.X_OK)):
            yield None, f"{layout.title} starts hyphae as {program!r}, which is gone or cannot be run."
    yield from installation.switched_off()


def _may_hold_ours(place: Place) -> bool:
    try:
        return bool(_TRACE_OF_OURS.search((read_bytes(place) or b"").replace(b"\0", b"")))
    except RecordError:
        return False


def _fix(host: str, project_root: str | None, to_edit: Place | None) -> str:
    if to_edit:
        return f"${{EDITOR:-vi}} {shlex.quote(to_edit.path)}"
    return f"git hyphae setup {host}{' --project' if project_root else ''}"
