"""TOML. Whole tables come and go as text, since tomlkit counts the comments that follow a table as part of it."""

import re
from collections.abc import Iterator
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from hyphae.errors import RecordError
from hyphae.hosts.settings.document import Document, KeyPath

_HEADER = re.compile(r"""^[ \t]*\[\[?([\w \t."'/~@:+-]+)\]\]?[ \t]*(?:#.*)?\r?$""", re.MULTILINE)
_TRAILING_COMMENTS = re.compile(r"(?:\n[ \t\r]*(?:#[^\n]*)?)*+\Z")


class TomlDocument(Document):
    def _parse(self, text: str) -> object:
        try:
            return tomlkit.parse(text).unwrap()
        except (TOMLKitError, ValueError, RecursionError) as error:
            raise RecordError("it is not valid TOML", getattr(error, "line", 0)) from None

    def _inserted(self, path: KeyPath, value: object) -> Iterator[str]:
        if isinstance(value, dict):
            nested: dict[Any, Any] = value
            for key in reversed(path):
                nested = {key: nested}
            table = _as_tables(nested).strip()
            if not self.text:
                yield f"{table}\n"
            # A file that has no final newline gets none, so that a deletion can restore it.
            yield f"{self.text}\n{table}\n" if self.text.endswith("\n") else f"{self.text}\n\n{table}"
        yield from self._replaced(path, value)

    def _replaced(self, path: KeyPath, value: object) -> Iterator[str]:
        document, parent = self._open(path[:-1])
        if isinstance(parent, list):
            parent.append(value)
        elif isinstance(value, dict):
            parent[path[-1]] = tomlkit.inline_table()
            parent[path[-1]].update(value)
        else:
            parent[path[-1]] = value
        yield document.as_string()

    def _deleted(self, path: KeyPath) -> Iterator[str]:
        yield _without_tables(self.text, path)
        document, parent = self._open(path[:-1])
        del parent[path[-1]]
        yield document.as_string()

    def _open(self, path: KeyPath) -> tuple[tomlkit.TOMLDocument, Any]:
        document = tomlkit.parse(self.text)
        table: Any = document
        for key in path:
            table = table[key]
        return document, table


def _as_tables(data: dict[str, Any]) -> str:
    document = tomlkit.item(data)
    tables: list[Any] = [document]
    while tables:
        for value in tables.pop().values():
            if isinstance(value, dict):
                tables.append(value)
            elif isinstance(value, tomlkit.items.Array) and len(value) > 3:
                value.multiline(True)
    return tomlkit.dumps(document)


def _without_tables(text: str, path: KeyPath) -> str:
    """Cut the table at `path` and those below it, each with the blank line above it."""
    headers = list(_HEADER.finditer(text))
    result = text[: headers[0].start()] if headers else text
    for header, end in zip(headers, [*(header.start() for header in headers[1:]), len(text)], strict=False):
        section = text[header.start() : end]
        keys = tuple(key.strip(" \t\"'") for key in header.group(1).split("."))
        if keys[: len(path)] != path:
            result += section
            continue
        comments = section[len(_TRAILING_COMMENTS.sub("", section, count=1)) :]
        result = re.sub(r"\n{1,2}\Z", "", result) + comments if result else comments.removeprefix("\n")
    return result
