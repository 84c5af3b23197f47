"""hyphae's entries in a host's settings, and how they are told from other people's."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from hyphae.errors import HyphaeError
from hyphae.hosts.layout import NAME, Hooks, Script, Server
from hyphae.hosts.protocol import HOOK_COMMANDS, IN_BACKGROUND, REMIND
from hyphae.hosts.settings.document import Document, KeyPath

PORTABLE = ["git", "hyphae"]
SERVE = "mcp"
_PROGRAMS = ("git-hyphae", "hyphae")
_OLDER_EXTENSION = re.compile(r"\bmcp[_-]hyphae\b")
_VARIABLE_TABLES = ("env", "envs", "environment")
_LAUNCHER_IN_SCRIPT = re.compile(r"(?m)(?<=^const HYPHAE = )\[.*\]")


class ServerEntry:
    """Found by what it runs, since a user may have given it another name."""

    def __init__(self, document: Document, server: Server, launcher: list[str] | None = None) -> None:
        self._document, self._server, self._launcher = document, server, launcher
        servers = document.container((server.table,), dict)
        names = sorted(servers, key=lambda name: name != NAME)
        found = (name for test in (self._is_ours, _is_older) for name in names if test(self._words(servers[name])))
        self._path: KeyPath = (server.table, next(found, NAME))
        entry = document.get(self._path)
        self._entry: dict[str, Any] = entry if isinstance(entry, dict) else {}
        self.words = self._words(entry)
        self.present = self._is_ours(self.words)
        self.older = not self.present and _is_older(self.words)

    def variables(self) -> dict[str, object]:
        """Those that the user gave a value, as against references to the host's own."""
        tables = (self._entry.get(key) for key in _VARIABLE_TABLES)
        pairs = (pair for table in tables if isinstance(table, dict) for pair in table.items())
        return {str(name): value for name, value in pairs if value not in (f"${name}", f"${{env:{name}}}")}

    def install(self, launcher: list[str]) -> None:
        if self._entry and not self.present and not self.older:
            raise HyphaeError(
                f"{self._server.place.path} has another server named {NAME}.", "Rename or delete it, then try again."
            )
        added = arguments_after(self.words, SERVE, launcher)
        words, key = [*launcher, SERVE, *(added or [])], self._server.command_key
        launch = {key: words} if self._server.one_list else {key: words[0], "args": words[1:]}
        if not self._entry:
            self._document.put(self._path, {**launch, **self._server.settings})
            return
        if added is not None or self.older:  # otherwise it is a wrapper of the user's, which stays
            for key, value in launch.items():
                self._document.put((*self._path, key), value)
        self._fill(self._path, dict(self._server.settings))

    def remove(self) -> None:
        if self.present:
            self._document.delete(self._path)

    def _fill(self, path: KeyPath, wanted: object) -> None:
        """Add what is missing, and change nothing that is there."""
        current = self._document.get(path)
        if current is None:
            self._document.put(path, wanted)
        elif isinstance(current, dict) and isinstance(wanted, dict):
            for key, value in wanted.items():
                self._fill((*path, key), value)
        elif isinstance(current, list) and isinstance(wanted, list):
            for index, value in enumerate((value for value in wanted if value not in current), len(current)):
                self._document.put((*path, index), value)

    def _words(self, entry: object) -> list[str]:
        if not isinstance(entry, dict):
            return []
        command = entry.get(self._server.command_key)
        return list(map(str, command)) if isinstance(command, list) else _words_of(command, entry.get("args"))

    def _is_ours(self, words: list[str]) -> bool:
        return _mentions(words, SERVE) or arguments_after(words, SERVE, self._launcher) is not None


class Hook(NamedTuple):
    path: KeyPath
    words: list[str]
    plain: bool  # as setup writes it; any other is the user's own command line, and is never changed


class _Entry(NamedTuple):
    path: KeyPath
    words: list[str]
    through_shell: bool


