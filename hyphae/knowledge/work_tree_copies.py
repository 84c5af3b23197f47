"""Copies of the nodes written in a linked work tree, which count once that tree is gone."""

from __future__ import annotations

import os

from hyphae.store.store import Store
from hyphae.system.files import list_folder, read_text, write_file

# A random name for the work tree. It lies in the tree's own git directory, so a new tree at the old path gets another.
TOKEN_FILE = "hyphae-tree"


def keep_copy(store: Store, file: str, data: bytes) -> None:
    """In a linked work tree, keep a copy of a node under the shared git directory. Callers hold the store's lock."""
    repo = store.repo
    if store.is_side or repo.git_dir == repo.common_dir:
        return
    token = read_text(f"{repo.git_dir}/{TOKEN_FILE}")
    if not token.isalnum():
        token = os.urandom(8).hex()
        write_file(f"{repo.git_dir}/{TOKEN_FILE}", token)
    write_file(f"{store.private.spare_nodes}/{token}/{file}", data)


def orphan_folders(store: Store) -> list[str]:
    """The folders of copies whose work tree was removed."""
    tokens = list_folder(store.private.spare_nodes)
    linked = f"{store.repo.common_dir}/worktrees"
    living = {
        read_text(f"{linked}/{name}/{TOKEN_FILE}")
        for name in (list_folder(linked) if tokens else [])
        if os.path.exists(os.path.join(linked, name, read_text(f"{linked}/{name}/gitdir").rstrip("\n")))
    }
    return [f"{store.private.spare_nodes}/{token}" for token in tokens if token not in living]
