"""Our entries among a host's hooks."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from hyphae.hosts.launch import arguments_after, mentions, words_of
from hyphae.hosts.layout import HOOK_COMMANDS, REMIND, START, Hooks
from hyphae.hosts.settings.document import Document, KeyPath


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

    def lacks(self, subcommand: str) -> bool:
        return not all(self._find(subcommand, event) for event in self._hooks.events[subcommand])

    def has_goose_extension_script(self) -> bool:
        """The hyphae extension for goose has a session-start script of its own."""
        entries = self._entries(self._hooks.events[START][0])
        return any(word.endswith("scripts/session-start.sh") for entry in entries for word in entry.words)

    def install(self, launcher: list[str], remind: bool) -> None:
        if not self._document.data:
            for key, value in self._hooks.skeleton.items():
                self._document.put((key,), value)
        elif self._document.data == self._boilerplate:
            self._document.kept.update((key,) for key in self._boilerplate)
        for subcommand in HOOK_COMMANDS:
            command = shlex.join([*launcher, subcommand])
            for event in self._hooks.events[subcommand]:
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
            if plain or mentions(entry.words, subcommand):
                found.append(Hook(entry.path, entry.words, plain))
        return found

    def _append(self, event: str, command: str) -> None:
        hook = {"command": command, "timeout": self._hooks.timeout}
        entry = {"hooks": [{"type": "command", **hook}]} if self._hooks.grouped else hook
        self._document.put(("hooks", event, len(self._document.container(("hooks", event), list))), entry)

    def _entries(self, event: str) -> Iterator[_Entry]:
        count = len(self._document.container(("hooks", event), list))
        paths: list[KeyPath] = [("hooks", event, index) for index in range(count)]
        if self._hooks.grouped:
            groups = [((*path, "hooks"), self._document.get((*path, "hooks"))) for path in paths]
            paths = [(*path, index) for path, hooks in groups if isinstance(hooks, list) for index in range(len(hooks))]
        for path in paths:
            command, arguments = (self._document.get((*path, key)) for key in ("command", "args"))
            yield _Entry(path, words_of(command, arguments, shell=True), arguments is None)
