"""What a thread's branch changes: worked out from its commits, and noted for the user's clones that lack them.

By the time such a clone looks, the branch may be squashed and deleted. So each clone keeps a note under `branches/`
for each of its branches that has a thread. It holds paths, ids and checksums of lines, and travels in the parcel.
"""

import hashlib
import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.history import commit_changes
from hyphae.git.history.branches import (
    Base,
    ReflogEntry,
    bases_of,
    commits_made,
    cut_from,
    default_names,
    moves_of,
    ref_prefixes,
)
from hyphae.git.history.commit_changes import Changes, Span, blobs_of, branches_holding, hunks_in
from hyphae.git.history.landing import BranchDiff, marks_of
from hyphae.git.objects import is_commit_id
from hyphae.git.repo import HEADS, Repo
from hyphae.places.copies import all_notes
from hyphae.records.capsule import Version
from hyphae.store.branches import refs_as_fetched
from hyphae.store.layout import BRANCHES, in_store
from hyphae.store.notes import Notes
from hyphae.store.store import Store
from hyphae.system.files import file_id
from hyphae.text.times import now
from hyphae.threads.catalog import Catalog
from hyphae.threads.ownership import Ownership

# Past this many lines, a file counts as landed only once the base has had it byte for byte.
MOST_MARKS = 5000
# Past this many files, only a merge of the branch's very commits can be seen.
MOST_FILES = 1000
MOST_RECORDED_COMMITS = 500


class Evidence(NamedTuple):
    """One clone's word on one branch. The bulk of it is read only by `work`."""

    notes: Notes
    file: str
    branch: str
    machine: str
    project: str
    tip: str
    is_fresh: bool  # the branch had no commit of its own
    threads: list[int]  # when each of its threads was begun, which tells them from later ones of the same name
    time: int
    digest: str  # equal for two records of the same changes

    def work(self) -> BranchDiff:
        record = read_evidence(self.notes.read(self.file) or b"")
        marks = {path: marks.split() for path, (_, _, marks) in record["files"].items()}
        commits, earlier = record["commits"].split(), record["earlier"].split()
        return BranchDiff(record["tip"], record["fork"], _files_in(record), commits, marks, earlier=earlier)


def known_evidence(store: Store) -> list[Evidence]:
    """This clone's, and that in the parcels of the user's others."""
    found = []
    for notes in all_notes(store):
        folder = notes.path(BRANCHES)
        summaries, errors = store.cache.scan("evidence", folder, lambda file: file.endswith(".json"), _summary)
        for file, error in sorted(errors.items()):
            store.report_unreadable(f"{folder}/{file}", error)
        found += [Evidence(notes, f"{BRANCHES}/{file}", **summary) for file, summary in summaries.items()]
    return found


def _summary(data: bytes, _file: str) -> dict[str, Any]:
    record = read_evidence(data)
    changes = ascii(sorted((path, after) for path, (_, after) in _files_in(record).items()))
    summary = {key: record[key] for key in ("branch", "machine", "project", "tip", "is_fresh", "threads", "time")}
    return summary | {"digest": hashlib.sha256(changes.encode()).hexdigest()}


