"""Tie pre-push to the end of the same push.

Git has no post-push hook, but it runs reference-transaction when it records that a branch went through. Installed for
good, that hook would slow every commit and fetch, so it is there only while a push has something to carry.
"""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.store.private_files import PrivateFiles
from hyphae.store.store import exclude_file
from hyphae.system import marked_blocks
from hyphae.system.files import list_folder, read_text, remove_file, write_file
from hyphae.system.json_files import load_json, save_json
from hyphae.system.lock import HOOK_SECONDS, Lock
from hyphae.system.process_table import ProcessInfo, is_running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HOOK = "reference-transaction"
TEMPLATE = f"{HOOK}.template"
AWAITS = ".awaits"
MARK = "\n# hyphae-armed: "


def obstacle_to_arming(repo: Repo) -> str:
    if not repo.owns(repo.hooks_dir):
        return "other repos share the hooks folder"
    if os.path.lexists(path := f"{repo.hooks_dir}/{HOOK}") and not is_armed_hook(path):
        return f"another tool holds the {HOOK} hook"
    return ""


def arm(repo: Repo, push: ProcessInfo, awaited: str, plan: dict[str, Any]) -> None:
    """githooks/second-step starts Python only for a ref update that holds the text `awaited`."""
    path = os.path.join(os.path.realpath(repo.hooks_dir), HOOK)
    if not (script := read_text(f"{PrivateFiles(repo).scripts}/{TEMPLATE}")):
        raise HyphaeError("One of hyphae's scripts is missing.", "Run: git hyphae init")
    with _lock(repo):
        if not path.startswith(repo.common_dir + "/"):
            marked_blocks.add_lines(exclude_file(repo), [path.removeprefix(repo.root)])
        write_file(f"{_records(repo)}/{push.pid}{AWAITS}", awaited + "\n", durable=False)
        save_json(f"{_records(repo)}/{push.pid}", {"started": push.started, "hook": path, "plan": plan})
        write_file(path, script, 0o755, durable=False)


def claim(repo: Repo, pid: int, has_come: Callable[[str], bool]) -> dict[str, Any] | None:
    """The plan of the push with this process id, once what it awaits `has_come`. The hook goes with the last plan."""
    claimed = None
    with _lock(repo):
        hooks, needed = {os.path.join(os.path.realpath(repo.hooks_dir), HOOK)}, set()
        for name in filter(str.isdecimal, list_folder(_records(repo))):
            record = load_json(f"{_records(repo)}/{name}")
            hooks.add(record.get("hook", ""))
            if is_running(int(name), record.get("started", "")):
                if int(name) != pid or not has_come(read_text(f"{_records(repo)}/{name}{AWAITS}").rstrip("\n")):
                    needed.add(record["hook"])
                    continue
                claimed = record["plan"]
            remove_file(f"{_records(repo)}/{name}{AWAITS}")
            remove_file(f"{_records(repo)}/{name}")
        for path in filter(is_armed_hook, hooks - needed):
            remove_file(path)
    return claimed


def disarm_all(repo: Repo) -> None:
    """Clear what failed pushes left behind."""
    if list_folder(_records(repo)) or is_armed_hook(f"{repo.hooks_dir}/{HOOK}"):
        claim(repo, 0, bool)


def is_armed_hook(path: str) -> bool:
    return not os.path.islink(path) and MARK in read_text(path)


def _records(repo: Repo) -> str:
    return PrivateFiles(repo).armed_pushes


def _lock(repo: Repo) -> Lock:
    return Lock(PrivateFiles(repo).armed_lock, HOOK_SECONDS)
