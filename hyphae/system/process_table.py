"""Facts about running processes: from /proc where there is one, else from `ps`."""

import os
import sys
from collections.abc import Iterator
from typing import NamedTuple

from hyphae.system.child_process import Process, decode
from hyphae.system.files import list_folder, read_text

# The names of the setting in macOS's sysctl that holds a process's arguments.
CTL_KERN, KERN_PROCARGS2 = 1, 49
SHELLS = ("sh", "bash", "dash", "zsh", "ash", "ksh", "csh", "tcsh", "fish", "busybox", "env", "timeout")


class ProcessInfo(NamedTuple):
    pid: int
    parent: int
    name: str
    started: str  # tells this process from a later one with the same number


def inspect(pid: int) -> ProcessInfo | None:
    """The facts about a process; None when it has ended."""
    return from_proc(pid) if _has_proc() else from_ps(pid)


def from_proc(pid: int) -> ProcessInfo | None:
    head, _, tail = read_text(f"/proc/{pid}/stat").rpartition(") ")
    fields = tail.split()
    return ProcessInfo(pid, int(fields[1]), head.partition("(")[2], fields[19]) if head and fields[0] != "Z" else None


def from_ps(pid: int) -> ProcessInfo | None:
    words = _ps(pid, "ppid", "lstart", "comm")
    if len(words) < 7:
        return None
    name = os.path.basename(" ".join(words[6:])).removeprefix("-")  # macOS names a login shell -zsh
    return ProcessInfo(pid, int(words[0]), name, " ".join(words[1:6]))


def is_running(pid: int, started: str) -> bool:
    """Whether the process with this id and start time is still there."""
    process = inspect(pid)
    return process is not None and process.started == started


def arguments(pid: int) -> list[str]:
    """A process's command line. Where `exact_arguments` has no answer, a value with spaces comes as several words."""
    return exact_arguments(pid) or _ps(pid, "args")


def exact_arguments(pid: int) -> list[str] | None:
    """A process's arguments as they were given; None where only `ps` can tell, which joins them with spaces."""
    if _has_proc():
        return read_text(f"/proc/{pid}/cmdline").split("\0")[:-1] or None
    return split_procargs(_read_procargs(pid)) if sys.platform == "darwin" else None


def split_procargs(block: bytes) -> list[str] | None:
    """The arguments in macOS's answer: their count, the program's path, padding, the arguments, the environment."""
    count = int.from_bytes(block[:4], sys.byteorder)
    words = block[4:].partition(b"\0")[2].lstrip(b"\0").split(b"\0")[:-1]
    return [decode(word) for word in words[:count]] if 0 < count <= len(words) else None


def _read_procargs(pid: int) -> bytes:
    import ctypes

    name = (ctypes.c_int * 3)(CTL_KERN, KERN_PROCARGS2, pid)
    block = ctypes.create_string_buffer(os.sysconf("SC_ARG_MAX"))
    size = ctypes.c_size_t(len(block))
    failed = ctypes.CDLL(None).sysctl(name, 3, block, ctypes.byref(size), None, ctypes.c_size_t(0))
    return b"" if failed else block.raw[: size.value]


def shells_running(words: list[str]) -> list[int]:
    """The ids of the user's shells whose command line begins with these words."""
    if _has_proc():
        processes = (from_proc(int(name)) for name in list_folder("/proc") if name.isdecimal())
        shells = (process.pid for process in processes if process and process.name in SHELLS)
        own = (pid for pid in shells if os.access(f"/proc/{pid}/fd", os.R_OK))
        return [pid for pid in own if (exact_arguments(pid) or [])[: len(words)] == words]
    listed = (
        Process(["ps", "-U", str(os.getuid()), "-ww", "-o", "pid=", "-o", "args="], dict(os.environ)).finish(5).text
    )
    rows = (line.strip().partition(" ") for line in listed.split("\n"))
    return [int(pid) for pid, _, line in rows if line.lstrip().startswith(" ".join(words))]


def ancestors() -> Iterator[ProcessInfo]:
    """This process's parent, its parent, and so on."""
    process = inspect(os.getppid())
    while process:
        yield process
        process = inspect(process.parent) if process.parent > 1 else None


def nearest_git() -> ProcessInfo | None:
    """The git command that a hook runs under, whatever hook manager stands in between."""
    return next((process for process in ancestors() if process.name in ("git", "git-push")), None)


def agent_host() -> ProcessInfo | None:
    """The program that started this one, looking past shells and git."""
    return next((one for one in ancestors() if one.name not in (*SHELLS, "git") or one.parent <= 1), None)


def _has_proc() -> bool:
    return os.path.exists("/proc/self/stat")


def _ps(pid: int, *columns: str) -> list[str]:
    options = [word for column in columns for word in ("-o", f"{column}=")]
    return Process(["ps", *options, "-p", str(pid)], {**os.environ, "LC_ALL": "C"}).finish(5).text.split()
