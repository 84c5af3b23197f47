"""Ask git whether every machine's commits on a branch are in the base. All branches are judged together."""

from __future__ import annotations

from hyphae.git import objects
from hyphae.git.history import commit_changes
from hyphae.git.history.branches import Base, cut_from, moves_of
from hyphae.git.history.landing import Work, landings_of
from hyphae.git.repo import HEADS, Repo
from hyphae.store.store import Store
from hyphae.threads.shipped.branch_work import code_changes, work_made_here, work_merged_by, works_at
from hyphae.threads.shipped.case import Case, Verdict

MOST_NAMED = 200


def judge(store: Store, repo: Repo, bases: list[Base], cases: list[Case]) -> list[Verdict]:
    tips = {tip for case in cases for tip in case.tips.values()}
    at_tip = works_at(repo, tips | objects.present(repo, {case.known_tip for case in cases} - {"", *tips}), bases)
    merges = _Merges(repo, bases)
    works = {case: _works_of(store, repo, case, at_tip, merges) for case in cases}
    verdicts: dict[Case, Verdict] = {}
    for base in bases:
        if not (undecided := [case for case in cases if works[case] and case not in verdicts]):
            break
        landings = landings_of(repo, base.commit, list({work: None for case in undecided for work in works[case]}))
        for case in undecided:
            if verdict := _verdict(repo, base, case, works[case], at_tip, landings):
                verdicts[case] = verdict
    return [verdicts.get(case) or Verdict(_files_of(works[case])) for case in cases]


def _files_of(works: list[Work]) -> list[str]:
    return list({path: None for work in works for path in work.files})


class _Merges:
    """The merge commits of the bases, by their second parent. They are listed when first needed."""

    def __init__(self, repo: Repo, bases: list[Base]) -> None:
        self.repo, self.bases = repo, bases
        self._found: dict[str, tuple[str, list[str], Base]] | None = None

    def work_of(self, tip: str) -> Work | None:
        if self._found is None:
            self._found = {
                parents[1]: (merge, parents, base)
                for base in self.bases
                for merge, parents in commit_changes.first_parent_line(self.repo, base.commit).items()
                if len(parents) > 1
            }
        return work_merged_by(self.repo, *self._found[tip]) if tip in self._found else None


def _works_of(store: Store, repo: Repo, case: Case, at_tip: dict[str, Work], merges: _Merges) -> list[Work]:
    """Each machine's and each ref's view of what the branch changes. There is none for a fresh branch."""
    recorded = [evidence.work(store) for evidence in case.evidence if not evidence.is_fresh]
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
    repo: Repo, base: Base, case: Case, works: list[Work], at_tip: dict[str, Work], landings: dict[Work, str]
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


def _is_superseded(repo: Repo, case: Case, work: Work, landed: list[Work], at_tip: dict[str, Work]) -> bool:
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


def _only_borrowed(repo: Repo, case: Case, work: Work) -> bool:
    """Whether the branch was cut from another one whose commits are all that it has."""
    if not all(evidence.is_fresh for evidence in case.evidence):
        return False
    starts = {cut_from(moves_of(repo, HEADS + case.branch), case.branch), *(one.tip for one in case.evidence)}
    spans = [(start, work.tip) for start in starts if start in work.commits and start != work.fork]
    return not all(code_changes(repo, spans).values())


def _goes_on_after(repo: Repo, case: Case, work: Work, landing: str) -> bool:
    """Whether the thread was saved on a branch of the same name that was begun anew after the work had landed."""
    if not case.saved_on or landing in work.commits or case.saved_on in work.commits:
        return False
    return repo.is_ancestor(landing, case.saved_on)
