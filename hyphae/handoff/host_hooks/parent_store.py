"""Find the store of the repo around a submodule, so that a session in the submodule hears of its threads."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.git.status import superproject
from hyphae.store.store import Store, store_of


def parent_store(store: Store) -> Store | None:
    """The store of the nearest superproject that has one. Outside a submodule this costs no git process."""
    repo = store.here if store.is_in_project else None
    try:
        while repo and _is_below_gitmodules(repo.root) and (root := superproject(repo)):
            repo = Repo(root)
            parent = store_of(repo, root, store.lock.seconds)
            if parent.exists and parent.config.flag("hyphae.enabled", True):
                parent.caller = store.caller
                return parent
    except HyphaeError as error:
        store.report.notify(f"The parent repo's threads were not read. {error}")
    return None


def _is_below_gitmodules(folder: str) -> bool:
    while (above := os.path.dirname(folder)) != folder:
        if os.path.exists(f"{above}/.gitmodules"):
            return True
        folder = above
    return False
