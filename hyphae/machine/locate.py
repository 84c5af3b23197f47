"""Find the repo that a fruit or a patch means on this machine, whatever its path."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.git.status import root_commit
from hyphae.git.urls import normalise_url
from hyphae.machine.repo_state import repo_name
from hyphae.machine.repos import covered_repos, open_listed
from hyphae.store.known_stores import known_stores
from hyphae.store.store import Store
from hyphae.system.parallel import in_parallel
from hyphae.system.paths import expand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record


class Locator:
    def __init__(self, store: Store, listed: list[Repo] | None = None) -> None:
        self.store = store
        self.listed = self._open(covered_repos(store)) if listed is None else listed
        self._roots: dict[str, str] = {}

    def among_listed(self, entry: Record) -> Repo | None:
        return self._match(entry, self.listed)

    def anywhere(self, entry: Record) -> Repo | None:
        """Also among this machine's other stores, and at the same path. Of those only HEAD and config are read."""
        if found := self.among_listed(entry):
            return found
        paths = [expand(entry["path"])] if entry["path"].startswith(("/", "~/")) and entry["path"].isprintable() else []
        paths = [os.path.realpath(path) for path in (*paths, *known_stores()) if os.path.exists(f"{path}/.git")]
        return self._match(entry, self._open(paths))

    def _match(self, entry: Record, repos: list[Repo]) -> Repo | None:
        url, root = normalise_url(entry.get("remote", "")), entry.get("root_commit", "")
        found = [repo for repo in repos if url and url in _urls(repo)]
        found = found or [repo for repo in repos if root and root == self._root(repo)]
        if not (url or root):  # an older fruit knows only the path
            found = [repo for repo in repos if os.path.basename(repo.root) == repo_name(entry)]
        path = os.path.realpath(expand(entry["path"].replace("\0", "")))

        def distance(repo: Repo) -> tuple[bool, bool, bool]:
            """Among clones and work trees of one repo, the likeliest."""
            renamed = os.path.basename(repo.root) != repo_name(entry)
            return repo.branch() != entry.get("branch"), repo.root != path, renamed

        return min(found, key=distance, default=None)

    def _root(self, repo: Repo) -> str:
        if repo.root not in self._roots:
            self._roots[repo.root] = root_commit(repo)
        return self._roots[repo.root]

    def _open(self, paths: list[str]) -> list[Repo]:
        opened = in_parallel(lambda path: open_listed(self.store, path), paths, 6)
        return [repo for repo in opened if not isinstance(repo, HyphaeError)]


def _urls(repo: Repo) -> set[str]:
    urls = (repo.config.get(f"remote.{remote}.url") for remote in repo.config.remotes())
    return {normalise_url(os.path.join(repo.main_root, url) if url.startswith(".") else url) for url in urls}
