"""Move a branch onto its upstream when only hyphae's own unsent commits are in the way.

It needs no merge commit and no clean work tree, and changes nothing if the user's edits are in the way.
"""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.repo import HEADS, Repo
from hyphae.store.commit import all_ours, commit_message
from hyphae.store.layout import ACTIVE, HISTORY, KEEP, STORE, in_store
from hyphae.store.merging import fold_into_closing, merge_versions
from hyphae.store.store import Store
from hyphae.system.child_process import encode
from hyphae.system.files import MIB


def can_replant(repo: Repo, upstream: str) -> bool:
    """Whether all that `upstream` lacks is hyphae's, and nowhere else: not on a fork, a tag or another branch."""
    if not all_ours(repo, upstream):
        return False
    others = (f"--exclude={repo.branch()}", "--branches", "--remotes", "--tags")
    unsent = repo.must("rev-list", repo.head, f"^{upstream}", "--").out
    return unsent == repo.must("rev-list", repo.head, "--not", upstream, *others, "--").out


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
            tip = objects.commit_tree(repo, tree, upstream, message, terminal=store.caller.terminal)
        check_out(repo, tip)


def check_out(repo: Repo, commit: str) -> None:
    """Move the branch and the work tree as a fast-forward does: edits are carried along, never overwritten."""
    branch, head = repo.branch(), repo.head
    if repo.resolve("HEAD") != head:
        raise HyphaeError(f"{branch} moved in the meantime.")
    spare_ignored(repo, commit)
    repo.run("update-index", "-q", "--refresh")
    moved = repo.run("read-tree", "-m", "-u", head or objects.empty_tree(repo), commit)
    if not moved.ok:
        raise HyphaeError(f"Uncommitted changes are in the way ({moved.reason}).")
    if not repo.move_ref(HEADS + branch, commit, head, "catch up").ok:
        repo.run("read-tree", "-m", "-u", commit, head or objects.empty_tree(repo))
        raise HyphaeError(f"{branch} moved in the meantime.")


def spare_ignored(repo: Repo, commit: str) -> None:
    """Git overwrites an ignored file, such as a .env, without a word when a commit brings one of that name."""
    added = [path for path, (old, _) in objects.diff_commits(repo, repo.head, commit).items() if not old]
    present = [path for path in added if not in_store(path) and os.path.lexists(f"{repo.root}/{path}")]
    names = encode("".join(f"./{path}\0" for path in present))
    if present and (ignored := repo.run("check-ignore", "-z", "--stdin", stdin=names).fields):
        named = ", ".join(path[2:] for path in ignored[:10])
        raise HyphaeError(f"A pull would overwrite the ignored {named}.", "Move it away first.")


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
