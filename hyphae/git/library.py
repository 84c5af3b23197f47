"""Read many objects with pygit2, one at a time and with no process.

It takes as long to import as git takes for hundreds of objects, so a few are left to the git program. So is all that it
cannot do: open a SHA-256 or reftable repo, or fetch what a partial clone lacks.
"""

from __future__ import annotations

import time

from hyphae.git.objects import read_blobs
from hyphae.git.repo import Repo
from hyphae.system.child_process import trace

MANY = 200


def read_many_blobs(repo: Repo, ids: list[str], limit: int) -> dict[str, bytes | None]:
    """As `objects.read_blobs`. Pygit2 loads a blob whole, so the caller leaves out those that may be huge."""
    blobs = _read_with_library(repo, ids, limit) if len(ids) >= MANY and repo.hash_name == "sha1" else {}
    return blobs | read_blobs(repo, [blob for blob in ids if blob not in blobs], limit)


def _read_with_library(repo: Repo, ids: list[str], limit: int) -> dict[str, bytes | None]:
    import pygit2

    started = time.monotonic()
    try:
        library = pygit2.Repository(repo.common_dir)
        found = {blob: library.get(blob) for blob in ids}
    except (pygit2.GitError, OSError, ValueError):
        return {}
    blobs = {name: blob for name, blob in found.items() if isinstance(blob, pygit2.Blob)}
    trace(["pygit2", "read", f"{len(blobs)} blob(s)"], started)
    return {name: blob.data if blob.size <= limit else None for name, blob in blobs.items()}
