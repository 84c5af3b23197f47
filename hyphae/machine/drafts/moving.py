"""Move a draft's words to the branch that its work has gone to."""

from __future__ import annotations

from hyphae.git.history.branches import commits_made, default_names, moves_of, renamings
from hyphae.git.repo import HEADS, Repo
from hyphae.machine.drafts.bookmarks import Bookmark
from hyphae.machine.drafts.folder import DraftFolder
from hyphae.machine.drafts.merging import merge_drafts
from hyphae.records.draft import Draft
from hyphae.text.times import SECOND


def follow_renamed_drafts(folder: DraftFolder, repo: Repo) -> None:
    """File the draft of each renamed branch under its new name. The caller holds the folder's lock."""
    for former, its_renamings in renamings(repo).items():
        draft = folder.read(former)
        # An earlier draft is that of another branch, which had the name before.
        renaming = next((one for one in its_renamings if one.since <= draft.updated_at // SECOND), None)
        if renaming and not draft.is_empty and former not in default_names(repo):
            moved = merge_drafts([one for one in (draft, folder.read(renaming.branch)) if not one.is_empty])
            moved.branch = renaming.branch
            folder.write(moved)
            folder.write(Draft(former))


def take_along(folder: DraftFolder, repo: Repo, bookmark: Bookmark, draft: Draft) -> Draft | None:
    """A session that committed nothing on the trunk, and then went to a branch, was planning or beginning that branch.

    Moves its words to `draft`, and returns the trunk's draft without them.
    """
    if bookmark.branch not in default_names(repo):
        return None
    trunk, began = folder.read(bookmark.branch), bookmark.began_at
    if trunk.updated_at > bookmark.read_at or (not bookmark.has_edited and any(f.at >= began for f in trunk.files)):
        return None  # another session has worked there since
    since_then = [move for move in moves_of(repo, HEADS + bookmark.branch) if move.seconds >= began // SECOND]
    if bookmark.has_edited and commits_made(since_then):
        return None
    for part in ("prompts", "replies", "files", "failures"):
        entries = getattr(trunk, part)
        setattr(draft, part, [entry for entry in entries if entry.at >= began])
        setattr(trunk, part, [entry for entry in entries if entry.at < began])
    draft.todos, trunk.todos = trunk.todos, []
    trunk.asked_at = max((prompt.at for prompt in trunk.prompts), default=0)
    return trunk
