"""Whether a branch's changes have reached the base, by a merge, a squash or a rebase.

After a squash or a rebase no commit of the branch is in the base, so the changes themselves are compared. A file has
landed once the base has held the branch's version of it, or has made all of the branch's edits to its lines.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hyphae.git import objects
from hyphae.git.history import commit_changes
from hyphae.git.history.commit_changes import Changes, Hunk, Span
from hyphae.git.repo import Repo

Hunks = dict[tuple[str, str], list[Hunk]]


class BranchDiff:
    """What a branch changes. It can be judged without the branch's commits, so another machine can describe it."""

    def __init__(
        self,
        tip: str,
        fork: str,
        files: Changes,
        commits: list[str],
        marks: dict[str, list[str]] | None = None,
        earlier: Sequence[str] = (),
    ) -> None:
        self.tip, self.fork, self.files, self.commits = tip, fork, files, commits
        self.marks = marks  # see `marks_of`; None while they can be had from git
        self.is_unmerged = False  # whether this clone is known to have the tip, and no base has
        self.earlier = earlier  # tips that the branch had before it was rewritten


class _Step(NamedTuple):
    """What one commit of the base did to one file. The base's tip has the `age` 0, its parent 1, and so on."""

    span: Span
    age: int
    change: tuple[str, str]


class _Fate(NamedTuple):
    """What became of a file's change: the step of its `arrival`, and any later one that was its `undoing`."""

    arrival: _Step | None = None
    undoing: _Step | None = None


def marks_of(hunks: Iterable[Hunk]) -> list[str]:
    """A sign and a short checksum for each line removed or added."""
    return [
        f"{sign}{zlib.crc32(line.rstrip()) >> 8:06x}"
        for hunk in hunks
        for sign, lines in (("-", hunk.removed), ("+", hunk.added))
        for line in lines
    ]


def landings_of(repo: Repo, base: str, works: list[BranchDiff]) -> dict[BranchDiff, str]:
    """For each work that is in `base` and has not been reverted, the commit with which its last part arrived."""
    doubtful = [work for work in works if not work.is_unmerged]
    present = objects.present(repo, {commit for work in doubtful for commit in (work.tip, work.fork)})
    tips = {work.tip for work in doubtful} & present
    merged_tips = tips - commit_changes.commits_outside(repo, tips, [base]).keys() if tips else set()
    merged = {work for work in doubtful if work.tip in merged_tips}
    present |= {work.fork for work in works if work.is_unmerged}
    timelines = _timelines(repo, base, [work for work in works if work.fork in present])
    touched = [work for work, files in timelines.items() if work in merged or len(files) == len(work.files)]
    hunks = _hunks_needed(repo, {work: timelines[work] for work in touched})

    landings = {work: base for work in works if work.fork not in present and _is_in_tree(repo, base, work)}
    for work in touched:
        fates = [
            _fate(steps, work.files[path], _own_marks(work, path, hunks), hunks)
            for path, steps in timelines[work].items()
        ]
        arrivals = [fate.arrival for fate in fates if fate.arrival]
        is_reverted = 0 < len(fates) == len(work.files) and all(fate.undoing for fate in fates)
        is_reverted = is_reverted and not _is_renaming(repo, work, [fate.undoing for fate in fates if fate.undoing])
        if not is_reverted and (work in merged or 0 < len(arrivals) == len(work.files)):
            landings[work] = min(arrivals, key=lambda step: step.age).span[1] if arrivals else work.tip
    return landings


def _fate(steps: list[_Step], change: tuple[str, str], marks: list[str], hunks: Hunks) -> _Fate:
    fate, wanted = _Fate(), Counter(marks)
    opposite = Counter(("+" if mark[0] == "-" else "-") + mark[1:] for mark in marks)
    made: Counter[str] = Counter()
    without = {change[0]}  # versions of the file that lack the change
    for step in steps:
        before, after = step.change
        edits = Counter(marks_of(hunks.get(commit_changes.blobs_of(step.change), ())))
        if not fate.arrival or fate.undoing:
            without.add(before)
            made += edits
            if after == change[1] or (wanted and change[1] and wanted <= made):
                fate = _Fate(step)
        elif after != change[1] and (after in without or (wanted and edits == opposite)):
            fate, made = fate._replace(undoing=step), Counter()
    return fate


def _is_renaming(repo: Repo, work: BranchDiff, undoings: list[_Step]) -> bool:
    """A new file that the base has since moved looks as if it had been taken out again."""
    removals = {step.span for step in undoings if not step.change[1]}
    return any(work.files.keys() & commit_changes.renames_in(repo, span).keys() for span in removals)


def _timelines(repo: Repo, base: str, works: list[BranchDiff]) -> dict[BranchDiff, dict[str, list[_Step]]]:
    """For each work, what the base has done to each of its files since the fork, oldest first."""
    points = {work.fork for work in works}
    line = commit_changes.first_parent_line(repo, base) if len(points) > 1 else {}
    commits_since = {commit: age for age, commit in enumerate(line) if commit in points}
    for point in points - commits_since.keys():
        since = commit_changes.first_parent_line(repo, base, after=point)
        commits_since[point], line = len(since), max(line, since, key=len)
    needed = list(line.items())[: max(commits_since.values(), default=0)]
    ages = {(parents[0], commit): age for age, (commit, parents) in enumerate(needed) if parents}
    paths = {path for work in works for path in work.files}
    of_file: dict[str, list[_Step]] = {}
    for span, changes in commit_changes.changes_in(repo, reversed(ages), paths).items():
        for path, change in changes.items():
            of_file.setdefault(path, []).append(_Step(span, ages[span], change))
    return {
        work: {
            path: steps
            for path in work.files
            if (steps := [step for step in of_file.get(path, ()) if step.age < commits_since[work.fork]])
        }
        for work in works
    }


def _hunks_needed(repo: Repo, timelines: dict[BranchDiff, dict[str, list[_Step]]]) -> Hunks:
    """The changed lines of both sides, except for a file that the base now has as the branch has it."""
    spans: set[Span] = set()
    paths = set()
    for work, files in timelines.items():
        for path, steps in files.items():
            if steps[-1].change[1] != work.files[path][1]:
                paths.add(path)
                spans.update(step.span for step in steps)
                if work.marks is None:
                    spans.add((work.fork, work.tip))
    return commit_changes.hunks_in(repo, spans, paths)


def _own_marks(work: BranchDiff, path: str, hunks: Hunks) -> list[str]:
    if work.marks is not None:
        return work.marks.get(path, [])
    return marks_of(hunks.get(commit_changes.blobs_of(work.files[path]), ()))


def _is_in_tree(repo: Repo, commit: str, work: BranchDiff) -> bool:
    """All that a shallow clone can tell: whether the base has the branch's version of every file right now."""
    found = objects.describe(repo, [f"{commit}:{path}" for path in work.files if "\n" not in path])
    return bool(found) and [blob for blob, _, _ in found] == [
        commit_changes.blobs_of(change)[1] for change in work.files.values()
    ]
