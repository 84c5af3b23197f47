"""Where the branch goes: forward, along a rewrite, or nowhere because commits of this clone's own are in the way."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from hyphae.git import objects, remotes
from hyphae.git.history.rewrite import Relation, compare
from hyphae.git.repo import HEADS, Repo
from hyphae.git.work_tree.commits import changes_between
from hyphae.git.work_tree.files import folders_above
from hyphae.git.work_tree.refs import commits_only_in, pushed_from_here
from hyphae.handoff.arrival.incoming import Incoming
from hyphae.store.consent import default_tip


class Step(Enum):
    STAY = "stay"
    CREATE = "create"
    FORWARD = "fast_forward"
    FOLLOW = "follow"  # the branch loses commits: it was rewritten, or the other machine stood further back


@dataclass
class Landing:
    step: Step
    commit: str
    in_the_way: tuple[str, ...] = ()  # commits of this clone's own that the step would drop
    is_stale: bool = False  # the parcel has commits that were dropped on the remote after it left


def landing_of(repo: Repo, incoming: Incoming, released: list[str]) -> Landing | None:
    """`released` are commits that may leave the branch. None when there is no such branch anywhere."""
    local = repo.refs().get(HEADS + incoming.branch, "") if incoming.branch else ""
    if not incoming.work:
        return _on_pushed_branch(repo, incoming, local, released)
    landing = _on_parcel(repo, incoming, local, released)
    head, seen, tip = incoming.work["head"], incoming.work["remote_tip"], incoming.tip
    if landing.commit != local and seen and tip not in ("", seen):
        base = repo.merge_base(head, seen)
        landing.is_stale = bool(base) and not repo.is_ancestor(base, tip)
    return landing


def _on_parcel(repo: Repo, incoming: Incoming, local: str, released: list[str]) -> Landing:
    assert incoming.work
    head = incoming.work["head"]
    if not local:
        return Landing(Step.CREATE, head)
    if local == head:
        return Landing(Step.STAY, head)
    if not head:  # the other machine had made no commit yet
        return Landing(Step.FOLLOW, head, tuple(commits_only_in(repo, local, released)))
    if repo.is_ancestor(local, head):
        return Landing(Step.FORWARD, head)
    # The other machine dropped on purpose whatever it had, or had seen on the remote.
    unknown = commits_only_in(repo, local, [head, incoming.work["remote_tip"], *released])
    if not unknown:
        return Landing(Step.FOLLOW, head)
    is_ahead = repo.is_ancestor(head, local)
    if is_ahead and not incoming.has_changes:
        return Landing(Step.STAY, local)
    on_remotes = [incoming.tip, *(commit for ref, commit in repo.refs().items() if ref.startswith("refs/remotes/"))]
    never_pushed = set(compare(repo, incoming.branch, head, incoming.tracking, earlier_tips=on_remotes).own)
    if own := [commit for commit in unknown if commit in never_pushed]:
        return Landing(Step.FOLLOW, head, tuple(own))
    if is_ahead and incoming.tip and repo.is_ancestor(local, incoming.tip) and not _overlap(repo, incoming, local):
        return Landing(Step.STAY, local)
    pushed = set(pushed_from_here(repo, incoming.tracking))
    return Landing(Step.FOLLOW, head, tuple(unknown) if pushed.intersection(unknown) else ())


def _overlap(repo: Repo, incoming: Incoming, commit: str) -> bool:
    """Whether the commits from the parcel's head up to `commit` touch its uncommitted changes."""
    assert incoming.work
    committed = set(changes_between(repo, incoming.work["head"], commit))
    changed = {*incoming.staged, *incoming.unstaged, *incoming.intents}
    return any(
        not other.isdisjoint((path, *folders_above(path)))
        for one, other in ((committed, changed), (changed, committed))
        for path in one
    )


def _on_pushed_branch(repo: Repo, incoming: Incoming, local: str, released: list[str]) -> Landing | None:
    tip, there = incoming.tip, incoming.choice.there
    if not incoming.branch:
        return None
    if not local:
        if not tip and there and there.is_checked_out and (there.unpushed or there.entry["no_upstream"]):
            # It was never pushed. Begin it where that machine stood, or else on the default branch.
            known = objects.describe(repo, [f"{there.commit}^{{commit}}"])[0][0]
            tip = known or default_tip(repo, remotes.state_remote(repo)) or repo.head
        return Landing(Step.CREATE, tip) if tip else None
    if tip in ("", local):
        return Landing(Step.STAY, local)
    standing = compare(repo, incoming.branch, tip, incoming.tracking, earlier_tips=released)
    if standing.relation is Relation.BEHIND:
        return Landing(Step.FORWARD, tip)
    if standing.relation in (Relation.REWRITTEN, Relation.DIVERGED):
        return Landing(Step.FOLLOW, tip, tuple(standing.own))
    return Landing(Step.STAY, local)
