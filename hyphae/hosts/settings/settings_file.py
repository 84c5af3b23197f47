"""A host's settings files on disk: all are read and edited before any is written."""

import difflib
import hashlib
import json
import os
import re
import stat
from collections.abc import Iterable
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.hosts.settings.document import Decoded, Document, KeyPath, WholeText
from hyphae.hosts.settings.json_document import JsonDocument
from hyphae.hosts.settings.toml_document import TomlDocument
from hyphae.hosts.settings.yaml_document import YamlDocument
from hyphae.hosts.table import absolute_variable, home
from hyphae.system.files import MIB, read_file, read_text, remove_file, remove_if_empty, write_file

_SIZE_LIMIT = 128 * MIB  # Claude Code keeps its history in the same file
_FORMATS: dict[str, type[Document]] = {
    ".json": JsonDocument,
    ".jsonc": JsonDocument,
    ".toml": TomlDocument,
    ".yaml": YamlDocument,
    ".js": WholeText,
}
_HIDDEN = "…"
_TOKEN = re.compile(r"""("(?:[^"\\]|\\.)*+"|'[^']*'|[^\s,{}\[\]"':=]+)(\s*:(?=[\s"{\[]|$)|\s+=\s)?""")


class Place(NamedTuple):
    """A settings file. When `setup --remove` leaves a folder below `base` empty, that folder goes too."""

    base: str
    relative: str

    @property
    def path(self) -> str:
        return os.path.join(self.base, self.relative)


class Receipt(NamedTuple):
    """What was already there, but empty, when setup first wrote to a file.

    Afterwards no file, `{}` and `{"mcpServers": {}}` all look the same. Without a receipt, `--remove` takes empty keys
    and files away with our entries, which means the same to a host.
    """

    kept: frozenset[KeyPath] = frozenset()
    empty_text: str | None = None


