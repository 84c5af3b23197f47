"""Find the copies on the state ref whose tracked file was deleted on purpose.

A file that is merely absent may be on another branch, or in a commit that a rebase dropped, which is what the copy is
for. So only a deletion that git has on record counts: one in the work tree's changes, or in a commit.
"""

from __future__ import annotations

import os

from hyphae.git import objects
from hyphae.git.file_log import FileChange, file_changes
from hyphae.records.thread_version import Version
from hyphae.store.layout import CONTENT_FOLDERS, SIDE_MARKER, STORE
from hyphae.store.store import Store
from hyphae.system.files import list_folder
from hyphae.text.times import SECOND, now

# How far back to look for the deletion of a closed thread or a node, whose own time is not at hand.
LOOK_BACK = 90 * 86400 * SECOND


def deleted_copies(store: Store, open_copies: dict[str, Version], changed: list[str]) -> list[str]:
    """`open_copies` are those in active/, by name, and `changed` are the store's uncommitted files."""
    state, repo = store.state, store.repo
    absent = {
        f"{part}/{file}"
        for part in CONTENT_FOLDERS
        if (files := list_folder(state.path(part)))
        for file in set(files).difference(list_folder(f"{store.folder}/{part}"))
    }
    # With the marker, another clone uses --side: what lies on the ref is then no copy.
    if not absent or not repo.head or os.path.exists(state.path(SIDE_MARKER)):
        return []
    paths = [f"{STORE}/{name}" for name in absent.intersection(changed)]
    in_head = objects.list_files(repo, repo.head, *paths) if paths else {}
    deletions = [FileChange(path, blob, "", now() // SECOND) for path, blob in in_head.items()]
    checked_head, checked = store.cache.load("backup-removals", ("", set()))
    if checked_head != repo.head or not absent <= checked:
        since = min(open_copies[name].time if name in open_copies else now() - LOOK_BACK for name in absent)
        revisions = ["--diff-filter=D", f"--max-age={max(0, since // SECOND - 86400)}", repo.head]
        deletions += file_changes(repo, revisions + [f"^{checked_head}"] * (absent <= checked), STORE)
    removed = [
        name
        for deletion in deletions
        if (name := deletion.path[len(STORE) + 1 :]) in absent and _ends(store, deletion, name, open_copies.get(name))
    ]
    if not removed and (checked_head, checked) != (repo.head, absent):
        store.cache.save("backup-removals", (repo.head, absent))
    return list(dict.fromkeys(removed))


def _ends(store: Store, deletion: FileChange, name: str, copy: Version | None) -> bool:
    """Whether the deletion was of this version, or came after this machine wrote it. A later edit outlives it."""
    is_own = copy and not store.identity.is_elsewhere(copy.machine, copy.author)
    if copy and is_own and deletion.seconds > copy.time // SECOND:
        return True
    return deletion.old == store.state.blob_id(store.state.read(name))
