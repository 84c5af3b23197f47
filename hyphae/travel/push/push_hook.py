"""Tie pre-push to the end of the same push.

Git has no post-push hook, but it runs reference-transaction when it records that a branch went through. So pre-push
arms the listener: it leaves a plan under the id of the git process, which githooks/listener.sh looks for.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable
from typing import Any

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.store.private_files import PrivateFiles
from hyphae.system.files import list_folder, read_text, remove_file, write_file
from hyphae.system.lock import HOOK_SECONDS, Lock
from hyphae.system.process_table import ProcessInfo, is_running
from hyphae.travel.listener import place_listener

AWAITS = ".awaits"


def arm(repo: Repo, push: ProcessInfo, awaited: str, plan: dict[str, Any]) -> None:
    """Keep `plan` for step 2. githooks/listener.sh starts Python only for a ref update that holds `awaited`."""
    record = f"{_records(repo)}/{push.pid}"
    with _lock(repo):
        write_file(record, marshal.dumps({"started": push.started, "plan": plan}), durable=False)
        write_file(record + AWAITS, awaited + "\n", durable=False)
        if not place_listener(repo):
            raise HyphaeError("One of hyphae's scripts is missing.", "Run: git hyphae init")


def claim(repo: Repo, pid: int, has_come: Callable[[str], bool]) -> dict[str, Any] | None:
    """Take the plan of the push with this process id, if what it awaits `has_come`. Plans of ended pushes go."""
    claimed = None
    with _lock(repo):
        for name in filter(str.isdecimal, list_folder(_records(repo))):
            path = f"{_records(repo)}/{name}"
            if (record := _read_record(path)) and is_running(int(name), record["started"]):
                if int(name) != pid or not has_come(read_text(path + AWAITS).rstrip("\n")):
                    continue
                claimed = record["plan"]
            remove_file(path + AWAITS)
            remove_file(path)
    return claimed


def disarm_all(repo: Repo) -> None:
    """Clear the plans that failed pushes left behind."""
    if list_folder(_records(repo)):
        claim(repo, 0, bool)


def _read_record(path: str) -> dict[str, Any]:
    """Empty for one that was cut short, or that an earlier release wrote."""
    try:
        with open(path, "rb") as file:
            record = marshal.loads(file.read())
    except (OSError, EOFError, ValueError, TypeError):
        return {}
    return record if isinstance(record, dict) and "started" in record else {}


def _records(repo: Repo) -> str:
    return PrivateFiles(repo).armed_pushes


def _lock(repo: Repo) -> Lock:
    return Lock(PrivateFiles(repo).armed_lock, HOOK_SECONDS)
