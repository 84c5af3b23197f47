"""Spare git processes for a listed repo whose refs have not moved since the last fruit."""

from __future__ import annotations

import os

from hyphae.git.repo import Repo
from hyphae.store.cache import Cache, is_settled
from hyphae.system.files import signature

SECTION = "unmoved-repos"
# Git changes a ref by renaming a file, which changes the folder that holds it.
FILES = ("HEAD", "config", "packed-refs", "shallow", "reftable")
REF_FOLDERS = ("refs/heads", "refs/remotes")

Stamp = list[tuple[int, ...]]


class Known:
    """What git said of a repo last time. `location` is empty if that is out of date."""

    def __init__(self, stamp: Stamp, location: str = "", unpushed: dict[str, int] | None = None) -> None:
        self.stamp, self.location, self.unpushed = stamp, location, unpushed or {}


class UnmovedRepos:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._old: dict[str, tuple[Stamp, str, dict[str, int]]] = cache.load(SECTION, {})
        self._new = dict(self._old)

    def recall(self, root: str) -> Known:
        """Call it before git is asked, so that a ref which moves meanwhile is seen next time."""
        stamp = _stamp(f"{root}/.git")
        return Known(*old) if stamp and (old := self._old.get(root)) and old[0] == stamp else Known(stamp)

    def remember(self, repo: Repo, known: Known, unpushed: dict[str, int]) -> None:
        if known.stamp and repo.common_dir == f"{repo.root}/.git":
            self._new[repo.root] = (known.stamp, repo.location, unpushed)

    def save(self) -> None:
        if self._new != self._old:
            self._cache.save(SECTION, dict(self._new))


def _stamp(git_dir: str) -> Stamp:
    """Changes when a ref or the config does. Empty where that cannot be relied on."""
    paths = [f"{git_dir}/{name}" for name in FILES]
    paths += [folder for top in REF_FOLDERS for folder, _, _ in os.walk(f"{git_dir}/{top}")]
    try:
        stamp: Stamp = [signature(os.lstat(path)) for path in paths if os.path.lexists(path)]
    except OSError:
        return []
    return stamp if all(is_settled(changed_at) for changed_at, *_ in stamp) else []
