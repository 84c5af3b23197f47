"""Ask git whether every machine's commits on a branch are in the base. All branches are judged together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.history import commit_changes
from hyphae.git.history.branches import (
    Base,
    cut_from,
    moves_of,
)
from hyphae.git.history.commit_changes import changes_in
from hyphae.git.history.landing import BranchDiff, landings_of
from hyphae.git.repo import HEADS, Repo
from hyphae.store.store import Store
from hyphae.system.files import file_id
from hyphae.threads.evidence import Evidence, code_changes, work_made_here, work_merged_by, works_at


class Case:
    """All that is known of a branch: the commit of each of its refs, and what machines have recorded."""

    def __init__(self, branch: str, tips: dict[str, str], evidence: list[Evidence]) -> None:
        self.branch, self.tips, self.evidence = branch, tips, evidence
        self.known_tip = ""  # a commit of the branch that no ref may name any more
        self.saved_at = 0  # when the thread was last saved
        self.saved_on = ""  # the commit that was checked out then
        self.is_from_elsewhere = False

    def key(self) -> str:
        """Changes whenever the verdict may, unless the base has moved."""
        records = [f"{one.tip}@{one.time}" for one in self.evidence]
        return " ".join([self.branch, self.known_tip, self.saved_on, str(self.saved_at), *self.tips.values(), *records])


class Verdict(NamedTuple):
    """A branch changes `files`. If that has landed, its `commits` are in `base` since the commit `landing`."""

    files: list[str]
    base: str = ""
    landing: str = ""
    commits: Sequence[str] = ()


Known = dict[str, dict[str, Any]]  # verdicts as the cache holds them, by `Case.key`
MOST_REMEMBERED = 2000


def verdicts_of(store: Store, repo: Repo, bases: list[Base], cases: list[Case]) -> list[Verdict]:
    """Git is asked only about a branch that has moved, or whose files have."""
    section = f"shipped-{file_id('', repo.common_dir)}"
    tips = {base.label: base.commit for base in bases}
    old_tips, known = store.cache.load(section, (tips, {}))
    if old_tips != tips:
        known = _unaffected(repo, known, old_tips, tips)
    keys = [case.key() for case in cases]
    if unknown := {key: case for key, case in zip(keys, cases, strict=True) if key not in known}:
        known |= zip(unknown, map(Verdict._asdict, _judge(repo, bases, list(unknown.values()))), strict=True)
    if (unknown or old_tips != tips) and store.exists:
        store.cache.save(section, (tips, dict(list(known.items())[-max(MOST_REMEMBERED, len(keys)) :])))
    return [Verdict(**known[key]) for key in keys]


def _unaffected(repo: Repo, known: Known, old_tips: dict[str, str], tips: dict[str, str]) -> Known:
    """The branches that had not landed, and none of whose files the base has changed since."""
    if old_tips.keys() != tips.keys():
        return {}
    try:
        spans = changes_in(repo, [(old_tips[base], tips[base]) for base in tips])
    except HyphaeError:  # the old commit is gone
        return {}
    changed = {path for changes in spans.values() for path in changes}
    return {
        key: verdict
        for key, verdict in known.items()
        if verdict["files"] and not verdict["landing"] and changed.isdisjoint(verdict["files"])
    }


MOST_NAMED = 200


def _judge(repo: Repo, bases: list[Base], cases: list[Case]) -> list[Verdict]:
    tips = {tip for case in cases for tip in case.tips.values()}
    at_tip = works_at(repo, tips | objects.present(repo, {case.known_tip for case in cases} - {"", *tips}), bases)
    merges = _Merges(repo, bases)
    works = {case: _works_of(repo, case, at_tip, merges) for case in cases}
    verdicts: dict[Case, Verdict] = {}
    for base in bases:
        if not (undecided := [case for case in cases if works[case] and case not in verdicts]):
            break
        landings = landings_of(repo, base.commit, list({work: None for case in undecided for work in works[case]}))
        for case in undecided:
            if verdict := _verdict(repo, base, case, works[case], at_tip, landings):
                verdicts[case] = verdict
    return [verdicts.get(case) or Verdict(_files_of(works[case])) for case in cases]


def _files_of(works: list[BranchDiff]) -> list[str]:
    return list({path: None for work in works for path in work.files})


class _Merges:
    """The merge commits of the bases, by their second parent. They are listed when first needed."""

    def __init__(self, repo: Repo, bases: list[Base]) -> None:
        self.repo, self.bases = repo, bases
        self._found: dict[str, tuple[str, list[str], Base]] | None = None

    def work_of(self, tip: str) -> BranchDiff | None:
        if self._found is None:
            self._found = {
                parents[1]: (merge, parents, base)
                for base in self.bases
                for merge, parents in commit_changes.first_parent_line(self.repo, base.commit).items()
                if len(parents) > 1
            }
        return work_merged_by(self.repo, *self._found[tip]) if tip in self._found else None


def _works_of(repo: Repo, case: Case, at_tip: dict[str, BranchDiff], merges: _Merges) -> list[BranchDiff]:
    """Each machine's and each ref's view of what the branch changes. There is none for a fresh branch."""
    recorded = [evidence.work() for evidence in case.evidence if not evidence.is_fresh]
    if case.known_tip not in ("", *at_tip) and not any(case.known_tip in work.commits for work in recorded):
        return []
    live = [at_tip[tip] for tip in dict.fromkeys((*case.tips.values(), case.known_tip)) if tip in at_tip]
    if works := recorded + [work for work in live if work.files]:
        return works
    moves = moves_of(repo, HEADS + case.branch)
    if made := work_made_here(repo, moves, besides={commit for work in live for commit in work.commits}):
        return [made]
    if cut_from(moves, case.branch):
        return []
    fresh_tips = {evidence.tip for evidence in case.evidence}
    merged = (merges.work_of(work.fork) for work in live if not fresh_tips & {work.fork, *work.commits})
    return [work for work in merged if work]


def _verdict(
    repo: Repo,
    base: Base,
    case: Case,
    works: list[BranchDiff],
    at_tip: dict[str, BranchDiff],
    landings: dict[BranchDiff, str],
) -> Verdict | None:
    if not (landed := [work for work in works if work in landings]):
        return None
    if not all(_is_superseded(repo, case, work, landed, at_tip) for work in works if work not in landings):
        return None
    fullest = max(landed, key=lambda work: len(work.commits))
    if _only_borrowed(repo, case, fullest) or _goes_on_after(repo, case, fullest, landings[fullest]):
        return None
    commits = list(dict.fromkeys(commit for work in (fullest, *landed) for commit in work.commits))
    return Verdict(_files_of(works), base.label, landings[fullest], commits[:MOST_NAMED])


def _is_superseded(
    repo: Repo, case: Case, work: BranchDiff, landed: list[BranchDiff], at_tip: dict[str, BranchDiff]
) -> bool:
    """Whether `work` is only an older view of the branch: what has landed was built on it, or rewrote it."""
    if any(work.tip in other.commits for other in landed):
        return True
    if any(other.tip in work.commits for other in landed):
        return False
    earlier = {commit for other in landed for commit in other.earlier}
    for ref, tip in case.tips.items():
        if at_tip.get(tip) in landed:
            earlier.update(move.commit for move in moves_of(repo, ref))
    return work.tip in earlier


def _only_borrowed(repo: Repo, case: Case, work: BranchDiff) -> bool:
    """Whether the branch was cut from another one whose commits are all that it has."""
    if not all(evidence.is_fresh for evidence in case.evidence):
        return False
    starts = {cut_from(moves_of(repo, HEADS + case.branch), case.branch), *(one.tip for one in case.evidence)}
    spans = [(start, work.tip) for start in starts if start in work.commits and start != work.fork]
    return not all(code_changes(repo, spans).values())


def _goes_on_after(repo: Repo, case: Case, work: BranchDiff, landing: str) -> bool:
    """Whether the thread was saved on a branch of the same name that was begun anew after the work had landed."""
    if not case.saved_on or landing in work.commits or case.saved_on in work.commits:
        return False
    return repo.is_ancestor(landing, case.saved_on)
