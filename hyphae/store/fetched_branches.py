"""Where the remote's branches stood at hyphae's own last fetch.

That fetch leaves `refs/remotes/*` alone, since moving them would disarm `git push --force-with-lease`. The branches
that differ from their tracking refs are noted in a file instead. A note lapses once git itself knows better.
"""

from __future__ import annotations

import os

from hyphae.git import objects, remotes
from hyphae.git.repo import Repo
from hyphae.store.private_files import PrivateFiles
from hyphae.system.files import read_text, remove_file, write_file

NONE = "-"


def refs_as_fetched(repo: Repo) -> dict[str, str]:
    """`repo.refs()` as a `git fetch` at the time of hyphae's last one would have left it.

    Git does not know these values by the refs' names, so give it the commit ids.
    """
    newer = newer_tips(repo)
    return repo.refs() | newer if newer else repo.refs()


def newer_tips(repo: Repo) -> dict[str, str]:
    """For each tracking ref that is missing or out of date, the commit that hyphae fetched."""
    tips = {ref: commit for ref, commit in _notes(repo).items() if commit != NONE}
    if not tips or _user_has_fetched_since(repo):
        return {}
    present = objects.present(repo, tips.values())  # no ref holds them, so `git gc` may have dropped them
    return {ref: commit for ref, commit in tips.items() if commit in present}


def gone_branches(repo: Repo) -> set[str]:
    """The tracking refs whose branch the remote no longer had."""
    return {ref for ref, commit in _notes(repo).items() if commit == NONE}


def note_fetch(repo: Repo, remote: str, tips: dict[str, str], before: dict[str, str]) -> None:
    """`tips` are all the branches that `remote` has, and `before` is `repo.refs()` from before they were fetched."""
    fetched = {ref: NONE for ref in before if ref.startswith(f"refs/remotes/{remote}/") and not ref.endswith("/HEAD")}
    fetched |= {remotes.tracking_ref(repo, remote, ref): commit for ref, commit in tips.items()}
    lines = [
        f"{ref} {commit} {before.get(ref, NONE)}\n"
        for ref, commit in sorted(fetched.items())
        if ref.startswith("refs/remotes/") and commit != before.get(ref)
    ]
    # An empty file still says when all branches were last heard of.
    write_file(PrivateFiles(repo).fetched_branches, "".join(lines), durable=False)


def move_tracking_ref(repo: Repo, remote: str, ref: str, commit: str) -> None:
    """Record that `ref` is at `commit` on the remote. Only for a branch that was just taken in or pushed."""
    tracking = remotes.tracking_ref(repo, remote, ref)
    if tracking.startswith("refs/remotes/") and (old := repo.refs().get(tracking, "")) != commit:
        repo.move_ref(tracking, commit, old, "take in the remote's branch")


def _notes(repo: Repo) -> dict[str, str]:
    """Each line holds a tracking ref, the fetched commit, and the value that the ref had then and must still have."""
    rows = (line.split(" ") for line in read_text(PrivateFiles(repo).fetched_branches).split("\n"))
    return {row[0]: row[1] for row in rows if len(row) == 3 and repo.refs().get(row[0], NONE) == row[2]}


def _user_has_fetched_since(repo: Repo) -> bool:
    """A fetch of the whole remote lists hyphae's refs as not for merge. One that names a branch does not."""
    try:
        noted_at = os.stat(PrivateFiles(repo).fetched_branches).st_mtime_ns
        path = f"{repo.git_dir}/FETCH_HEAD"
        listed = read_text(path) if os.stat(path).st_mtime_ns > noted_at else ""
        has_own_refs = any(ref.startswith("refs/hyphae/") for ref in repo.refs())
        return "\tnot-for-merge\t" in listed or (bool(listed) and not has_own_refs)
    except OSError:
        return False


def note_unanswered(repo: Repo, ref: str, commit: str) -> None:
    """Remember hyphae's commit on a branch, while it is unknown whether the remote got it.

    The commit stays, which is right either way: if it never landed, the next push sends it. Taking it back would leave
    the branch behind a remote that was merely slow, with the capsules in the way of the next pull.
    """
    write_file(PrivateFiles(repo).unanswered_push, f"{ref} {commit}", durable=False)


def settle_unanswered(repo: Repo) -> None:
    """After a fetch: if that commit has landed, record it in the tracking ref, as git would have done."""
    ref, _, commit = read_text(path := PrivateFiles(repo).unanswered_push).partition(" ")
    if not commit:
        return
    remote = remotes.state_remote(repo)
    tracking = remotes.tracking_ref(repo, remote, ref)
    known, fetched = repo.refs().get(tracking, ""), refs_as_fetched(repo).get(tracking, "")
    if known and known != commit and repo.is_ancestor(known, commit):
        if not repo.is_ancestor(commit, fetched):
            return
        move_tracking_ref(repo, remote, ref, commit)
    remove_file(path)
