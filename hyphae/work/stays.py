"""One piece of work that stays behind on a machine: its kinds, and how it is worded."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hyphae.records import Record
from hyphae.text.lines import counted, first_lines, one_line

if TYPE_CHECKING:
    from hyphae.results import Stay


UNCOMMITTED, UNPUSHED, STASH, OPERATION = "uncommitted", "unpushed", "stash", "operation"
THREADS = "threads"  # capsules and nodes that no remote has
STATE = "state"  # the fruit, reminders and the like
PARCEL = "parcel"  # the send itself failed
POLICY = "policy"  # code that a policy forbids to send
IGNORED = "ignored"  # a file that a thread names
HIDDEN = "hidden"  # changes that git status was told not to show
UNREADABLE_REPO = "unreadable_repo"
MOST_FILES = 20


def stay(
    kind: str,
    cause: str,
    remedy: str,
    *,
    repo: str = "",
    branch: str = "",
    count: int = 0,
    files: Sequence[str] = (),
    command: str = "",
) -> Stay:
    """With a `command`, `remedy` is the words that lead up to it."""
    return {
        "kind": kind,
        "repo": repo,
        "branch": branch,
        "count": count or len(files),
        "files": list(files[:MOST_FILES]),
        "cause": cause,
        "remedy": f"{remedy}: {command}" if command else remedy,
        "command": command,
    }


def left_in(entry: Record, machine: str) -> list[Stay]:
    """The work that a fruit's entry for a repo shows to exist on `machine` alone. The remedies are left empty."""
    found = []

    def add(kind: str, cause: str, count: int, branch: str, files: Sequence[str] = ()) -> None:
        found.append(
            stay(kind, f"{cause} on {machine}", "", repo=entry["path"], branch=branch, count=count, files=files)
        )

    branch = entry.get("branch", "")
    for unpushed in entry.get("unpushed_branches", []):
        if commits := unpushed["commits"]:
            name = unpushed["branch"]
            add(UNPUSHED, f"{counted(commits, 'commit')} on {name} {_exist(commits)} only", commits, name)
    if dirty := entry.get("dirty_count"):
        add(UNCOMMITTED, f"{counted(dirty, 'file')} left uncommitted", dirty, branch, entry["dirty_files"])
    if stashes := entry.get("stashes"):
        add(STASH, f"{counted(stashes, 'stash', 'stashes')} {_exist(stashes)} only", stashes, "")
    if entry.get("operation"):
        add(OPERATION, f"a {entry['operation']} is half done", 1, branch)
    return found


def stay_sentence(item: Stay) -> str:
    """The cause, after the name of its work tree."""
    return f"{folder_name(item['repo'])}: {item['cause']}" if item["repo"] else item["cause"]


def stay_lines(stays: Sequence[Stay], most: int, indent: str = "  ") -> list[str]:
    """A line for each, with its remedy."""
    lines = [f"{one_line(stay_sentence(item), 300).rstrip('.')}. {item['remedy']}".rstrip() for item in stays[:most]]
    return first_lines(lines, most, total=len(stays), indent=indent, hint="git hyphae status --json lists all")


def folder_name(path: str) -> str:
    return os.path.basename(path.rstrip("/")) or path


def _exist(count: int) -> str:
    return "exists" if count == 1 else "exist"
