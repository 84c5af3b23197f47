"""Move a branch onto its upstream when only hyphae's own unsent commits are in the way.

It needs no merge commit and no clean work tree, and changes nothing if the user's edits are in the way.
"""

import os
from contextlib import nullcontext, suppress

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects, remotes
from hyphae.git.branch_updates import ignored_among, switch_files
from hyphae.git.history.rewrite import Relation, Standing, all_have_trailer, compare, is_only_on_branch
from hyphae.git.repo import HEADS, Repo
from hyphae.places.copies import home_destination, home_tip
from hyphae.store.branches import move_tracking_ref
from hyphae.store.commit import TRAILER, all_ours, commit_message
from hyphae.store.layout import HISTORY, STORE, in_store
from hyphae.store.merging import reconcile, steps_notice
from hyphae.store.store import Store
from hyphae.system.files import MIB
from hyphae.text.lines import some_of


def can_replant(repo: Repo, upstream: str) -> bool:
    """Whether every commit that `upstream` lacks is hyphae's, and is on no fork, tag or other branch."""
    return all_ours(repo, upstream) and is_only_on_branch(repo, upstream)


def is_rewritten_by_user(repo: Repo, standing: Standing) -> bool:
    """Whether the user has amended or rebased pushed commits, so that a merge would bring the old ones back.

    A branch that was merely reset does not count, as long as the commits on one side are all hyphae's.
    """
    if standing.relation is not Relation.REWRITTEN_HERE:
        return False
    sides = (standing.own, standing.dropped)
    return standing.was_amended or not any(all_have_trailer(repo, commits, TRAILER) for commits in sides)


def replant(store: Store, upstream: str) -> None:
    """Set the branch to the commit `upstream`, with one commit on top for what hyphae's unsent ones had changed.

    The caller has checked that the branch has no unsent commit of the user's. What a rewrite of the upstream has
    dropped is not brought back.
    """
    repo = store.repo
    with store.lock if store.exists else nullcontext():
        if (base := _start_of_unsent(repo, upstream)) == upstream:
            return
        try:
            changes = _merge(store, base, upstream)
        except RecordError as error:
            raise HyphaeError(f"A file of the store cannot be merged: {error}.") from None
        tip = upstream
        if changes:
            tree = objects.edit_tree(repo, upstream, objects.write_blobs(repo, changes))
            message = commit_message(store, [path.removeprefix(STORE + "/") for path in changes], parent=upstream)
            tip = objects.commit_tree(repo, tree, upstream, message, terminal=store.caller.terminal)
        check_out(repo, tip)


def _start_of_unsent(repo: Repo, upstream: str) -> str:
    """The newest commit of the branch that the upstream has, or once had."""
    if repo.head in ("", upstream):
        return repo.head
    branch = repo.branch()
    remote, ref = remotes.upstream(repo, branch)
    tracking = remotes.tracking_ref(repo, remote or remotes.state_remote(repo), ref or HEADS + branch)
    standing = compare(repo, branch, upstream, tracking)
    if is_rewritten_by_user(repo, standing):
        raise HyphaeError(f"You have rewritten pushed commits of {branch}.")
    if standing.relation is not Relation.REWRITTEN:
        return repo.merge_base(repo.head, upstream)
    if standing.dropped[0] in standing.own:
        raise HyphaeError(f"{branch} still has commits that you took off the remote.")
    return standing.dropped[0]


def check_out(repo: Repo, commit: str) -> None:
    """Move the branch and the work tree as a fast-forward does: edits are carried along, never overwritten."""
    branch, head = repo.branch(), repo.head
    if repo.resolve("HEAD") != head:
        raise HyphaeError(f"{branch} moved in the meantime.")
    refuse_to_overwrite_ignored(repo, commit)
    if not (moved := switch_files(repo, head, commit)).ok:
        raise HyphaeError(f"Uncommitted changes are in the way ({moved.reason}).")
    if not repo.move_ref(HEADS + branch, commit, head, "catch up").ok:
        switch_files(repo, commit, head)
        raise HyphaeError(f"{branch} moved in the meantime.")


def refuse_to_overwrite_ignored(repo: Repo, commit: str) -> None:
    """Git overwrites an ignored file, such as a .env, without a word when a commit brings one of that name."""
    added = [path for path, (old, _) in objects.diff_commits(repo, repo.head, commit).items() if not old]
    present = [path for path in added if not in_store(path) and os.path.lexists(f"{repo.root}/{path}")]
    if ignored := ignored_among(repo, present):
        raise HyphaeError(f"A pull would overwrite the ignored {some_of(ignored)}.", "Move it away first.")


def _merge(store: Store, base: str, upstream: str) -> dict[str, bytes | None]:
    """The files to change in `upstream` so that it has what the branch has changed in the store since `base`."""
    repo = store.repo
    ours = objects.diff_commits(repo, base, repo.head, STORE)
    theirs = objects.diff_commits(repo, base, upstream, STORE) if ours else {}
    closings = [path for path in (*ours, *theirs) if path.startswith(f"{STORE}/{HISTORY}/")]
    wanted = {blob for path in (*ours, *closings) for blob in (*ours.get(path, ()), *theirs.get(path, ())) if blob}
    blobs = objects.read_blobs(repo, list(wanted), MIB)
    if len(blobs) < len(wanted) or None in blobs.values():
        raise RecordError("it is missing, or over the limit of 1 MiB")

    merged: dict[str, bytes | None] = {}

    def closed_files() -> dict[str, bytes | None]:
        """Each closing as merged so far, or as the upstream has it."""
        upstreams = {file: blobs.get(new) for file, (_, new) in theirs.items()}
        return {file.removeprefix(f"{STORE}/"): merged.get(file) or upstreams.get(file) for file in closings}

    for path in sorted(ours, reverse=True):  # history/ before active/, so that a closing is there to be found
        before, mine = (blobs.get(blob) for blob in ours[path])
        other = blobs.get(theirs[path][1]) if path in theirs else before
        inside = path.removeprefix(f"{STORE}/")
        files = reconcile(inside, before, mine, other, closings=closed_files)
        if notice := steps_notice(inside, files[inside], mine, other):
            store.report.notify(notice)
        merged.update({f"{STORE}/{name}": data for name, data in files.items()})
    return merged


def follow_upstream(store: Store) -> None:
    """After a fetch of the home, take in what touches the store alone, so that a save starts from the newest words."""
    repo, fetched = store.repo, home_tip(store)
    if fetched in ("", repo.head) or repo.operation() or (repo.head and not repo.is_ancestor(repo.head, fetched)):
        return
    if all(map(in_store, objects.diff_commits(repo, repo.head, fetched))):
        # With unsaved capsules in the way, threads are read from the fetched branch until the next push.
        with suppress(HyphaeError), store.lock:
            check_out(repo, fetched)
            mark_home_taken_in(store, fetched)


def mark_home_taken_in(store: Store, commit: str) -> None:
    move_tracking_ref(store.repo, remotes.state_remote(store.repo), home_destination(store), commit)
