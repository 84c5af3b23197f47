"""Reading with pygit2, which needs no process for each object.

It is slow to import, so hooks never use it. It cannot open SHA-256 or reftable repos, nor fetch what a partial clone
lacks: there the git program reads instead.
"""

from __future__ import annotations

import time

import pygit2

from hyphae.git.objects import read_blobs
from hyphae.git.repo import Repo
from hyphae.system.child_process import trace


class ObjectReader:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.library: pygit2.Repository | None
        try:
            self.library = pygit2.Repository(repo.common_dir) if repo.hash_name == "sha1" else None
        except (pygit2.GitError, OSError, ValueError):
            self.library = None

    def read(self, names: list[str], limit: int) -> dict[str, bytes | None]:
        """As `objects.read_blobs`; a name is a blob's id or COMMIT:PATH."""
        started = time.monotonic()
        blobs: dict[str, bytes | None] = {}
        for name in names:
            if (blob := self._blob(name)) is not None:
                blobs[name] = blob.data if blob.size <= limit else None
        trace(["pygit2", "read", f"{len(blobs)} blob(s)"], started)
        return blobs | read_blobs(self.repo, [name for name in names if name not in blobs], limit)

    def _blob(self, name: str) -> pygit2.Blob | None:
        try:
            found = self.library.revparse_single(name) if self.library is not None else None
        except (pygit2.GitError, KeyError, OSError, ValueError):
            return None
        return found if isinstance(found, pygit2.Blob) else None
