"""Our entries among a host's hooks."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from hyphae.hosts.launch import arguments_after, mentions, words_of
from hyphae.hosts.layout import Hooks
from hyphae.hosts.settings.document import Document, KeyPath

START = "session-start"
STOP = "session-stop"


class Hook(NamedTuple):
    path: KeyPath
    words: list[str]
    plain: bool  # as setup writes it; any other is the user's own command line, and is never changed


class HookEntries:
    def __init__(self, document: Document, hooks: Hooks, launcher: list[str] | None = None) -> None:
        self._document, self._hooks, self._launcher = document, hooks, launcher
        self._events = {START: hooks.start_event, STOP: hooks.stop_event}
        self._boilerplate = {key: value for key, value in hooks.skeleton.items() if key != "hooks"}

    def find(self, subcommand: str) -> list[Hook]:
        found = []
        for path, words, through_shell in self._all(subcommand):
            plain = through_shell and arguments_after(words, subcommand, self._launcher) == []
            if plain or mentions(words, subcommand):
                found.append(Hook(path, words, plain))
        return found

    def has_older(self) -> bool:
        """The hyphae extension for goose has a script of its own."""
        return any(word.endswith("scripts/session-start.sh") for _, words, _ in self._all(START) for word in words)

    def install(self, launcher: list[str], remind: bool) -> None:
        if not self._document.data:
            for key, value in self._hooks.skeleton.items():
                self._document.put((key,), value)
        elif self._document.data == self._boilerplate:
            self._document.kept.update((key,) for key in self._boilerplate)
        for subcommand in (START, STOP):
            command = shlex.join([*launcher, subcommand])
            found = self.find(subcommand)
            for hook in found:
                if hook.plain:
                    self._document.put((*hook.path, "command"), command)
            if not found and (subcommand == START or remind):
                self._append(subcommand, command)

    def remove(self) -> None:
        before = self._document.text
        for subcommand in (STOP, START):
            for hook in reversed(self.find(subcommand)):
                if hook.plain:
                    alone_in_group = self._hooks.grouped and len(self._document.get(hook.path[:-1])) == 1
                    self._document.delete(hook.path[:-2] if alone_in_group else hook.path)
        if self._document.text != before and self._document.data == self._boilerplate:
            for key in self._boilerplate:
                if (key,) not in self._document.kept:
                    self._document.delete((key,))

    def _append(self, subcommand: str, command: str) -> None:
        event = ("hooks", self._events[subcommand])
        hook = {"command": command, "timeout": self._hooks.timeout}
        entry = {"hooks": [{"type": "command", **hook}]} if self._hooks.grouped else hook
        self._document.put((*event, len(self._document.container(event, list))), entry)

    def _all(self, subcommand: str) -> Iterator[tuple[KeyPath, list[str], bool]]:
        event = ("hooks", self._events[subcommand])
        paths: list[KeyPath] = [(*event, index) for index in range(len(self._document.container(event, list)))]
        if self._hooks.grouped:
            groups = [((*path, "hooks"), self._document.get((*path, "hooks"))) for path in paths]
            paths = [(*path, index) for path, hooks in groups if isinstance(hooks, list) for index in range(len(hooks))]
        for path in paths:
            command, arguments = (self._document.get((*path, key)) for key in ("command", "args"))
            yield path, words_of(command, arguments, shell=True), arguments is None
