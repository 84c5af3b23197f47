"""The names that this clone's branches had before `git branch -m`. Only their reflogs tell."""

from __future__ import annotations

from hyphae.git.history.branches import cut_from, moves_of
from hyphae.git.repo import HEADS, Repo
from hyphae.system.files import read_text

RENAMED = f"Branch: renamed {HEADS}"


class Renaming:
    """`branch` was begun at the second `since`, and lost a name at the second `until`.

    `since` is 0 for a branch that was begun on another machine, or longer ago than the reflog goes.
    """

    def __init__(self, branch: str, since: int, until: int) -> None:
        self.branch, self.since, self.until = branch, since, until


def renamings(repo: Repo) -> dict[str, list[Renaming]]:
    """By former name, for the names that no branch has now."""
    found: dict[str, list[Renaming]] = {}
    for branch in _renamed_branches(repo):
        moves = moves_of(repo, HEADS + branch)
        since = None
        for move in (move for move in reversed(moves) if move.note.startswith(RENAMED)):
            former = move.note.removeprefix(RENAMED).partition(" ")[0]
            if since is None:
                since = moves[-1].seconds if cut_from(moves, former) else 0
            if HEADS + former not in repo.refs():
                found.setdefault(former, []).append(Renaming(branch, since, move.seconds))
    return found


def _renamed_branches(repo: Repo) -> list[str]:
    """A quick look, since every save and push takes it."""
    refs = [ref for ref in repo.refs() if ref.startswith(HEADS)]
    if refs and repo.is_reftable:
        options = ("--walk-reflogs", "--no-show-signature", "--format=%gD", f"--grep-reflog={RENAMED}")
        entries = repo.run("log", *options, "--branches", "--").text.split()
        named = {entry.rpartition("@{")[0].removeprefix(HEADS) for entry in entries}
        return sorted(branch for branch in named if HEADS + branch in refs)
    return [ref.removeprefix(HEADS) for ref in refs if RENAMED in read_text(f"{repo.common_dir}/logs/{ref}")]
