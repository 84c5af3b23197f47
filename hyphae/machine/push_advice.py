"""What to type to send a branch's unpushed commits. A plain push is wrong after a rewrite, and in a review set-up."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.history.branches import moves_of
from hyphae.git.push_under_way import plain_push_destination
from hyphae.git.repo import HEADS, Repo
from hyphae.store.fetched_branches import refs_as_fetched
from hyphae.text.lines import command

TO_SEND = "To send"


def push_advice(git: str, repo: Repo, remote: str, branch: str) -> tuple[str, str]:
    """The words that lead up to the command, and the command. `git` is how a git command for this repo begins."""
    switch = "" if branch == repo.branch() else f"{command(f'{git} switch', branch)} && "
    review_ref = plain_push_destination(repo, branch, remote)
    if not review_ref.startswith(HEADS):
        return "To send for review", f"{switch}{git} push"
    tracking = remotes.tracking_ref(repo, remote, HEADS + branch)
    if tip := _tip_that_is_not_just_behind(repo, branch, tracking):
        from hyphae.git.history.rewrite import Relation, compare

        standing = compare(repo, branch, tip, tracking)
        if standing.relation is Relation.REWRITTEN and standing.dropped[0] not in standing.own:
            lead = f"{remote} has dropped commits of that branch, and a push would bring them back. To follow it"
            return lead, f"{switch}{git} hyphae sync"
        if standing.relation is Relation.REWRITTEN_HERE and len(standing.incoming) == len(standing.dropped):
            return f"To replace the earlier history on {remote}", command(
                f"{git} push --force-with-lease", remote, branch
            )
        if standing.relation in (Relation.REWRITTEN_HERE, Relation.DIVERGED):
            return f"{remote} has other commits for it. To go on", f"{switch}{git} hyphae sync"
    push = command(f"{git} push -u", remote, branch)
    if is_untracked(repo, remote, branch):  # so that this clone also knows afterwards that it went
        return TO_SEND, f"{command(f'{git} remote set-branches --add', remote, branch)} && {push}"
    return TO_SEND, push


def is_untracked(repo: Repo, remote: str, branch: str) -> bool:
    """Whether git keeps no record of pushing the branch, as in a single-branch clone."""
    return remote in repo.config.remotes() and not remotes.tracking_ref(repo, remote, HEADS + branch)


def _tip_that_is_not_just_behind(repo: Repo, branch: str, tracking: str) -> str:
    """The remote's tip as last fetched; empty where a quick look shows the branch to be simply ahead of it."""
    tip, local = refs_as_fetched(repo).get(tracking, ""), repo.refs().get(HEADS + branch, "")
    if not (tip and local):
        return ""
    was_forced = any("forced-update" in move.note for move in moves_of(repo, tracking))
    return tip if was_forced or tip != repo.refs().get(tracking) or not repo.is_ancestor(tip, local) else ""
