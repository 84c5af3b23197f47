"""How a branch stands to its upstream, telling a rewritten history from one that has merely diverged.

To git the two look alike. The reflogs tell them apart: a commit that the upstream once had, and has no longer, was
dropped on purpose, and a merge or a push would bring it back.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from hyphae.git.commits import revisions
from hyphae.git.remotes import push_source
from hyphae.git.repo import HEADS, Repo
from hyphae.system.child_process import encode

# Git's notes in a reflog, which it never translates.
PUSHED_FROM_HERE, AMENDED = "update by push", "commit (amend)"


class Relation(Enum):
    SAME = auto()
    BEHIND = auto()  # a fast-forward takes the upstream in
    AHEAD = auto()
    DIVERGED = auto()  # each side has new commits, and neither has dropped any
    REWRITTEN = auto()  # the upstream has dropped commits that the branch still has
    REWRITTEN_HERE = auto()  # the branch was amended or rebased, and the upstream has the old commits


class Standing(NamedTuple):
    """Each list of commits has the newest first."""

    relation: Relation
    own: list[str] = []  # the branch's commits that the upstream never had
    dropped: list[str] = []  # those that the rewrite took out
    # These two are known only where both sides have commits of their own.
    incoming: list[str] = []  # the upstream's commits that the branch lacks
    was_amended: bool = False  # whether one of `own` was made by `git commit --amend`


def compare(
    repo: Repo, branch: str, tip: str, tracking: str, *, earlier_tips: Sequence[str] = (), is_pushed_to: bool = False
) -> Standing:
    """How the local `branch` stands to `tip`, the commit that its upstream is at now.

    `tracking` is the upstream's remote-tracking ref, or empty. It may be at `tip` already or still where it was.
    `earlier_tips` are further commits that are known to have come from the other side. With `is_pushed_to`, `tip` is
    from the remote's push URL, which may lead to a fork.
    """
    head = repo.resolve(HEADS + branch)
    if head == tip:
        return Standing(Relation.SAME)
    if not (only_here := commits_beyond(repo, head, [tip])):
        return Standing(Relation.BEHIND)
    once_upstream = _upstream_history(repo, tracking, is_pushed_to) if tip else []
    own = commits_beyond(repo, head, [tip, *earlier_tips, *(commit for commit, _ in once_upstream)])
    if dropped := _without(only_here, own):
        # Someone who pushed an older commit over their branch, and kept the rest here, still wants the rest.
        rewound_from_here = once_upstream[:1] == [(tip, PUSHED_FROM_HERE)]
        return Standing(Relation.REWRITTEN, only_here if rewound_from_here else own, dropped)
    if not (incoming := commits_beyond(repo, tip, [head])):
        return Standing(Relation.AHEAD, own)
    once_here = _reflog(repo, HEADS + branch)
    dropped = _without(incoming, commits_beyond(repo, tip, [head, *(commit for commit, _ in once_here)]))
    was_amended = not set(own).isdisjoint(commit for commit, note in once_here if note.startswith(AMENDED))
    return Standing(Relation.REWRITTEN_HERE if dropped else Relation.DIVERGED, own, dropped, incoming, was_amended)


def commits_beyond(repo: Repo, tip: str, known: Sequence[str]) -> list[str]:
    """The commits of `tip` that none of `known` has. Any may be empty, and one of `known` may have been pruned."""
    if not tip:
        return []
    return repo.must(
        "rev-list", "--topo-order", "--ignore-missing", "--stdin", stdin=revisions([tip], known)
    ).text.split()


def all_have_trailer(repo: Repo, commits: Sequence[str], trailer: str) -> bool:
    options = ("-1", "--no-walk", "--invert-grep", f"--grep=^{trailer}: ", "--stdin")
    return not commits or not repo.must("rev-list", *options, stdin=encode("\n".join(commits) + "\n")).out


def is_only_on_branch(repo: Repo, known: str) -> bool:
    """Whether HEAD's commits beyond `known` are on no other branch, no remote and no tag."""
    others = (f"--exclude={repo.branch()}", "--branches", "--remotes", "--tags")
    unshared = repo.must("rev-list", repo.head, "--not", known, *others, "--").text.split()
    return len(unshared) == len(commits_beyond(repo, repo.head, [known]))


def _without(commits: list[str], others: list[str]) -> list[str]:
    left_out = set(others)
    return [commit for commit in commits if commit not in left_out]


def _upstream_history(repo: Repo, tracking: str, is_pushed_to: bool) -> list[tuple[str, str]]:
    """As `_reflog`. With a push URL that leads to a fork, the pushes tell of the fork and the rest of the upstream."""
    entries = _reflog(repo, tracking) if tracking else []
    for remote in repo.config.remotes():
        if tracking.startswith(f"refs/remotes/{remote}/") and push_source(repo, remote) != remote:
            return [(commit, note) for commit, note in entries if (note == PUSHED_FROM_HERE) == is_pushed_to]
    return entries


def _reflog(repo: Repo, ref: str) -> list[tuple[str, str]]:
    """Every commit that a ref has named, the newest first, each with git's note of how it got there."""
    logging = repo.start("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--")
    # A clone writes no reflog for its remote-tracking refs, so the first value is only the first entry's old one.
    first = repo.run("rev-parse", "--verify", "-q", f"{ref}@{{1980-01-01}}").text
    entries = [line.partition(" ")[::2] for line in logging.finish().text.split("\n") if line]
    logged = {commit for commit, _ in entries}
    return entries + [(commit, "") for commit in (repo.resolve(ref), first) if commit and commit not in logged]
