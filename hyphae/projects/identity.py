"""What names a project: the same in every clone on every machine."""

from __future__ import annotations

import os

from hyphae.git.remotes import remote_url
from hyphae.git.repo import Repo
from hyphae.git.status import root_commit
from hyphae.git.urls import normalise_url


def project_id(repo: Repo | None, folder: str = "") -> str:
    """The id of a folder inside `repo`, given from the repo's top; with no repo, of an absolute path."""
    import hashlib

    anchor = (normalise_url(origin_url(repo)) or root_commit(repo) or repo.main_root) if repo else ""
    return hashlib.sha256(f"{anchor}\n{folder}".encode("utf-8", "surrogateescape")).hexdigest()[:8]


def project_name(repo: Repo) -> str:
    return os.path.basename(normalise_url(origin_url(repo))) or os.path.basename(repo.main_root)


def origin_url(repo: Repo) -> str:
    url = repo.config.get("remote.origin.url") or remote_url(repo)
    return os.path.normpath(os.path.join(repo.main_root, url)) if url.startswith(".") else url