def read_evidence(data: bytes) -> dict[str, Any]:
    """Its ids and paths are given to git, so a damaged one is refused whole."""
    try:
        record: dict[str, Any] = json.loads(data)
        texts = [record[key] for key in ("branch", "machine", "project", "commits", "earlier")]
        texts += [text for before, after, marks in record["files"].values() for text in (before, after, marks)]
        is_sound = (
            all(isinstance(text, str) for text in texts)
            and all(isinstance(number, int) for number in (record["time"], record["is_fresh"], *record["threads"]))
            and all(map(is_commit_id, (record["tip"], record["fork"], *record["commits"].split())))
            and all({"", ".", ".."}.isdisjoint(path.split("/")) and "\0" not in path for path in record["files"])
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        is_sound = False
    if not is_sound:
        raise RecordError("it is not hyphae's record of a branch")
    return record


def record_evidence(store: Store, threads: Sequence[Version] | None = None) -> None:
    """Record what the branches of the open `threads` change. Every push does, so it is quick while nothing moved."""
    if not (repo := store.here):
        return
    ownership = Ownership(store)
    own = {
        evidence.branch: evidence
        for evidence in known_evidence(store)
        if evidence.notes is store.notes
        if evidence.project in ownership.ids_in_store()
    }
    untopical = {"", *default_names(repo)}
    begun: dict[str, list[int]] = {branch: [] for branch in own}
    for version in Catalog(store).open_threads() if threads is None else threads:
        if version.branch not in untopical and ownership.is_in_project(version):
            begun.setdefault(version.branch, []).append(version.created_at)
    section = f"evidence-of-{file_id('', repo.common_dir)}"
    looked_at = store.cache.load(section, {})
    present = {branch: (repo.refs().get(HEADS + branch, ""), sorted(times)) for branch, times in begun.items()}
    if not (moved := {branch: state for branch, state in present.items() if looked_at.get(branch) != state}):
        return

    try:
        with store.lock:
            _update(store, repo, moved, own, ownership.ids_in_store()[0])
    except (HyphaeError, OSError) as error:
        store.report.notify(f"Other machines may not notice when this work ships. {error}")
    store.cache.save(section, present)


def _update(
    store: Store, repo: Repo, moved: dict[str, tuple[str, list[int]]], own: dict[str, Evidence], project: str
) -> None:
    """`moved` has the tip of each branch to look at, and when its open threads were begun. Callers hold the lock."""
    bases = bases_of(repo, refs_as_fetched(repo))
    works = works_at(repo, {tip for branch, (tip, _) in moved.items() if tip}, bases)
    for branch, (tip, threads) in moved.items():
        work = works.get(tip)
        old = read_evidence(store.notes.read(own[branch].file) or b"") if branch in own else {}
        if not threads:
            # A squashed branch that is still here looks unpushed. The record explains it, for as long as it is true.
            if old and (not work or old["is_fresh"] or work.files not in ({}, _files_in(old))):
                store.notes.write(own[branch].file, None)
        elif work and (record := _revised(repo, branch, work, bases, old, threads)):
            record |= {"branch": branch, "project": project, "threads": threads, "machine": store.identity.machine}
            file = own[branch].file if old else f"{BRANCHES}/{file_id(branch, store.identity.machine_id, project)}.json"
            store.notes.write(file, json.dumps(record).encode())


def _files_in(record: dict[str, Any]) -> dict[str, tuple[str, str]]:
    return {path: (before, after) for path, (before, after, _) in record["files"].items()}


def _revised(
    repo: Repo, branch: str, work: BranchDiff, bases: list[Base], old: dict[str, Any], threads: list[int]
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
        "commits": " ".join(work.commits[:MOST_RECORDED_COMMITS]),
        "earlier": " ".join(dict.fromkeys(move.commit for move in moves if move.commit not in work.commits)),
        "files": {path: [*change, " ".join(marks.get(path, ()))] for path, change in files.items()},
    }


def _is_another_branchs(repo: Repo, branch: str, start: str, work: BranchDiff, bases: list[Base]) -> bool:
    """Whether a branch was cut from another unmerged one, and has added nothing to it."""
    if start not in work.commits or code_changes(repo, [(start, work.tip)])[start, work.tip]:
        return False
    not_others = {prefix + name for prefix in ref_prefixes(repo) for name in (branch, *(base.name for base in bases))}
    return bool(set(branches_holding(repo, start)) - not_others)


def _marks(repo: Repo, work: BranchDiff, old: dict[str, Any]) -> dict[str, list[str]]:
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


# What a branch changes outside the store, worked out from this clone's own commits.


MOST_MADE = 20


def works_at(repo: Repo, tips: Collection[str], bases: list[Base]) -> dict[str, BranchDiff]:
    """The work up to each tip, all of which this clone has. A fresh branch, and one that is merged, have no files."""
    forks = commit_changes.forks_of(repo, tips, [base.commit for base in bases])
    changes = code_changes(repo, [(fork.point, tip) for tip, fork in forks.items() if fork.point and fork.commits])
    works = {}
    for tip, fork in forks.items():
        if fork.point:
            works[tip] = BranchDiff(tip, fork.point, changes.get((fork.point, tip), {}), fork.commits)
            works[tip].is_unmerged = bool(fork.commits)
    return works


def work_made_here(repo: Repo, moves: list[ReflogEntry], *, besides: Collection[str] = ()) -> BranchDiff | None:
    """The last commit of code that a branch's reflog knows.

    A branch that the base has taken in looks just like a fresh one, and only this tells the two apart.
    """
    made = [commit for commit in commits_made(moves) if commit not in besides][:MOST_MADE]
    parents = objects.describe(repo, [f"{commit}^" for commit in made])
    spans = [(parent, commit) for commit, (parent, _, _) in zip(made, parents, strict=True) if parent]
    changes = code_changes(repo, spans)
    return next((BranchDiff(tip, fork, files, made) for (fork, tip), files in changes.items() if files), None)


def work_merged_by(repo: Repo, merge: str, parents: list[str], base: Base) -> BranchDiff | None:
    """The work that a merge commit of the base brought in."""
    subject = "".join(commit_changes.subjects_of(repo, [merge]))
    # `git pull` on the base merges the base into itself, and its second parent is no branch's work.
    if f"'{base.name}'" in subject.partition(" into ")[0] or f"/{base.name}'" in subject.partition(" into ")[0]:
        return None
    work = works_at(repo, [parents[1]], [Base(base.name, base.label, parents[0])]).get(parents[1])
    return BranchDiff(work.tip, work.fork, work.files, work.commits) if work and work.files else None


def code_changes(repo: Repo, spans: list[Span]) -> dict[Span, Changes]:
    return {
        span: {path: change for path, change in changes.items() if not in_store(path)}
        for span, changes in commit_changes.changes_in(repo, spans).items()
    }
