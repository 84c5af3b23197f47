"""Move a branch onto its upstream when only hyphae's own unsent commits are in the way.

It needs no merge commit and no clean work tree, and changes nothing if the user's edits are in the way.
"""

from __future__ import annotations

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.repo import HEADS, Repo
from hyphae.store.files import MIB
from hyphae.store.layout import ACTIVE, HISTORY, KEEP, STORE
from hyphae.store.merging import fold_into_closing, merge_versions
from hyphae.store.store import Store
from hyphae.workspace.commit import commit_message


def replant(store: Store, upstream: str) -> None:
    """The caller has checked that every commit which `upstream` lacks is hyphae's."""
    repo = store.repo
    with store.lock:
        base = repo.run("merge-base", repo.head, upstream).text if repo.head else ""
        if base == upstream:
            return
        try:
            changes = _merge(repo, base, upstream)
        except RecordError as error:
            raise HyphaeError(f"A file of the store cannot be merged: {error}.") from None
        tip = upstream
        if changes:
            tree = objects.edit_tree(repo, upstream, objects.write_blobs(repo, changes))
            message = commit_message(store, [path.removeprefix(STORE + "/") for path in changes])
            tip = objects.commit_tree(repo, tree, upstream, message, terminal=store.terminal)
        check_out(repo, tip)


def check_out(repo: Repo, commit: str) -> None:
    """Move the branch and the work tree as a fast-forward does: edits are carried along, never overwritten."""
    branch, head = repo.branch(), repo.head
    if repo.resolve("HEAD") != head:
        raise HyphaeError(f"{branch} moved in the meantime.")
    repo.run("update-index", "-q", "--refresh")
    moved = repo.run("read-tree", "-m", "-u", head or objects.empty_tree(repo), commit)
    if not moved.ok:
        raise HyphaeError(f"Uncommitted changes are in the way ({moved.reason}).")
    if not repo.move_ref(HEADS + branch, commit, head, "catch up").ok:
        repo.run("read-tree", "-m", "-u", commit, head or objects.empty_tree(repo))
        raise HyphaeError(f"{branch} moved in the meantime.")


def _merge(repo: Repo, base: str, upstream: str) -> dict[str, bytes | None]:
    """What to change in `upstream` so that it has our side too."""
    ours = objects.diff_commits(repo, base, repo.head, STORE)
    theirs = objects.diff_commits(repo, base, upstream, STORE) if ours else {}
    closings = [path for path in (*ours, *theirs) if path.startswith(f"{STORE}/{HISTORY}/")]
    wanted = {blob for path in (*ours, *closings) for blob in (*ours.get(path, ()), *theirs.get(path, ())) if blob}
    blobs = objects.read_blobs(repo, list(wanted), MIB)
    if len(blobs) < len(wanted) or None in blobs.values():
        raise RecordError("it is missing, or over the limit of 1 MiB")

    merged: dict[str, bytes | None] = {}
    for path in sorted(ours, reverse=True):  # history/ before active/, so that a closing is there to be found
        before, mine = (blobs.get(blob) for blob in ours[path])
        other = blobs.get(theirs[path][1]) if path in theirs else before
        merged[path] = data = merge_versions(path.removeprefix(STORE + "/"), before, mine, other)
        if (
            data
            and before
            and None in (mine, other)
            and path.startswith(f"{STORE}/{ACTIVE}/")
            and not path.endswith(KEEP)
        ):
            closed = {file: merged.get(file) or blobs.get(theirs.get(file, ("", ""))[1]) for file in closings}
            if folded := fold_into_closing(before, data, {file: text for file, text in closed.items() if text}):
                merged.update({folded[0]: folded[1], path: None})
    return merged
