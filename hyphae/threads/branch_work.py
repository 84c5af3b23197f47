"""What a branch changes outside the store, worked out from this clone's own commits."""

from __future__ import annotations

from collections.abc import Collection

from hyphae.git import objects
from hyphae.git.history import commit_changes
from hyphae.git.history.branches import Base, Move, commits_made
from hyphae.git.history.commit_changes import Changes, Span
from hyphae.git.history.landing import Work
from hyphae.git.repo import Repo
from hyphae.store.layout import in_store

MOST_MADE = 20


def works_at(repo: Repo, tips: Collection[str], bases: list[Base]) -> dict[str, Work]:
    """The work up to each tip, all of which this clone has. A fresh branch, and one that is merged, have no files."""
    forks = commit_changes.forks_of(repo, tips, [base.commit for base in bases])
    changes = code_changes(repo, [(fork.point, tip) for tip, fork in forks.items() if fork.point and fork.commits])
    works = {}
    for tip, fork in forks.items():
        if fork.point:
            works[tip] = Work(tip, fork.point, changes.get((fork.point, tip), {}), fork.commits)
            works[tip].is_unmerged = bool(fork.commits)
    return works


def work_made_here(repo: Repo, moves: list[Move], *, besides: Collection[str] = ()) -> Work | None:
    """The last commit of code that a branch's reflog knows.

    A branch that the base has taken in looks just like a fresh one, and only this tells the two apart.
    """
    made = [commit for commit in commits_made(moves) if commit not in besides][:MOST_MADE]
    parents = objects.describe(repo, [f"{commit}^" for commit in made])
    spans = [(parent, commit) for commit, (parent, _, _) in zip(made, parents, strict=True) if parent]
    changes = code_changes(repo, spans)
    return next((Work(tip, fork, files, made) for (fork, tip), files in changes.items() if files), None)


def work_merged_by(repo: Repo, merge: str, parents: list[str], base: Base) -> Work | None:
    """The work that a merge commit of the base brought in."""
    subject = "".join(commit_changes.subjects_of(repo, [merge]))
    # `git pull` on the base merges the base into itself, and its second parent is no branch's work.
    if f"'{base.name}'" in subject.partition(" into ")[0] or f"/{base.name}'" in subject.partition(" into ")[0]:
        return None
    work = works_at(repo, [parents[1]], [Base(base.name, base.label, parents[0])]).get(parents[1])
    return Work(work.tip, work.fork, work.files, work.commits) if work and work.files else None


def code_changes(repo: Repo, spans: list[Span]) -> dict[Span, Changes]:
    return {
        span: {path: change for path, change in changes.items() if not in_store(path)}
        for span, changes in commit_changes.changes_in(repo, spans).items()
    }
