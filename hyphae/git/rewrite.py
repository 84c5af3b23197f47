"""How a branch stands to its upstream, telling a rewritten history from one that has merely diverged.

To git the two look alike. The reflogs tell them apart: a commit that the upstream once had, and has no longer, was
dropped on purpose, and a merge or a push would bring it back.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto

from hyphae.git.repo import HEADS, Repo
from hyphae.system.child_process import encode

PUSHED_FROM_HERE = "update by push"  # git's reflog message, which is never translated


class Relation(Enum):
    SAME = auto()
    BEHIND = auto()  # a fast-forward takes the upstream in
    AHEAD = auto()
    DIVERGED = auto()  # each side has new commits, and neither has dropped any
    REWRITTEN = auto()  # the upstream has dropped commits that the branch still has
    REWRITTEN_HERE = auto()  # the branch was amended or rebased, and the upstream has the old commits


class Standing:
    """`own` are the branch's commits that the upstream never had, and `dropped` those that a rewrite took out.

    Both lists have the newest commit first.
    """

    def __init__(self, relation: Relation, own: Sequence[str] = (), dropped: Sequence[str] = ()) -> None:
        self.relation, self.own, self.dropped = relation, list(own), list(dropped)

    @property
    def can_follow(self) -> bool:
        """Whether the branch can be set to the upstream's tip without losing a commit of this clone's own."""
        return not self.own


def compare(repo: Repo, branch: str, tip: str, tracking: str, *, earlier_tips: Sequence[str] = ()) -> Standing:
    """How the local `branch` stands to `tip`, the commit that its upstream is at now.

    `tracking` is the upstream's remote-tracking ref, or empty. It may be at `tip` already or still where it was.
    `earlier_tips` are further commits that are known to have come from the other side.
    """
    head = repo.resolve(HEADS + branch)
    if head == tip:
        return Standing(Relation.SAME)
    if not head or not (only_here := _commits(repo, head, [tip])):
        return Standing(Relation.BEHIND)
    once_upstream = _reflog(repo, tracking)
    own = _commits(repo, head, [tip, *earlier_tips, *(commit for commit, _ in once_upstream)])
    if dropped := _without(only_here, own):
        # Someone who pushed an older commit over their branch, and kept the rest here, still wants the rest.
        rewound_from_here = once_upstream[:1] == [(tip, PUSHED_FROM_HERE)]
        return Standing(Relation.REWRITTEN, only_here if rewound_from_here else own, dropped)
    if not tip or not (incoming := _commits(repo, tip, [head])):
        return Standing(Relation.AHEAD, own)
    never_here = _commits(repo, tip, [head, *(commit for commit, _ in _reflog(repo, HEADS + branch))])
    if dropped := _without(incoming, never_here):
        return Standing(Relation.REWRITTEN_HERE, own, dropped)
    return Standing(Relation.DIVERGED, own)


def _commits(repo: Repo, tip: str, known: Sequence[str]) -> list[str]:
    """The commits of `tip` that none of `known` has. A reflog may name commits that have been pruned."""
    request = "".join(f"{line}\n" for line in (tip, *(f"^{commit}" for commit in dict.fromkeys(known) if commit)))
    return repo.must("rev-list", "--topo-order", "--ignore-missing", "--stdin", stdin=encode(request)).text.split()


def _without(commits: list[str], others: list[str]) -> list[str]:
    left_out = set(others)
    return [commit for commit in commits if commit not in left_out]


def _reflog(repo: Repo, ref: str) -> list[tuple[str, str]]:
    """Every commit that a ref has named, the newest first, each with git's note of how it got there."""
    if not ref:
        return []
    entries = repo.start("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--")
    # A clone writes no reflog for its remote-tracking refs, so the first value is only the first entry's old one.
    first = repo.start("rev-parse", "--verify", "-q", f"{ref}@{{1980-01-01}}")
    lines = [*entries.finish().text.split("\n"), first.finish().text, repo.resolve(ref)]
    return [(commit, note) for commit, _, note in (line.partition(" ") for line in lines) if commit]
