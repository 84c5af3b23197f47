"""How a branch and its base have moved on: the commits, the files, and whether the two would conflict."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git.history import commit_changes
from hyphae.git.history.commit_changes import SECONDS, Changes, Hunk, Span, blobs_of
from hyphae.git.repo import Repo

MOST_RENAMES = 20


class Commit(NamedTuple):
    short_id: str
    author: str
    subject: str


class CommitSearch:
    """For the commits of `new` that none of `old` has and that touch the pathspecs. Git starts at once."""

    def __init__(self, repo: Repo, old: Sequence[str], new: str, pathspecs: Sequence[str]) -> None:
        options = ("--no-merges", "--format=%h%x00%aN%x00%s", f"-n{commit_changes.MOST_COMMITS}")
        self._process = repo.start("rev-list", *options, new, "--not", *old, "--", *pathspecs)

    def commits(self) -> list[Commit]:
        """Newest first."""
        listed = self._process.finish(SECONDS)
        if not listed.ok:
            raise HyphaeError(f"git rev-list failed: {listed.reason}.")
        return [Commit(*line.split("\0", 2)) for line in listed.text.split("\n") if "\0" in line]


def changed_in_work_tree(repo: Repo, commit: str, paths: Sequence[str]) -> list[str]:
    """Those files under `paths` that the work tree has otherwise than `commit`."""
    options = ("--name-only", "--no-renames", "-z")
    return repo.run("--literal-pathspecs", "diff", *options, commit, "--", *paths, timeout=SECONDS).fields


def has_held(repo: Repo, tips: Sequence[str], blob: str, folder: str, since: int) -> bool:
    """Whether a commit of `tips`, made after `since` (in seconds), added or replaced a blob under `folder`."""
    options = ("-1", "--no-show-signature", "--format=%h", f"--max-age={since}", f"--find-object={blob}")
    return bool(tips and repo.run("log", *options, *tips, "--", folder, timeout=SECONDS).out)


def conflicting_files(repo: Repo, ours: Span, theirs: Span, our_files: Changes, their_files: Changes) -> list[str]:
    """The files on which a merge of the two spans would stop. Both spans begin at the same commit.

    Git 2.30 cannot merge without a work tree, so this applies git's rule itself: two edits conflict when they overlap
    or touch, unless they are the same edit.
    """
    both = {path: (change, their_files[path]) for path, change in our_files.items() if path in their_files}
    both = {path: (mine, other) for path, (mine, other) in both.items() if blobs_of(mine)[1] != blobs_of(other)[1]}
    edited = [path for path, sides in both.items() if all(all(side) for side in sides)]
    hunks = commit_changes.hunks_in(repo, [ours, theirs], edited) if edited else {}
    # A file that one side seems to have deleted may have been renamed, and git would carry the edits over.
    for side, span in enumerate((ours, theirs)):
        deleted = [path for path, sides in both.items() if not sides[side][1]][:MOST_RENAMES]
        for path, moved in _renamed(repo, span, deleted).items():
            mine, other = both[path]
            both[path] = (moved, other) if side == 0 else (mine, moved)
            hunks |= {
                blobs: commit_changes.hunks_between(repo, *blobs) for blobs in map(blobs_of, both[path]) if all(blobs)
            }
    return [path for path, (mine, other) in both.items() if _clash(blobs_of(mine), blobs_of(other), hunks)]


def _renamed(repo: Repo, span: Span, deleted: Collection[str]) -> Changes:
    """For each of the deleted files that was renamed: what it was, and what it is under its new name."""
    new_paths = (
        {old: new for old, new in commit_changes.renames_in(repo, span).items() if old in deleted} if deleted else {}
    )
    if not new_paths:
        return {}
    changes = commit_changes.changes_in(repo, [span], [*new_paths, *new_paths.values()])[span]
    return {old: (changes[old][0], changes[new][1]) for old, new in new_paths.items()}


def _clash(ours: tuple[str, str], theirs: tuple[str, str], hunks: dict[tuple[str, str], list[Hunk]]) -> bool:
    if not all((*ours, *theirs)):  # deleted on one side, or added on both
        return True
    if len({*ours, *theirs}) < 3:  # one side changed only the mode or the name
        return False
    if not (hunks.get(ours) and hunks.get(theirs)):  # binary
        return True
    edits = [(side, hunk) for side, blobs in enumerate((ours, theirs)) for hunk in hunks[blobs]]
    edits.sort(key=lambda edit: (edit[1].start, edit[1].end))
    latest: dict[int, Hunk] = {}
    for side, hunk in edits:
        other = latest.get(1 - side)
        if other and hunk.start <= other.end and hunk != other:
            return True
        latest[side] = hunk
    return False
