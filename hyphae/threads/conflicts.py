"""Which files of the store git has left unmerged, and their three versions, path by path.

Capsules look alike, so git may take a new thread for another one's new name, or move it to history/ along with one
that was closed. Its index then pairs versions that do not belong together, and the commits are asked instead.
"""

from __future__ import annotations

import os

from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.store.layout import STORE, is_content
from hyphae.store.store import Store


class Conflict:
    """The blobs of base, ours and theirs, empty where there is none: as they are, and as git has staged them."""

    def __init__(self) -> None:
        self.sides = self.staged = ["", "", ""]


def conflicts(store: Store) -> dict[str, Conflict]:
    """By path inside the store."""
    found: dict[str, Conflict] = {}
    for field in store.repo.must("ls-files", "--unmerged", "-z", "--", STORE).fields:
        entry, _, path = field.partition("\t")
        _, blob, stage = entry.split(" ")
        found.setdefault(path.removeprefix(STORE + "/"), Conflict()).staged[int(stage) - 1] = blob
    if found and (commits := _commits(store.repo)):
        _undo_renames(store, found, [objects.list_files(store.repo, commit, STORE) for commit in commits])
    return found


def _undo_renames(store: Store, found: dict[str, Conflict], trees: list[dict[str, str]]) -> None:
    """Where git has paired the wrong files, take each path's versions from the three commits' `trees`."""

    def sides_of(name: str) -> list[str]:
        return [tree.get(f"{STORE}/{name}", "") for tree in trees]

    if all(sides_of(name)[1:] == conflict.staged[1:] for name, conflict in found.items()):
        return
    staged = set(store.repo.must("ls-files", "-z", "--", STORE).fields)
    for path in {*trees[1], *trees[2]} - staged:
        base, *sides = sides_of(name := path.removeprefix(STORE + "/"))
        if is_content(name) and set(sides) - {base, ""}:  # one side wrote it, and git has moved it away
            found[name] = Conflict()
    for name in filter(is_content, found):
        found[name].sides = sides_of(name)


def _commits(repo: Repo) -> list[str]:
    """Base, ours and theirs of the merge, rebase or cherry-pick that is under way; none for anything else."""
    if os.path.exists(f"{repo.git_dir}/MERGE_HEAD"):
        theirs = repo.resolve("MERGE_HEAD")
        return [repo.run("merge-base", "HEAD", theirs).text, "HEAD", theirs]
    picked = "REBASE_HEAD" if repo.operation() == "rebase" else "CHERRY_PICK_HEAD"
    theirs = repo.resolve(picked)
    return [repo.resolve(f"{theirs}^"), "HEAD", theirs] if theirs else []
