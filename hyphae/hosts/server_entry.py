"""Our entry among a host's MCP servers."""

import re
from typing import Any

from hyphae.errors import HyphaeError
from hyphae.hosts.launch import arguments_after, mentions, words_of
from hyphae.hosts.layout import NAME, Server
from hyphae.hosts.settings.document import Document, KeyPath

SUBCOMMAND = "mcp"
_OLDER_EXTENSION = re.compile(r"\bmcp[_-]hyphae\b")
_VARIABLE_TABLES = ("env", "envs", "environment")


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
        added = arguments_after(self.words, SUBCOMMAND, launcher)
        words, key = [*launcher, SUBCOMMAND, *(added or [])], self._server.command_key
        launch = {key: words} if self._server.one_list else {key: words[0], "args": words[1:]}
        if not self._entry:
            self._document.put(self._path, {**launch, **self._server.settings})
            return
        if added is not None or self.older:  # otherwise it is a wrapper of the user's, which stays
            for key, value in launch.items():
                self._document.put((*self._path, key), value)
        self._fill(self._path, self._server.settings)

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
        return list(map(str, command)) if isinstance(command, list) else words_of(command, entry.get("args"))

    def _is_ours(self, words: list[str]) -> bool:
        return mentions(words, SUBCOMMAND) or arguments_after(words, SUBCOMMAND, self._launcher) is not None


def _is_older(words: list[str]) -> bool:
    return any(map(_OLDER_EXTENSION.search, words))
