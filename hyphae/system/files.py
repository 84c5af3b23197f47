"""Reads that never follow a symlink, and writes that land whole or not at all."""

from __future__ import annotations

import errno
import os
import stat

from hyphae.errors import RecordError

MIB = 1024 * 1024


def read_file(path: str, limit: int = MIB) -> bytes | None:
    """The bytes of a regular file, or None when there is none."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.EMLINK):
            raise RecordError("it is a symlink, which hyphae never follows") from None
        raise RecordError(error.strerror or "it cannot be opened") from None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise RecordError("it is not a regular file")
        if status.st_size > limit:
            raise too_large(limit)
        with open(descriptor, "rb", closefd=False) as file:
            return file.read()
    finally:
        os.close(descriptor)


def too_large(limit: int = MIB) -> RecordError:
    return RecordError(f"it is over the limit of {limit // MIB} MiB")


def read_text(path: str) -> str:
    """The text of a small file that hyphae or git wrote; empty when it is missing."""
    try:
        with open(path, "rb") as file:
            return file.read().decode("utf-8", "surrogateescape")
    except OSError:
        return ""


def write_file(path: str, data: bytes | str, mode: int | None = None, *, durable: bool = True) -> None:
    """Replace `path` by a rename, so that a crash or a full disk leaves the old file.

    A `durable` file is the user's: it reaches the disk first, and keeps the mode that they gave it.
    """
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    mode = _mode_of(path) if mode is None and durable else mode
    temporary = os.path.join(folder, f".hyphae-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data if isinstance(data, bytes) else data.encode("utf-8", "surrogateescape"))
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException as error:
        remove_file(temporary)
        if isinstance(error, OSError):
            error.filename = path
        raise


def _mode_of(path: str) -> int | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return stat.S_IMODE(status.st_mode) if stat.S_ISREG(status.st_mode) else None


def remove_file(path: str) -> None:
    """Delete a file. One that is not there is no error."""
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        pass


def remove_if_empty(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        pass


def list_folder(folder: str) -> list[str]:
    """The sorted names in a folder; none when it is missing."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def signature(status: os.stat_result) -> tuple[int, int, int, int]:
    """A value that changes whenever the file does. It begins with the ctime, which no program can set back."""
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)
