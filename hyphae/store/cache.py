"""The one cache: what was derived from files and git objects. Deleting it changes no answer.

Values are stored with `marshal`, since JSON would give tuples back as lists and cannot hold bytes or sets.
"""

import hashlib
import marshal
import os
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

from hyphae import __version__
from hyphae.errors import RecordError
from hyphae.system.files import read_file, signature, write_file

Value = TypeVar("Value")
Derive = Callable[[bytes, str], Any]

# Raise the last number when the shape of a cached value changes.
STAMP = f"{__version__} {sys.implementation.cache_tag} 5\n".encode()
DIGEST_BYTES = 8


class Cache:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def remember(
        self, section: str, key: object, compute: Callable[[], Value], keep: Callable[[Value], bool] = lambda _: True
    ) -> Value:
        """`compute()`, or its last answer while `key` is the same. An answer that `keep` refuses is not stored.

        The key holds all that the answer depends on. Both are plain values: text, numbers, tuples, lists, dicts, sets.
        """
        value: Value
        if (stored := self.load(section)) and stored[0] == key:
            value = stored[1]
        elif keep(value := compute()):
            self.save(section, (key, value))
        return value

    def load(self, section: str, default: Any = None) -> Any:
        """What was saved under this name; `default` if it is missing, damaged or from another version."""
        try:
            with open(self._path(section), "rb") as file:
                stamp, checksum, body = file.readline(), file.read(DIGEST_BYTES), file.read()
            return marshal.loads(body) if stamp == STAMP and checksum == _checksum(body) else default
        except (OSError, ValueError, EOFError, TypeError):
            return default

    def save(self, section: str, value: Any) -> None:
        body = marshal.dumps(value)
        try:
            write_file(self._path(section), STAMP + _checksum(body) + body, durable=False)
        except OSError:
            pass  # a read must still work on a full or read-only disk

    def scan(
        self, kind: str, folder: str, wanted: Callable[[str], bool], derive: Derive
    ) -> tuple[dict[str, Any], dict[str, RecordError]]:
        """`derive(content, name)` for each wanted file of a folder, and the error of each that cannot be read.

        Only files that changed are read again.
        """
        try:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError as error:
            cause = "it is a symlink, which hyphae never follows" if os.path.islink(folder) else error.strerror
            return {}, {} if isinstance(error, FileNotFoundError) else {"": RecordError(cause or "it is no folder")}
        section = section_for(kind, folder)
        cached_folder, old = self.load(section, (folder, {}))
        old = old if cached_folder == folder else {}
        new, errors = {}, {}
        try:
            for name in os.listdir(descriptor):
                entry = old.get(name)
                if entry is None and not wanted(name):
                    continue
                try:
                    current = signature(os.lstat(name, dir_fd=descriptor))
                    if entry is None or entry[0] != current:
                        entry = _read_entry(f"{folder}/{name}", current, entry, derive)
                    new[name] = entry
                except FileNotFoundError:
                    continue
                except RecordError as error:
                    errors[name] = error
        finally:
            os.close(descriptor)
        if new != old:
            self.save(section, (folder, new))
        return {name: entry[2] for name, entry in new.items()}, errors

    def of_file(self, kind: str, path: str, derive: Derive) -> Any:
        """`derive(content, name)` for one file, read again only if it changed. None when there is no such file."""
        folder, name = os.path.split(path)
        values, errors = self.scan(f"{kind}-{name}", folder, name.__eq__, derive)
        if errors:
            raise next(iter(errors.values()))
        return values.get(name)

    def _path(self, section: str) -> str:
        return os.path.join(self.folder, section)


def section_for(kind: str, folder: str) -> str:
    """The name under which one kind of value is cached for one folder."""
    return f"{kind}-{_checksum(os.fsencode(folder)).hex()}"


def is_settled(changed_ns: int) -> bool:
    """Whether a file's change time is old enough to be trusted.

    Two edits within one tick of the file system's clock get the same time, so a fresh time could hide the second.
    """
    tick = 50_000_000 if changed_ns % 1_000_000_000 else 2_000_000_000
    return time.time_ns() - changed_ns > tick


def _read_entry(path: str, current: tuple[int, ...], old: tuple[Any, ...] | None, derive: Derive) -> tuple[Any, ...]:
    trusted = current if is_settled(current[0]) else None
    data = read_file(path)
    if data is None:
        raise FileNotFoundError(path)
    digest = _checksum(data)
    return (trusted, digest, old[2] if old and old[1] == digest else derive(data, os.path.basename(path)))


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).digest()[:DIGEST_BYTES]
