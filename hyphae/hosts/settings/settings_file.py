"""A host's settings files on disk: all are read and edited before any is written."""

import os
import stat
from collections.abc import Iterable

from hyphae.errors import HyphaeError
from hyphae.hosts.layout import Place
from hyphae.hosts.settings.diff import settings_diff
from hyphae.hosts.settings.document import Document
from hyphae.hosts.settings.encoding import Decoded
from hyphae.hosts.settings.json_document import JsonDocument
from hyphae.hosts.settings.receipt import Receipt, read_receipt, write_receipt
from hyphae.hosts.settings.toml_document import TomlDocument
from hyphae.hosts.settings.yaml_document import YamlDocument
from hyphae.system.files import MIB, read_file, remove_file, remove_if_empty, write_file

_SIZE_LIMIT = 128 * MIB  # Claude Code keeps its history in the same file
_FORMATS: dict[str, type[Document]] = {
    ".json": JsonDocument,
    ".jsonc": JsonDocument,
    ".toml": TomlDocument,
    ".yaml": YamlDocument,
}


class SettingsFile:
    """Raises RecordError for a file that cannot be read or parsed."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.target = os.path.realpath(place.path)  # dotfile managers link these files, and the link must stay
        self._original = read_bytes(place)
        self._decoded = Decoded(self._original or b"")
        self._mode = None if self._original is None else stat.S_IMODE(os.stat(self.target).st_mode)
        self.document = _FORMATS[os.path.splitext(place.relative)[1]](self._decoded.text)
        receipt = Receipt() if self._original is None else read_receipt(self.target)
        self.document.kept.update(receipt.kept)
        self._empty_text = receipt.empty_text
        if self._original is not None and _is_bare(self._decoded.text):
            self._empty_text = self._decoded.text

    @property
    def changed(self) -> bool:
        return self.document.text != self._decoded.text

    def diff(self, secrets: Iterable[object]) -> str:
        before = None if self._original is None else self._decoded.text
        return settings_diff(self.place.path, before, self._new_text(), secrets)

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
        write_receipt(self.target, Receipt() if removed else Receipt(frozenset(self.document.kept), self._empty_text))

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
