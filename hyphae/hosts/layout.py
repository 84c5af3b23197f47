"""How a host is described: where its settings are, and what our entries in them look like."""

import os
from dataclasses import dataclass, field

from hyphae.hosts.folders import absolute_variable
from hyphae.hosts.settings.document import KeyPath

NAME = "hyphae"


@dataclass(frozen=True)
class Place:
    """A settings file. Folders below `base` that our leaving empties go too."""

    base: str
    relative: str

    @property
    def path(self) -> str:
        return os.path.join(self.base, self.relative)


@dataclass(frozen=True)
class Server:
    """`settings` go into a new entry, and into an existing one that lacks them."""

    place: Place
    table: str = "mcpServers"
    command_key: str = "command"
    settings: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Hooks:
    """`skeleton` is what a new file starts as. With `grouped`, an event lists groups, and these list the hooks."""

    place: Place
    start_event: str = "SessionStart"
    stop_event: str = "Stop"
    timeout: int = 10
    grouped: bool = True
    skeleton: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Switch:
    """A setting that turns `what` off when it equals `value`, or is a list that holds it."""

    what: str
    place: Place
    path: KeyPath
    value: object


@dataclass(frozen=True)
class Manifest:
    """The file that makes the hooks' folder a plugin."""

    place: Place
    content: dict[str, object]


@dataclass(frozen=True)
class Layout:
    title: str
    server: Server
    hooks: Hooks
    notes: list[str]
    switches: list[Switch] = field(default_factory=list)
    manifest: Manifest | None = None


def home() -> str:
    return os.path.expanduser("~")


def settings_place(project_root: str | None, folder: str, file: str, moved_by: str = "") -> Place:
    """`folder/file` in the project or the home folder. The variable `moved_by` may name the user's `folder`."""
    if not project_root and moved_by and (moved := absolute_variable(moved_by)):
        return Place(moved, file)
    return Place(project_root or home(), os.path.join(folder, file))