class SettingsFile:
    """Raises RecordError for a file that cannot be read or parsed."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.target = os.path.realpath(place.path)  # dotfile managers link these files, and the link must stay
        self._original = read_bytes(place)
        self._decoded = Decoded(self._original or b"")
        self._mode = None if self._original is None else stat.S_IMODE(os.stat(self.target).st_mode)
        self.document = _FORMATS[os.path.splitext(place.relative)[1]](self._decoded.text)
        receipt = Receipt() if self._original is None else _read_receipt(self.target)
        self.document.kept.update(receipt.kept)
        self._empty_text = receipt.empty_text
        if self._original is not None and _is_bare(self._decoded.text):
            self._empty_text = self._decoded.text

    @property
    def changed(self) -> bool:
        return self.document.text != self._decoded.text

    def diff(self, secrets: Iterable[object]) -> str:
        before = None if self._original is None else self._decoded.text
        return _diff(self.place.path, before, self._new_text(), secrets)

    def require_writable(self) -> None:
        if read_bytes(self.place) != self._original:
            raise HyphaeError(f"{self.place.path} changed while hyphae was reading it.", "Try again.")
        if self._original is not None and not os.access(self.target, os.W_OK):
            raise HyphaeError(f"{self.place.path} is read-only.", "Make it writable, or copy from --dry-run by hand.")
        try:
            self._new_bytes()
        except UnicodeEncodeError:
            raise HyphaeError(
                f"The encoding of {self.place.path} cannot hold hyphae's path.", "Save it as UTF-8, then try again."
            ) from None

    def write(self, new_file_mode: int | None) -> None:
        self._store(self._new_bytes(), self._mode or new_file_mode)

    def restore(self) -> None:
        self._store(self._original, self._mode)

    def write_receipt(self, removed: bool) -> None:
        _write_receipt(self.target, Receipt() if removed else Receipt(frozenset(self.document.kept), self._empty_text))

    def _new_bytes(self) -> bytes | None:
        text = self._new_text()
        return None if text is None else self._decoded.encode(text)

    def _new_text(self) -> str | None:
        """None when the file goes."""
        if not _is_bare(self.document.text):
            return self.document.text
        if self._empty_text is None and os.path.islink(self.place.path):
            return self.document.text
        return self._empty_text

    def _store(self, data: bytes | None, mode: int | None) -> None:
        if data is not None:
            write_file(self.target, data, mode)
            return
        remove_file(self.target)
        folder = self.place.relative
        while folder := os.path.dirname(folder):
            remove_if_empty(os.path.join(self.place.base, folder))


def read_bytes(place: Place) -> bytes | None:
    return read_file(os.path.realpath(place.path), _SIZE_LIMIT)


def write_all(files: list[SettingsFile], *, removing: bool, new_file_mode: int | None) -> None:
    """If one write fails, those before it are taken back."""
    for file in files:
        file.require_writable()
    for index, file in enumerate(files):
        try:
            file.write(new_file_mode)
        except OSError as error:
            for written in files[:index]:
                written.restore()
            raise HyphaeError(
                f"Cannot write {file.place.path}: {error.strerror}.",
                "Check disk space and permissions, then try again.",
            ) from error
    for file in files:
        file.write_receipt(removing)


def _is_bare(text: str) -> bool:
    """No settings and no comments."""
    return "".join(text.split(maxsplit=2)) in ("", "{}")


def _read_receipt(settings_path: str) -> Receipt:
    try:
        kept, empty_text = json.loads(read_text(_receipt_path(settings_path)))
        return Receipt(frozenset(map(tuple, kept)), empty_text if isinstance(empty_text, str) else None)
    except (ValueError, TypeError):
        return Receipt()


def _write_receipt(settings_path: str, receipt: Receipt) -> None:
    path = _receipt_path(settings_path)
    try:
        if receipt == Receipt():
            remove_file(path)
            remove_if_empty(os.path.dirname(path))
        else:
            write_file(path, json.dumps([list(receipt.kept), receipt.empty_text]), durable=False)
    except OSError:
        pass  # only the tidiness of a later --remove depends on it


def _receipt_path(settings_path: str) -> str:
    state = absolute_variable("XDG_STATE_HOME") or os.path.join(home(), ".local", "state")
    return os.path.join(state, "hyphae", "setup", hashlib.sha256(os.fsencode(settings_path)).hexdigest()[:16] + ".json")


def _diff(path: str, before: str | None, after: str | None, secrets: Iterable[object]) -> str:
    """A diff that is safe to show to an agent, or to paste into a bug report.

    It has no context lines. A changed line may hold other entries too, so the values that it keeps are hidden.
    """
    old_name, new_name = (path if text is not None else "/dev/null" for text in (before, after))
    lines = list(difflib.unified_diff(_lines(before), _lines(after), old_name, new_name, n=0, lineterm=""))
    header, body = lines[:2], lines[2:]
    hidden = _values(line[1:] for line in body if line[0] == "-") & _values(line[1:] for line in body if line[0] == "+")
    for secret in map(str, secrets):
        hidden |= {secret, *_values(secret.splitlines())}

    def hide(match: re.Match[str]) -> str:
        return _HIDDEN if not match[2] and _unquoted(match[1]) in hidden else match[0]

    shown = (line if line[0] == "@" else line[0] + _TOKEN.sub(hide, line[1:]) for line in body)
    return "".join(f"{_printable(line)}\n" for line in (*header, *shown))


def _lines(text: str | None) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _values(lines: Iterable[str]) -> set[str]:
    return {_unquoted(match[1]) for line in lines for match in _TOKEN.finditer(line) if not match[2]}


def _unquoted(token: str) -> str:
    return token[1:-1] if token[0] in "\"'" else token


def _printable(line: str) -> str:
    """A project's settings arrive by a pull, and must not drive the terminal."""
    return "".join(character for character in line if character.isprintable() or character == "\t")
