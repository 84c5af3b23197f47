"""Keep hyphae's reference-transaction hook in place.

It is the only hook that git runs in a pull that is already up to date, and after a push. It never moves while git
may be running: a hook that vanishes between git's look and its start aborts that command.
"""

import contextlib
import os

from hyphae.git.repo import Repo
from hyphae.store.layout import PrivateFiles
from hyphae.store.store import Store, exclude_file
from hyphae.system import marked_blocks
from hyphae.system.files import read_text, remove_file, write_file

HOOK = "reference-transaction"
# Not the hook's own name, under which a stub would run it.
TEMPLATE = f"{HOOK}.template"
MARK = "\n# hyphae-armed: "
LAST_LINE = "# hyphae-armed ends.\n"


def keep_listening(store: Store) -> None:
    """Put the listener in place, or take it out, as `hyphae.everyPull` has it. It never raises."""
    if not (repo := store.here) or os.path.exists(PrivateFiles(repo).home_only):
        return
    with contextlib.suppress(OSError):  # doctor reports it
        if not wants_listener(store):
            remove_listener(repo.hooks_dir)
        elif not os.path.lexists(f"{repo.hooks_dir}/{HOOK}"):
            place_listener(repo)


def wants_listener(store: Store) -> bool:
    """Where threads ride the branches, only the listener can commit them after a push."""
    return store.setup.rides_branches or store.config.flag("hyphae.everypull", True)


def place_listener(repo: Repo) -> bool:
    """Write or renew the listener, unless lines were added to it. False before `init`, or with an obstacle."""
    script = read_text(f"{PrivateFiles(repo).scripts}/{TEMPLATE}")
    if not script or obstacle_to_listening(repo):
        return False
    path = os.path.join(os.path.realpath(repo.hooks_dir), HOOK)
    if not path.startswith(repo.common_dir + "/"):
        marked_blocks.add_lines(exclude_file(repo), [path.removeprefix(repo.root)])
    present = read_text(path)
    if present and not is_only_listener(path):
        script = present
    if present != script or not os.access(path, os.X_OK):
        write_file(path, script, 0o755, durable=False)
    return True


def remove_listener(folder: str) -> None:
    """One that holds someone else's lines stays. Without hyphae's scripts it runs only those."""
    if is_only_listener(path := f"{folder}/{HOOK}"):
        remove_file(path)


def is_listener(path: str) -> bool:
    return not os.path.islink(path) and MARK in read_text(path)


def is_only_listener(path: str) -> bool:
    """Whether a file is the listener with no line added before or after it, as git-branchless adds its own."""
    text = read_text(path)
    return is_listener(path) and text.startswith(f"#!/bin/sh{MARK}") and not text.partition(LAST_LINE)[2].strip()


def obstacle_to_listening(repo: Repo) -> str:
    """Why the listener cannot be in this work tree's hooks folder; empty when it can."""
    if not repo.owns(repo.hooks_dir):
        return "other repos share the hooks folder"
    if os.path.lexists(path := f"{repo.hooks_dir}/{HOOK}") and not is_listener(path):
        return f"another tool holds the {HOOK} hook"
    return ""
