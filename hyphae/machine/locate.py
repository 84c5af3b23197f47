"""Find the repo that a fruit or a patch means on this machine, whatever its path."""

import os
from collections.abc import Sequence

from hyphae.errors import HyphaeError
from hyphae.git.remotes import is_same_place
from hyphae.git.repo import Repo
from hyphae.git.status import STATUS_SECONDS
from hyphae.machine.repo_state import repo_name
from hyphae.machine.repos import covered_repos, open_listed
from hyphae.records import Record
from hyphae.store.project_identity import ProjectIdentity
from hyphae.store.store import Store, known_stores
from hyphae.system.child_process import in_parallel
from hyphae.system.files import expand


class Locator:
    def __init__(self, store: Store, listed: list[Repo] | None = None, entries: Sequence[Record] = ()) -> None:
        """`entries` are all the repos of the fruit. One that is here is not also taken for its fork."""
        self.store, self._entries = store, entries
        self.listed = self._open(covered_repos(store)) if listed is None else listed
        self._identities: dict[str, ProjectIdentity] = {}
        self._other_stores: list[Repo] | None = None

    def among_listed(self, entry: Record) -> Repo | None:
        return self._match(entry, self.listed)

    def anywhere(self, entry: Record) -> Repo | None:
        """Also among this machine's other stores, and at the same path. Of those only HEAD and config are read."""
        if found := self.among_listed(entry):
            return found
        if self._other_stores is None:
            self._other_stores = self._open(known_stores())
        is_path = entry["path"].startswith(("/", "~/")) and entry["path"].isprintable()
        return self._match(entry, [*self._open([expand(entry["path"])] if is_path else []), *self._other_stores])

    def _match(self, entry: Record, repos: list[Repo]) -> Repo | None:
        url, root = entry.get("remote", ""), entry.get("root_commit", "")
        if url or root:
            found = [repo for repo in repos if self._identity(repo).is_repo(url, root)]
            found = found or [repo for repo in repos if self._may_be_a_mirror(repo, url, root)]
        else:  # an older fruit knows only the path
            found = [repo for repo in repos if os.path.basename(repo.root) == repo_name(entry)]
        path = expand(entry["path"].replace("\0", ""))

        def distance(repo: Repo) -> tuple[bool, bool, bool]:
            """Among clones and work trees of one repo, the likeliest comes first."""
            renamed = os.path.basename(repo.root) != repo_name(entry)
            return repo.branch() != entry.get("branch"), repo.root != path, renamed

        return min(found, key=distance, default=None)

    def _may_be_a_mirror(self, repo: Repo, url: str, root: str) -> bool:
        """Whether a clone that is not that project still has its history: from a mirror, or under another remote."""
        identity = self._identity(repo)
        if any(identity.is_repo(other.get("remote", "")) for other in self._entries):
            return False
        urls = (repo.config.get(f"remote.{remote}.url") for remote in repo.config.remotes())
        return bool((url and any(is_same_place(url, own) for own in urls)) or (root and root == identity.root_commit))

    def _identity(self, repo: Repo) -> ProjectIdentity:
        if repo.root not in self._identities:
            self._identities[repo.root] = ProjectIdentity(repo)
        return self._identities[repo.root]

    def _open(self, paths: list[str]) -> list[Repo]:
        opened = in_parallel(lambda path: open_listed(self.store, path), paths, STATUS_SECONDS + 1)
        return [repo for repo in opened if not isinstance(repo, HyphaeError)]
