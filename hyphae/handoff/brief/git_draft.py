"""The draft from git alone: what the fruits and the branch say of work that nobody saved as a thread."""

from __future__ import annotations

from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import commits_beyond, files_changed_since_fork
from hyphae.handoff.brief.rendering import BACKGROUND, CLAIMS, DRIFT, NEXT, Part
from hyphae.machine.fruits import BranchWork, Fruits
from hyphae.store.commit import TRAILER
from hyphae.store.layout import in_store
from hyphae.store.store import Store
from hyphae.text.lines import counted, first_lines, one_line, some_of
from hyphae.text.times import age, now
from hyphae.travel.waiting.branches import PushedCommits
from hyphae.work.offers import Offer, is_superseded, offers_by_machine

MOST_SUBJECTS = 8
MOST_FILES = 10


def git_draft_parts(store: Store, branch: str) -> list[Part]:
    """For a brief. It is empty where the branch has no commit of its own and no machine left anything on it."""
    if not store.here:
        return []
    works = [work for work in Fruits(store).work_on(branch) if not store.identity.is_other_author(work.author)]
    subjects, files = branch_commits(store, branch)
    parcels = offers_by_machine(store, branch)
    passed_on = {machine for machine, offer in parcels.items() if is_superseded(store, offer)}
    latest = (work for work in works if work.machine not in passed_on)
    left = [line for work in latest for line in _unfinished(store.here, work, parcels.get(work.machine))]
    if not (subjects or left):
        if not any(work.subject and not work.has_no_upstream for work in works) or _is_here(store, branch):
            return []
        subjects = [works[0].subject]  # the branch has not been fetched
    stood = "; ".join(f"{one_line(work.machine, 100)} ({age(work.time, now())})" for work in works[:3])
    parts = [
        Part("Last seen on", stood, NEXT),
        Part("Commits in git, newest first", "\n".join(first_lines(subjects, MOST_SUBJECTS)), DRIFT),
        Part("Unfinished", "\n".join(left), CLAIMS),
        Part("Changed files", some_of(files, MOST_FILES), BACKGROUND),
    ]
    return [part for part in parts if part.text]


def branch_commits(store: Store, branch: str) -> tuple[list[str], list[str]]:
    """The subjects of a branch's commits since the base, newest first, and the files that they change."""
    assert store.here
    repo, pushed = store.here, PushedCommits(store, store.here)
    local, remote = repo.refs().get(HEADS + branch, ""), pushed.remote_tip(branch)[1]
    # After `arrive` the branch here is ahead, with the commits from the parcel.
    tip = local if local and (not remote or repo.is_ancestor(remote, local)) else remote
    bases = pushed.base_tips() or [repo.head]
    commits = commits_beyond(repo, tip, bases, without_trailer=TRAILER) if tip else None
    if not commits:
        return [], []
    files = [path for path in files_changed_since_fork(repo, bases[0], tip) if not in_store(path)]
    return [one_line(commit.subject, 150) for commit in commits], files


def _is_here(store: Store, branch: str) -> bool:
    assert store.here
    return HEADS + branch in store.here.refs() or any(PushedCommits(store, store.here).remote_tip(branch))


def _unfinished(repo: Repo, work: BranchWork, parcel: Offer | None) -> list[str]:
    machine, lines = one_line(work.machine, 100), []
    where = f"only on {machine}"
    if parcel:
        where = f"in the parcel from {machine}" if parcel.complete else f"on {machine} and partly in its parcel"
    tip = repo.refs().get(HEADS + work.branch, "")
    if work.unpushed and not (tip and work.commit.isalnum() and repo.is_ancestor(work.commit, tip)):
        last = f", the last: {one_line(work.subject, 150)}" if work.subject else ""
        lines.append(f"{counted(work.unpushed, 'unpushed commit')}, {where}{last}")
    if work.dirty_count:
        lines.append(f"Uncommitted, {where}: {some_of(work.dirty_files, MOST_FILES, total=work.dirty_count)}")
    return lines