class HookEntries:
    def __init__(self, document: Document, hooks: Hooks, launcher: list[str] | None = None) -> None:
        self._document, self._hooks, self._launcher = document, hooks, launcher
        self._boilerplate = {key: value for key, value in hooks.skeleton.items() if key != "hooks"}

    def find(self, subcommand: str) -> list[Hook]:
        return [hook for event in self._hooks.events[subcommand] for hook in self._find(subcommand, event)]

    def missing(self, subcommand: str) -> list[str]:
        """The events that should run it, and do not."""
        return [event for event in self._hooks.events[subcommand] if not self._find(subcommand, event)]

    def has_goose_extension_script(self) -> bool:
        """The hyphae extension for goose has a session-start script of its own."""
        entries = self._entries(self._hooks.start_event)
        return any(word.endswith("scripts/session-start.sh") for entry in entries for word in entry.words)

    def install(self, launcher: list[str], remind: bool) -> None:
        if not self._document.data:
            for key, value in self._hooks.skeleton.items():
                self._document.put((key,), value)
        elif self._document.data == self._boilerplate:
            self._document.kept.update((key,) for key in self._boilerplate)
        for subcommand in HOOK_COMMANDS:
            for event in self._hooks.events[subcommand]:
                before = IN_BACKGROUND if event in self._hooks.tool_events else []
                command = shlex.join([*before, *launcher, subcommand])
                found = self._find(subcommand, event)
                for hook in found:
                    if hook.plain:
                        self._document.put((*hook.path, "command"), command)
                if not found and (subcommand != REMIND or remind):
                    self._append(event, command)

    def remove(self) -> None:
        before = self._document.text
        for subcommand in reversed(HOOK_COMMANDS):
            for hook in reversed(self.find(subcommand)):
                if hook.plain:
                    alone_in_group = self._hooks.grouped and len(self._document.get(hook.path[:-1])) == 1
                    self._document.delete(hook.path[:-2] if alone_in_group else hook.path)
        if self._document.text != before and self._document.data == self._boilerplate:
            for key in self._boilerplate:
                if (key,) not in self._document.kept:
                    self._document.delete((key,))

    def _find(self, subcommand: str, event: str) -> list[Hook]:
        found = []
        for entry in self._entries(event):
            plain = entry.through_shell and arguments_after(entry.words, subcommand, self._launcher) == []
            if plain or _mentions(entry.words, subcommand):
                found.append(Hook(entry.path, entry.words, plain))
        return found

    def _append(self, event: str, command: str) -> None:
        hooks = self._hooks
        timeout = (event in hooks.other_ends and hooks.timeout_of_other_ends) or hooks.timeout
        hook = {**({"type": "command"} if hooks.typed else {}), "command": command, "timeout": timeout}
        entry = {"hooks": [hook]} if hooks.grouped else hook
        self._document.put(("hooks", event, len(self._document.container(("hooks", event), list))), entry)

    def _entries(self, event: str) -> Iterator[_Entry]:
        count = len(self._document.container(("hooks", event), list))
        paths: list[KeyPath] = [("hooks", event, index) for index in range(count)]
        if self._hooks.grouped:
            groups = [((*path, "hooks"), self._document.get((*path, "hooks"))) for path in paths]
            paths = [(*path, index) for path, hooks in groups if isinstance(hooks, list) for index in range(len(hooks))]
        for path in paths:
            command, arguments = (self._document.get((*path, key)) for key in ("command", "args"))
            words, count = _words_of(command, arguments, shell=True), len(IN_BACKGROUND)
            yield _Entry(path, words[count:] if words[:count] == IN_BACKGROUND else words, arguments is None)


class ScriptEntry:
    """A hook script. One with our name that does not start hyphae as ours does is the user's, and stays."""

    def __init__(self, document: Document, script: Script) -> None:
        self._document, self._script = document, script
        found = _LAUNCHER_IN_SCRIPT.search(document.text)
        try:
            self.launcher = [str(word) for word in json.loads(found[0])] if found else []
        except ValueError:
            self.launcher = []

    @property
    def is_current(self) -> bool:
        return self._document.text == self._text_for(self.launcher)

    def install(self, launcher: list[str]) -> None:
        if self._document.text.strip() and not self.launcher:
            raise HyphaeError(f"{self._script.place.path} is another plugin.", "Rename or delete it, then try again.")
        self._document.text = self._text_for(launcher)

    def remove(self) -> None:
        if self.launcher:
            self._document.text = ""

    def _text_for(self, launcher: list[str]) -> str:
        return _LAUNCHER_IN_SCRIPT.sub(lambda _: json.dumps(launcher), self._script.template)


def _words_of(command: object, arguments: object = None, *, shell: bool = False) -> list[str]:
    """An entry's command line; empty when it has none."""
    if not isinstance(command, str):
        return []
    if isinstance(arguments, list):
        return [command, *map(str, arguments)]
    try:
        return shlex.split(command) if shell else [command]
    except ValueError:
        return []


def arguments_after(words: list[str], subcommand: str, launcher: list[str] | None = None) -> list[str] | None:
    """What follows `subcommand`, if `words` start hyphae directly with it. `launcher` may have any name."""
    script = words[:1] if words and os.path.basename(words[0]) in _PROGRAMS else None
    for start in (PORTABLE, script, launcher):
        if start and words[: len(start) + 1] == [*start, subcommand]:
            return words[len(start) + 1 :]
    return None


def _mentions(words: list[str], subcommand: str) -> bool:
    """Whether `words` run the subcommand at all, perhaps inside a wrapper of the user's."""
    return bool(re.search(rf"""\bhyphae['"]? {subcommand}(?![\w-])""", " ".join(words)))


def _is_older(words: list[str]) -> bool:
    return any(map(_OLDER_EXTENSION.search, words))
