"""A settings text that is edited in place. Each edit is parsed again, and refused unless it gives the right data."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from hyphae.errors import RecordError
from hyphae.text.decoding import DecodedFile

KeyPath = tuple[str | int, ...]


class Decoded:
    """A file's bytes as text, and back the way its editor saved it.

    `text` has no byte-order mark, and its lines end in a line feed unless the file mixes endings.
    """

    def __init__(self, data: bytes) -> None:
        self._file = DecodedFile(data)
        text = self._file.text
        self._newline = "\n"
        if "\r" in text and text.count("\n") == text.count("\r\n"):
            self._newline = "\r\n" if "\n" in text else "\r"
        self.text = text.replace(self._newline, "\n")

    def encode(self, text: str) -> bytes:
        return self._file.mark + text.replace("\n", self._newline).encode(self._file.encoding)


class Document(ABC):
    """Subclasses offer ways to spell an edit; the first that gives the intended data is taken."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.data = self._load(text)
        # Keys that were the user's though they held nothing: taking our entries out must leave them.
        self.kept: set[KeyPath] = set()

    def get(self, path: KeyPath) -> Any:
        return _lookup(self.data, path)

    def container(self, path: KeyPath, kind: type[dict[str, Any]] | type[list[Any]]) -> Any:
        """The mapping or list at `path`, empty when there is none. Anything else there is refused."""
        if len(path) > 1 and isinstance(path[-1], str):
            self.container(path[:-1], dict)
        value = self.get(path)
        if value is not None and not isinstance(value, kind):
            raise RecordError(f"{_dotted(path)} is not a {'mapping' if kind is dict else 'list'}")
        return value or kind()

    def put(self, path: KeyPath, value: object) -> None:
        """Set a key, or append to a list by the index after its last. Missing parents are made."""
        if self.get(path) == value:
            return
        while self.get(path[:-1]) is None:
            path, value = path[:-1], [value] if isinstance(path[-1], int) else {path[-1]: value}
        intended = copy.deepcopy(self.data)
        parent, key = _lookup(intended, path[:-1]), path[-1]
        exists = key in parent if isinstance(parent, dict) else key != len(parent)
        if exists and parent[key] is None:
            self.kept.add(path)
        elif not parent and path[:-1]:
            self.kept.add(path[:-1])
        if isinstance(parent, list) and not exists:
            parent.append(value)
        else:
            parent[key] = value
        self._accept((self._replaced if exists else self._inserted)(path, value), intended, path)

    def delete(self, path: KeyPath) -> None:
        """Take out a key or an item, and then the parents that existed only to hold it."""
        intended = copy.deepcopy(self.data)
        del _lookup(intended, path[:-1])[path[-1]]
        self._accept(self._deleted(path), intended, path)
        parent = path[:-1]
        if parent and parent not in self.kept and not self.get(parent) and self._has(parent):
            self.delete(parent)

    def _has(self, path: KeyPath) -> bool:
        return isinstance(path[-1], int) or path[-1] in (self.get(path[:-1]) or {})

    def _accept(self, candidates: Iterator[str], intended: object, path: KeyPath) -> None:
        for text in candidates:
            try:
                data = self._load(text)
            except RecordError:
                continue
            if data == intended or _without_empties(data) == _without_empties(intended):
                self.text, self.data = text, data
                return
        raise RecordError(f"{_dotted(path)} is written in a way that hyphae cannot edit safely")

    def _load(self, text: str) -> dict[str, Any]:
        data = self._parse(text)
        if not isinstance(data, dict):
            raise RecordError("its top level is not a mapping of settings")
        return data

    @abstractmethod
    def _parse(self, text: str) -> object: ...

    @abstractmethod
    def _inserted(self, path: KeyPath, value: object) -> Iterator[str]: ...

    @abstractmethod
    def _replaced(self, path: KeyPath, value: object) -> Iterator[str]: ...

    @abstractmethod
    def _deleted(self, path: KeyPath) -> Iterator[str]: ...


class WholeText(Document):
    """A file with no settings in it. It is changed by replacing its `text`."""

    def _parse(self, text: str) -> object:
        return {}

    def _inserted(self, path: KeyPath, value: object = None) -> Iterator[str]:
        return iter(())

    _replaced = _deleted = _inserted


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def _lookup(data: Any, path: KeyPath) -> Any:
    for key in path:
        if isinstance(data, dict):
            data = data.get(key)
        elif isinstance(data, list) and isinstance(key, int) and key < len(data):
            data = data[key]
        else:
            return None
    return data


def _without_empties(data: object) -> object:
    """A mapping that loses its last key reads back as null in YAML, and may vanish in TOML."""
    if not isinstance(data, dict):
        return data
    members = ((key, _without_empties(value)) for key, value in data.items())
    return {key: value for key, value in members if value not in (None, {})}


def _dotted(path: KeyPath) -> str:
    return "`" + ".".join(map(str, path)) + "`"
