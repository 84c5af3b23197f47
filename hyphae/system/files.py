"""Files and paths: reads that never follow a symlink, and writes that land whole or not at all."""

import contextlib
import errno
import json
import os
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from typing import IO, Any

from hyphae.errors import HyphaeError, RecordError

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


def remove_folder(path: str | os.PathLike[str]) -> None:
    """With all that is in it, as far as that can be removed."""
    if os.path.lexists(path):
        import shutil  # it loads three compression libraries, which a hook has no use for

        shutil.rmtree(path, ignore_errors=True)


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


def files_under(root: str, folder: str = "") -> Iterator[str]:
    """The files and links below `root`, or its "FOLDER/", found one at a time. Git directories are left out."""
    try:
        with os.scandir(f"{root}/{folder}") as entries:
            for entry in entries:
                if entry.name == ".git":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    yield from files_under(root, f"{folder}{entry.name}/")
                else:
                    yield folder + entry.name
    except OSError:
        return


def signature(status: os.stat_result) -> tuple[int, int, int, int]:
    """A value that changes whenever the file does. It begins with the ctime, which no program can set back."""
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)


# Small JSON files under the git directory: what this clone remembers and never sends.


def load_json(path: str) -> dict[str, Any]:
    """The saved object; empty when the file is missing or damaged."""
    if not (text := read_text(path)):
        return {}
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def save_json(path: str, value: dict[str, Any]) -> None:
    write_file(path, json.dumps(value) + "\n", durable=False)


# Read stdin or another stream up to a limit, so that endless input is refused and cannot fill the memory.


def read_stream(stream: IO[bytes], limit: int = MIB) -> bytes:
    """All of the stream. Raises RecordError as soon as it has given more than `limit` bytes."""
    data = bytearray()
    while chunk := stream.read(min(limit + 1 - len(data), MIB)):
        data += chunk
        if len(data) > limit:
            raise too_large(limit)
        if stream.isatty():  # the read ended at Ctrl-D, and another would wait for a second one
            break
    return bytes(data)


def read_stdin(limit: int = MIB) -> bytes:
    """All of stdin; empty when it is closed. Past `limit` it raises an error that is ready to show."""
    try:
        return read_stream(sys.stdin.buffer, limit) if sys.stdin else b""
    except RecordError as error:
        raise HyphaeError(
            f"stdin cannot be read: {error}.", "Shorten the text, or name a file that holds it."
        ) from None


# Paths: the home folder as `~`, file names that are safe everywhere, and this machine's own folder.


def file_id(label: str, *rest: str) -> str:
    """A readable file name that is safe everywhere, with a checksum of the label and the rest in it."""
    readable = "".join(char if char.isascii() and char.isalnum() else "-" for char in label.lower())
    checksum = zlib.crc32("\n".join((label, *rest)).encode("utf-8", "replace"))
    return f"{readable.strip('-')[:40] or 'x'}-{checksum:08x}"


def expand(path: str, base: str = "") -> str:
    """A path from a setting, made absolute."""
    return os.path.abspath(os.path.join(base, os.path.expanduser(path)))


def home_as_tilde(text: str) -> str:
    """Write each path under the home folder with `~`, so that the account's name stays on this machine."""
    home = os.path.expanduser("~").rstrip("/")
    for spelling in dict.fromkeys((os.path.realpath(home), home)) if home else ():
        before, *pieces = text.split(spelling)
        for piece in pieces:
            starts_path = before.endswith("file://") or not (before[-1:].isalnum() or before[-1:] in tuple("/.~_-"))
            ends_name = not (
                piece[:1].isalnum() or piece[:1] in tuple("_-") or (piece[:1] == "." and piece[1:2].isalnum())
            )
            before += ("~" if starts_path and ends_name else spelling) + piece
        text = before
    return text


def state_home() -> str:
    """The folder for what hyphae keeps about this machine, outside any repo."""
    return os.path.join(expand(os.environ.get("XDG_STATE_HOME") or "~/.local/state"), "hyphae")


@contextlib.contextmanager
def scratch_folder(parent: str, prefix: str) -> Iterator[str]:
    """It is removed afterwards. So are those that a killed process left more than a day ago."""
    for stale in (f"{parent}/{name}" for name in list_folder(parent) if name.startswith(f"{prefix}-")):
        with contextlib.suppress(OSError):
            if time.time() - os.stat(stale).st_mtime > 86400:
                remove_folder(stale)
    folder = f"{parent}/{prefix}-{os.urandom(6).hex()}"
    os.makedirs(folder)
    try:
        yield folder
    finally:
        remove_folder(folder)
