"""Find the copies on the state ref whose tracked file was deleted on purpose.

A file that is merely absent may be on another branch, or in a commit that a rebase dropped, which is what the copy is
for. So only a deletion that git has on record counts: one in the work tree's changes, or in a commit.
"""

from __future__ import annotations

import os

from hyphae.errors import RecordError
from hyphae.git import objects
from hyphae.git.history.commit_changes import file_changes
from hyphae.records.thread_version import Version
from hyphae.store.layout import CONTENT_FOLDERS, SIDE_MARKER, STORE
from hyphae.store.store import Store
from hyphae.system.files import list_folder
from hyphae.text.times import SECOND, now

# How far back to look for the deletion of a closed thread or a node, whose own time is not at hand.
LOOK_BACK = 90 * 86400 * SECOND


def deleted_copies(store: Store, open_copies: dict[str, Version]) -> list[str]:
    """The names of those copies. `open_copies` are the versions in the state folder's active/, by their `file`."""
    state = store.state
    absent = {
        f"{part}/{file}"
        for part in CONTENT_FOLDERS
        if (files := list_folder(state.path(part)))
        for file in set(files).difference(list_folder(f"{store.folder}/{part}"))
    }
    # With the marker, another clone uses --side: what lies on the ref is then no copy.
    if not (absent and store.repo.head and store.tracks_content) or os.path.exists(state.path(SIDE_MARKER)):
        return []
    deleted = [
        name
        for path, blob, seconds in _deletions(store, absent, open_copies)
        if _ends(store, name := path[len(STORE) + 1 :], blob, seconds or now() // SECOND, open_copies.get(name))
    ]
    return list(dict.fromkeys(deleted))


def _deletions(store: Store, absent: set[str], open_copies: dict[str, Version]) -> list[tuple[str, str, int]]:
    """For each recorded deletion of one of `absent`: its path, the blob, and when it was committed, or else 0."""
    repo = store.repo
    known_head, known_absent, known = store.cache.load("state-deletions", ("", set(), []))
    if (known_head, known_absent) == (repo.head, absent):
        return list(known)
    paths = {f"{STORE}/{name}" for name in absent}
    # In a sparse checkout, a file of HEAD may be absent with no deletion.
    in_head = {} if repo.is_sparse else objects.list_files(repo, repo.head, STORE)
    since = min(open_copies[name].time if name in open_copies else now() - LOOK_BACK for name in absent)
    revisions = ["--diff-filter=D", f"--max-age={max(0, since // SECOND - 86400)}", repo.head]
    if absent <= known_absent and not known:
        revisions.append(f"^{known_head}")
    found = [(path, blob, 0) for path, blob in in_head.items() if path in paths]
    found += [(one.path, one.old, one.seconds) for one in file_changes(repo, revisions, STORE) if one.path in paths]
    store.cache.save("state-deletions", (repo.head, absent, found))
    return found


def _ends(store: Store, name: str, blob: str, seconds: int, copy: Version | None) -> bool:
    """Whether the deletion was of this version, or came after this machine wrote it. A later edit outlives it."""
    is_own = copy and not store.identity.is_elsewhere(copy.machine, copy.author)
    if copy and is_own and seconds > copy.time // SECOND:
        return True
    try:
        return blob == store.state.blob_id(store.state.read(name))
    except RecordError:
        return False
