"""How a host's settings are described: where they are, and what our entries in them look like.

The turn-end hook loads each host's module, and with it this one. So these are plain classes, not dataclasses.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from hyphae.hosts.folders import absolute_variable
from hyphae.hosts.settings.document import KeyPath

NAME = "hyphae"
# The subcommands that hosts run as hooks.
START = "session-start"
TURN_STEP = "turn-step"
TURN_END = "turn-end"
REMIND = "session-stop"
HOOK_COMMANDS = (START, TURN_STEP, TURN_END, REMIND)


class Place:
    """A settings file. When `setup --remove` leaves a folder below `base` empty, that folder goes too."""

    def __init__(self, base: str, relative: str) -> None:
        self.base, self.relative = base, relative
        self.path = os.path.join(base, relative)


class Server:
    """`settings` go into a new entry, and into an existing one that lacks them.

    With `one_list`, the program and its arguments stand together under `command_key`.
    """

    def __init__(
        self,
        place: Place,
        table: str = "mcpServers",
        command_key: str = "command",
        settings: dict[str, object] | None = None,
        *,
        one_list: bool = False,
    ) -> None:
        self.place, self.table, self.command_key, self.one_list = place, table, command_key, one_list
        self.settings = settings or {}


class Hooks:
    """`skeleton` is what a new file starts as. With `grouped`, an event lists groups, and these list the hooks.

    `step_events` are those within a turn that hyphae must hear of too.
    """

    def __init__(
        self,
        place: Place,
        start_event: str = "SessionStart",
        stop_event: str = "Stop",
        *,
        step_events: Sequence[str] = (),
        timeout: int = 10,
        grouped: bool = True,
        skeleton: dict[str, object] | None = None,
    ) -> None:
        self.place, self.timeout, self.grouped, self.skeleton = place, timeout, grouped, skeleton or {}
        self.events = {START: [start_event], TURN_STEP: [*step_events], TURN_END: [stop_event], REMIND: [stop_event]}


class Switch:
    """A setting that turns `what` off when it equals `value`, or is a list that holds it."""

    def __init__(self, what: str, place: Place, path: KeyPath, value: object) -> None:
        self.what, self.place, self.path, self.value = what, place, path, value


class Manifest:
    """The file that makes the hooks' folder a plugin."""

    def __init__(self, place: Place, content: dict[str, object]) -> None:
        self.place, self.content = place, content


class Approvals:
    """Where a host notes the hooks that its user has approved. `key` gives a hook's name in that table."""

    def __init__(self, place: Place, table: KeyPath, key: Callable[[KeyPath], str], how: str) -> None:
        self.place, self.table, self.key, self.how = place, table, key, how


class Layout:
    def __init__(
        self,
        server: Server,
        hooks: Hooks | None,
        notes: list[str],
        switches: Sequence[Switch] = (),
        *,
        manifest: Manifest | None = None,
        approvals: Approvals | None = None,
    ) -> None:
        self.server, self.hooks, self.notes, self.switches = server, hooks, notes, switches
        self.manifest, self.approvals = manifest, approvals


def home() -> str:
    return os.path.expanduser("~")


def settings_place(project_root: str | None, folder: str, file: str, moved_by: str = "") -> Place:
    """`folder/file` in the project or the home folder. The variable `moved_by` may name the user's `folder`."""
    if not project_root and moved_by and (moved := absolute_variable(moved_by)):
        return Place(moved, file)
    return Place(project_root or home(), os.path.join(folder, file))
