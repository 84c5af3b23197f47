"""How old this clone's news of other machines is."""

import os
import time
from typing import TYPE_CHECKING

from hyphae.git import remotes
from hyphae.store.store import Store
from hyphae.text.times import age, now

if TYPE_CHECKING:
    from hyphae.git.transfer import Outcome

QUICK_SECONDS = 5  # for a fetch that the user did not ask for


class Freshness:
    """How recent this clone's news of other machines is. It is true when they were fetched just now.

    `age` is in seconds, or None when unknown. `outcome` is None when no fetch was tried. `caveat` is a sentence for a
    reply that rests on an earlier fetch, and empty otherwise.
    """

    def __init__(self, store: Store, outcome: "Outcome | None" = None) -> None:
        self.outcome = outcome
        self.fetched = bool(outcome and outcome.ok)
        self.age = 0.0 if self.fetched else seconds_since_fetch(store)
        self.caveat = ""
        if not self.fetched and remotes.state_remote(store.repo):
            when = "at an unknown time" if self.age is None else _ago(self.age)
            self.caveat = f"Not fetched this time: news from other machines was last fetched {when}."

    def __bool__(self) -> bool:
        return self.fetched


def freshness(store: Store) -> Freshness:
    """For a command that was told not to fetch."""
    return Freshness(store)


def seconds_since_fetch(store: Store) -> float | None:
    """None when it is not known. A fresh clone has no FETCH_HEAD, but `init` fetches."""
    paths = (store.private.fetch_done, f"{store.repo.git_dir}/FETCH_HEAD", f"{store.repo.common_dir}/FETCH_HEAD")
    return min((seconds for path in paths if (seconds := file_age(path)) is not None), default=None)


def file_age(path: str) -> float | None:
    """Seconds since a file was written. A failed `git fetch` leaves FETCH_HEAD empty, which does not count."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return time.time() - status.st_mtime if status.st_size or not path.endswith("FETCH_HEAD") else None


def _ago(seconds: float) -> str:
    return f"{max(0, int(seconds))} s ago" if seconds < 60 else age(now() - int(seconds * 1e6), now())
