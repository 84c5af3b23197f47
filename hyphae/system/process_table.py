"""Facts about running processes: from /proc where there is one, else from `ps`."""

from __future__ import annotations

import os

from hyphae.system.child_process import Process
from hyphae.system.files import read_text

SHELLS = ("sh", "bash", "dash", "zsh", "ash", "fish", "busybox", "env", "timeout")


class ProcessInfo:
    def __init__(self, pid: int, parent: int, name: str, started: str) -> None:
        self.pid, self.parent, self.name = pid, parent, name
        self.started = started  # tells this process from a later one with the same number


def inspect(pid: int) -> ProcessInfo | None:
    """None when the process has ended."""
    return from_proc(pid) if _has_proc() else from_ps(pid)


def from_proc(pid: int) -> ProcessInfo | None:
    head, _, tail = read_text(f"/proc/{pid}/stat").rpartition(") ")
    fields = tail.split()
    return ProcessInfo(pid, int(fields[1]), head.partition("(")[2], fields[19]) if head and fields[0] != "Z" else None


def from_ps(pid: int) -> ProcessInfo | None:
    words = _ps(pid, "ppid", "lstart", "comm")
    if len(words) < 7:
        return None
    return ProcessInfo(pid, int(words[0]), os.path.basename(" ".join(words[6:])), " ".join(words[1:6]))


def is_running(pid: int, started: str) -> bool:
    process = inspect(pid)
    return process is not None and process.started == started


def arguments(pid: int) -> list[str]:
    return read_text(f"/proc/{pid}/cmdline").split("\0")[:-1] if _has_proc() else _ps(pid, "args")


def nearest_git() -> ProcessInfo | None:
    """The git command that a hook runs under, whatever hook manager stands in between."""
    process = inspect(os.getppid())
    while process and process.name not in ("git", "git-push"):
        process = inspect(process.parent) if process.parent > 1 else None
    return process


def agent_host() -> ProcessInfo | None:
    """The program that started this one, looking past shells and git."""
    process = inspect(os.getppid())
    while process and process.name in (*SHELLS, "git") and process.parent > 1:
        process = inspect(process.parent)
    return process


def _has_proc() -> bool:
    return os.path.exists("/proc/self/stat")


def _ps(pid: int, *columns: str) -> list[str]:
    options = [word for column in columns for word in ("-o", f"{column}=")]
    return Process(["ps", *options, "-p", str(pid)], {**os.environ, "LC_ALL": "C"}).finish(5).text.split()
