"""Write down what the branches of open threads change, after their tips have moved."""

from __future__ import annotations

from typing import Any

from hyphae.git.history.branches import Base, bases_of, cut_from, moves_of, ref_prefixes
from hyphae.git.history.commit_changes import blobs_of, branches_holding, hunks_in
from hyphae.git.history.landing import Work, marks_of
from hyphae.git.repo import HEADS, Repo
from hyphae.store.fetched_branches import refs_as_fetched
from hyphae.store.layout import BRANCHES
from hyphae.store.store import Store
from hyphae.system.files import file_id
from hyphae.text.times import now
from hyphae.threads.shipped.branch_work import code_changes, work_made_here, works_at
from hyphae.threads.shipped.evidence_files import Evidence, known_evidence, read_evidence, write_evidence

# Past this many lines, a file counts as landed only once the base has had it byte for byte.
MOST_MARKS = 5000
# Past this many files, only a merge of the branch's very commits can be seen.
MOST_FILES = 1000
MOST_COMMITS = 500


def update_evidence(
    store: Store, repo: Repo, moved: dict[str, tuple[str, list[int]]], own: dict[str, Evidence], project: str
) -> None:
    """`moved` has the tip of each branch to look at, and when its open threads were begun. Callers hold the lock."""
    bases = bases_of(repo, refs_as_fetched(repo))
    works = works_at(repo, {tip for branch, (tip, _) in moved.items() if tip}, bases)
    written = {}
    for branch, (tip, threads) in moved.items():
        work = works.get(tip)
        old = read_evidence(store.state.read(own[branch].file) or b"") if branch in own else {}
        if not threads:
            # A squashed branch that is still here looks unpushed. The record explains it, for as long as it is true.
            if old and (not work or old["is_fresh"] or work.files not in ({}, _files_in(old))):
                store.state.write(own[branch].file, None)
        elif work and (record := _revised(repo, branch, work, bases, old, threads)):
            record |= {"branch": branch, "project": project, "threads": threads}
            record |= {"machine": store.identity.machine, "author": store.identity.author}
            file = own[branch].file if old else f"{BRANCHES}/{file_id(branch, store.identity.machine_id, project)}.json"
            store.state.write(file, data := write_evidence(record))
            written[data] = record
    if written:
        known_evidence(store, written)


def _files_in(record: dict[str, Any]) -> dict[str, tuple[str, str]]:
    return {path: (before, after) for path, (before, after, _) in record["files"].items()}


def _revised(
    repo: Repo, branch: str, work: Work, bases: list[Base], old: dict[str, Any], threads: list[int]
) -> dict[str, Any] | None:
    """The new record of a branch, or None when the old one still holds, as it does after hyphae's own commit."""

    moves = moves_of(repo, HEADS + branch)
    # A branch that has been merged shows no changes any more, and what was noted before says it best.
    if not work.files and old and not old["is_fresh"] and set(threads) & set(old["threads"]):
        return None if threads == old["threads"] else old
    if not work.files:
        work = work_made_here(repo, moves, besides=work.commits) or work
    start = cut_from(moves, branch)
    is_fresh = bool(start) and (not work.files or _is_another_branchs(repo, branch, start, work, bases))
    if not (work.files or is_fresh):
        return None
    files = {} if is_fresh or len(work.files) > MOST_FILES else work.files
    if old and (_files_in(old), old["is_fresh"], old["threads"]) == (files, is_fresh, threads):
        return None
    marks = _marks(repo, work, old) if files else {}
    return {
        "tip": work.tip,
        "fork": work.fork,
        "is_fresh": is_fresh,
        "time": now(),
        "commits": " ".join(work.commits[:MOST_COMMITS]),
        "earlier": " ".join(dict.fromkeys(move.commit for move in moves if move.commit not in work.commits)),
        "files": {path: [*change, " ".join(marks.get(path, ()))] for path, change in files.items()},
    }


def _is_another_branchs(repo: Repo, branch: str, start: str, work: Work, bases: list[Base]) -> bool:
    """Whether a branch was cut from another unmerged one, and has added nothing to it."""

    if start not in work.commits or code_changes(repo, [(start, work.tip)])[start, work.tip]:
        return False
    not_others = {prefix + name for prefix in ref_prefixes(repo) for name in (branch, *(base.name for base in bases))}
    return bool(set(branches_holding(repo, start)) - not_others)


def _marks(repo: Repo, work: Work, old: dict[str, Any]) -> dict[str, list[str]]:
    """As many files' marks as there is room for. Only the files that have changed since the `old` record are read."""
    marks = {
        path: its_marks.split()
        for path, (before, after, its_marks) in old.get("files", {}).items()
        if work.files.get(path) == (before, after)
    }
    if unread := work.files.keys() - marks.keys():
        hunks = hunks_in(repo, [(work.fork, work.tip)], unread)
        marks |= {path: marks_of(hunks.get(blobs_of(work.files[path]), ())) for path in sorted(unread)}
    kept, room = {}, MOST_MARKS
    for path in sorted(marks, key=lambda path: len(marks[path])):
        if (room := room - len(marks[path])) >= 0:
            kept[path] = marks[path]
    return kept
