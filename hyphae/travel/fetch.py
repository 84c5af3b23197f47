"""Fetch what other machines have sent, without holding the user up."""

from __future__ import annotations

import os
import time

from hyphae.git import remotes
from hyphae.store.store import Store
from hyphae.system.files import write_file

QUICK_SECONDS = 5
PAUSE_SECONDS = 60


def fetch_news(store: Store) -> bool:
    """A quick fetch with no prompt, at most once a minute. Says whether it fetched."""
    age = _age(store.private.fetch_tried)
    if not remotes.state_remote(store.repo) or (age is not None and 0 <= age < PAUSE_SECONDS):
        return False
    try:
        write_file(store.private.fetch_tried, "", durable=False)
    except OSError:
        return False
    if reason := fetch_store(store, QUICK_SECONDS):
        store.report.notify(f"Could not fetch ({reason}). This is what the clone already had.")
    return not reason


def fetch_store(store: Store, seconds: float = remotes.NETWORK_SECONDS, *, branches: bool = True) -> str:
    """Fetch the state ref, and the remote's branches as the user's config names them. Returns why it failed."""
    repo, remote = store.repo, remotes.state_remote(store.repo)
    # A refspec that writes outside refs/remotes could move the user's own branches.
    refspecs = [
        spec for spec in repo.config.all(f"remote.{remote}.fetch") if ":refs/remotes/" in spec or spec[:1] == "^"
    ]
    refspecs = [*(refspecs if branches else []), store.unrefreshed_state.refspec]
    result = remotes.fetch(
        repo, remote, *refspecs, terminal=store.caller.terminal and seconds > QUICK_SECONDS, timeout=seconds
    )
    if not result.ok:
        return result.reason
    write_file(store.private.fetch_done, "", durable=False)
    return ""


def seconds_since_fetch(store: Store) -> float | None:
    """None when it is not known. A fresh clone has no FETCH_HEAD, but `init` fetches."""
    paths = (store.private.fetch_done, f"{store.repo.git_dir}/FETCH_HEAD", f"{store.repo.common_dir}/FETCH_HEAD")
    return min((age for path in paths if (age := _age(path)) is not None), default=None)


def _age(path: str) -> float | None:
    try:
        return time.time() - os.stat(path).st_mtime
    except OSError:
        return None
