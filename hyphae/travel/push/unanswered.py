"""Hyphae's commit on a branch, while it is unknown whether the remote got it.

The commit stays on the branch, which is right either way: if it never landed, the next push sends it. Taking it back
would leave the branch behind a remote that was merely slow, with the capsules in the way of the next pull.
"""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.store import fetched_branches
from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file, write_file


def note_unanswered(store: Store, ref: str, commit: str) -> None:
    write_file(store.private.unanswered_push, f"{ref} {commit}", durable=False)


def settle_unanswered(store: Store) -> None:
    """After a fetch: if the commit has landed, record that in the tracking ref, as git would have done."""
    ref, _, commit = read_text(store.private.unanswered_push).partition(" ")
    if not commit:
        return
    repo, remote = store.repo, remotes.state_remote(store.repo)
    tracking = remotes.tracking_ref(repo, remote, ref)
    known, fetched = repo.refs().get(tracking, ""), fetched_branches.refs_as_fetched(repo).get(tracking, "")
    is_awaited = known and known != commit and repo.is_ancestor(known, commit)
    if is_awaited and not repo.is_ancestor(commit, fetched):
        return
    if is_awaited:
        fetched_branches.move_tracking_ref(repo, remote, ref, commit)
    remove_file(store.private.unanswered_push)
