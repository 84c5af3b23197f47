"""Which of the state ref's copies of nodes still count.

Where nodes are tracked files, a push that cannot commit one copies it onto the state ref. Once the node has reached
HEAD's history, git decides about it: the copy must not undo a `git rm` or a `git revert`.
"""

from __future__ import annotations

import os

from hyphae.errors import RecordError
from hyphae.store.cache import is_settled
from hyphae.store.layout import KNOWLEDGE, SIDE_MARKER, STORE
from hyphae.store.store import Store
from hyphae.system.files import list_folder, read_file, signature
from hyphae.text.times import SECOND, parse_time

SECTION = "node-copies"


def backup_folder(store: Store) -> str:
    """Empty where the nodes on the state ref are no copies: with `--side`, in this clone or in another."""
    holds_copies = store.tracks_content and not os.path.exists(store.state.path(SIDE_MARKER))
    return store.state.path(KNOWLEDGE) if holds_copies else ""


def copies_that_count(store: Store, folder: str) -> list[str]:
    """The names of the files in the `backup_folder` that git has not taken over."""
    # Hyphae replaces these files and never edits them, so the folder's signature shows every change.
    inputs = (store.repo.head, signature(os.lstat(folder)))
    cached_inputs, names = store.cache.load(SECTION) or (None, [])
    if cached_inputs != inputs:
        names = _not_taken_over(store, folder)
        if is_settled(inputs[1][0]):
            store.cache.save(SECTION, (inputs, names))
    return list(names)


def _not_taken_over(store: Store, folder: str) -> list[str]:
    from hyphae.git.history.commit_changes import file_changes
    from hyphae.git.objects import object_id

    names, repo = list_folder(folder), store.repo
    changes = file_changes(repo, [repo.head], f"{STORE}/{KNOWLEDGE}") if names and repo.head else []
    committed = {change.new for change in changes}
    deleted_at = {os.path.basename(change.path): change.seconds for change in reversed(changes) if not change.new}

    def counts(name: str) -> bool:
        try:
            data = read_file(f"{folder}/{name}") or b""
            return object_id(repo, data) not in committed and (
                name not in deleted_at or _seconds_of(data, name) > deleted_at[name]
            )
        except RecordError:
            return True  # the index names it

    return list(filter(counts, names))


def _seconds_of(data: bytes, name: str) -> int:
    from hyphae.records.node import read_node

    return parse_time(read_node(data, name)["timestamp"]) // SECOND
