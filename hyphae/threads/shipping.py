"""Which threads' work has shipped.

Shipped means that the branch had a commit of its own, all its changes outside the store are in the default branch, and
no machine has later work on it. `verdicts.py` asks git about the commits. This file gathers what is known of each
branch, and looks for uncommitted and unpushed work.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.history import commit_changes
from hyphae.git.history.branches import (
    Base,
    bases_of,
    cut_from,
    default_names,
    moves_of,
    ref_prefixes,
    work_trees_by_branch,
)
from hyphae.git.history.commit_changes import branches_holding, changes_in
from hyphae.git.history.landing import Work, landings_of
from hyphae.git.objects import is_commit_id
from hyphae.git.remotes import state_remote, tracking_ref
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import STATUS_SECONDS, Status
from hyphae.places.copies import all_notes
from hyphae.records.capsule import Version
from hyphae.store.branches import branches_fetched_at, gone_branches, refs_as_fetched
from hyphae.store.layout import FRUITS, in_store
from hyphae.store.notes import FRUIT_NOTE
from hyphae.store.store import Store
from hyphae.system.files import file_id, list_folder
from hyphae.text.times import parse_time
from hyphae.threads.evidence import Evidence, code_changes, known_evidence, work_made_here, work_merged_by, works_at
from hyphae.threads.ownership import Ownership


class Outcome(NamedTuple):
    """What has become of a branch."""

    landed: Verdict | None = None  # its commits are in the base, though there may be later work
    shipped: bool = False
    gone: bool = False  # deleted everywhere, and not known to have shipped

    @property
    def is_in_base(self) -> bool:
        return self.landed is not None


NOT_SHIPPED = Outcome()


class Shipping:
    """Judges the branches of the project that the user works in. Git is asked only after a ref has moved."""

    def __init__(self, store: Store, ownership: Ownership | None = None) -> None:
        self.store, self.ownership = store, ownership or Ownership(store)
        self.repo = repo = store.here or store.repo
        self.refs = refs_as_fetched(repo) if store.here else {}
        self.bases = bases_of(repo, self.refs)
        self.defaults = default_names(repo)
        self._prefixes = ref_prefixes(repo)
        self._deleted = gone_branches(repo)
        self._evidence: dict[str, list[Evidence]] | None = None
        self._listed_at: int | None = None
        self._unsent: dict[str, list[Unsent]] | None = None

    def of_threads(self, versions: Sequence[Version]) -> list[Outcome]:
        cases = {version: self._case_of(version) for version in versions if self._can_ship(version)}
        outcomes = dict(zip(cases, self._outcomes(list(cases.values())), strict=True))
        return [outcomes.get(version, NOT_SHIPPED) for version in versions]

    def of_thread(self, version: Version) -> Outcome:
        return self.of_threads([version])[0]

    def shipped_among(self, versions: Sequence[Version]) -> list[Version]:
        return [
            version for version, outcome in zip(versions, self.of_threads(versions), strict=True) if outcome.shipped
        ]

    def of_branch(self, branch: str, commit: str = "") -> Outcome:
        """For work that has no thread. `commit` is where the caller knows that work to have stood."""
        if not branch or not self.bases or branch in self.defaults:
            return NOT_SHIPPED
        evidence = [one for one in self.evidence_on(branch) if one.project in self.ownership.ids_in_store()]
        case = Case(branch, self.tips_of(branch), evidence)
        case.known_tip = case.saved_on = commit if is_commit_id(commit) else ""
        return self._outcomes([case])[0]

    def tips_of(self, branch: str) -> dict[str, str]:
        """The commit of each ref that a branch has here, the local one first."""
        return {ref: self.refs[ref] for prefix in self._prefixes if (ref := prefix + branch) in self.refs}

    def exists(self, branch: str, since: int = 0) -> bool:
        """Whether this clone, the remote or another machine may still have a branch that was there at time `since`."""
        if self.tips_of(branch).keys() - self._deleted or self.unsent_on(branch):
            return True
        if not since or not (remote := state_remote(self.repo)):
            return False
        # A branch that was never fetched is not gone.
        if self._listed_at is None:
            self._listed_at = branches_fetched_at(self.repo, remote, has_state_ref=self.store.is_in_project)
        return self._listed_at < since or not tracking_ref(self.repo, remote, HEADS + branch)

    def branches_carrying(self, version: Version) -> list[str]:
        """Other unmerged branches that hold a thread's work, as after a rename or a push under another name."""
        case = self._case_of(version)
        latest = max(case.evidence, key=lambda evidence: evidence.time, default=None)
        commit = latest.tip if latest and latest.time > case.saved_at else case.saved_on
        refs = branches_holding(self.repo, commit) if commit else []
        names = {ref.removeprefix(prefix) for ref in refs for prefix in self._prefixes if ref.startswith(prefix)}
        if names & self.defaults:
            return []
        return sorted(filter(self.exists, names))

    def unsent_on(self, branch: str) -> list[Unsent]:
        if self._unsent is None:
            self._unsent = unsent_elsewhere(self.store, self.ownership)
        return self._unsent.get(branch, [])

    def evidence_on(self, branch: str) -> list[Evidence]:
        if self._evidence is None:
            self._evidence = {}
            for evidence in known_evidence(self.store):
                self._evidence.setdefault(evidence.branch, []).append(evidence)
        return self._evidence.get(branch, [])

    def _can_ship(self, version: Version) -> bool:
        is_on_branch = version.is_open and version.branch and self.bases and version.branch not in self.defaults
        return bool(is_on_branch) and self.ownership.is_in_project(version)

    def _case_of(self, version: Version) -> Case:
        evidence = [one for one in self.evidence_on(version.branch) if version.created_at in one.threads]
        case = Case(version.branch, self.tips_of(version.branch), evidence)
        case.saved_at, case.saved_on = version.written_at, version.commit if is_commit_id(version.commit) else ""
        # Here, the branch was deleted with all that it had. Another machine may have gone on after the save.
        case.is_from_elsewhere = self.store.identity.is_elsewhere(version.machine, version.author)
        if not (case.tips or evidence or case.is_from_elsewhere):
            case.known_tip = case.saved_on
        return case

    def _outcomes(self, cases: list[Case]) -> list[Outcome]:
        try:
            verdicts = verdicts_of(self.store, self.repo, self.bases, cases) if cases else []
            return [self._outcome(case, verdict) for case, verdict in zip(cases, verdicts, strict=True)]
        except HyphaeError as error:
            self.store.report.notify(f"It is not known which threads have shipped. {error}")
            return [NOT_SHIPPED] * len(cases)

    def _outcome(self, case: Case, verdict: Verdict) -> Outcome:
        if verdict.landing:
            is_later = any(_is_later(unsent, case, verdict) for unsent in self.unsent_on(case.branch))
            return Outcome(verdict, shipped=not is_later and not is_dirty_here(self.repo, case.branch))
        since = case.saved_at if case.is_from_elsewhere else 0
        return NOT_SHIPPED if self.exists(case.branch, since) else Outcome(gone=True)


def _is_later(unsent: Unsent, case: Case, verdict: Verdict) -> bool:
    """Whether what another machine holds alone is more than what has landed."""
    theirs = [one for one in case.evidence if one.machine == unsent.machine]
    # Once a squashed branch is deleted, its commits count as unpushed on every machine that still has them.
    is_judged = theirs or (unsent.head and any(commit.startswith(unsent.head) for commit in verdict.commits))
    their_changes = {one.digest for one in theirs}
    # Another machine may have taken those files over, and committed them since.
    went_on = any(one.time > unsent.time and one.digest not in their_changes for one in case.evidence)
    are_files_in = went_on and unsent.file_count == len(unsent.files) and set(unsent.files) <= set(verdict.files)
    return bool((unsent.commits and not is_judged) or (unsent.file_count and not are_files_in))


# Work on a branch that no remote has: uncommitted files in this clone, and what other machines' fruits tell of.


class Unsent(NamedTuple):
    """What one machine's latest fruit says of one branch."""

    machine: str
    time: int
    branch: str
    remote: str
    root_commit: str
    is_first_repo: bool  # a fruit lists the repo of its store first
    head: str = ""  # the start of the commit's id, where the fruit gives it
    commits: int = 0
    file_count: int = 0
    files: tuple[str, ...] = ()
    is_unpublished: bool = False


def unsent_elsewhere(store: Store, ownership: Ownership) -> dict[str, list[Unsent]]:
    """By branch, for the project that the user works in. A fruit that cannot be read is named by `status`."""
    scans = [store.cache.scan("unsent", notes.folder, FRUIT_NOTE.__eq__, _rows)[0] for notes in all_notes(store)[1:]]
    if os.path.isdir(kept := store.private.plain_fruits):  # of machines that have not upgraded yet
        still_there = list_folder(store.unrefreshed_state.path(FRUITS))
        scans.append(store.cache.scan("unsent", kept, still_there.__contains__, _rows)[0])
    latest: dict[str, list[dict[str, Any]]] = {}
    for rows in (rows for scan in scans for rows in scan.values()):  # the newest parcel comes first
        latest.setdefault(rows[0]["machine"], rows[1:])
    found: dict[str, list[Unsent]] = {}
    for unsent in (Unsent(**row) for rows in latest.values() for row in rows):
        is_elsewhere = store.identity.is_elsewhere(unsent.machine, store.identity.author)
        is_stores_repo = unsent.is_first_repo and store.is_in_project
        if is_elsewhere and (is_stores_repo or ownership.project.is_repo(unsent.remote, unsent.root_commit)):
            found.setdefault(unsent.branch, []).append(unsent)
    return found


def is_dirty_here(repo: Repo, branch: str) -> bool:
    """Whether a work tree of this clone is on the branch, with uncommitted changes outside the store."""
    if not (root := work_trees_by_branch(repo).get(branch)):
        return False
    return not all(
        map(in_store, Status(repo if root == repo.root else repo.linked(root), timeout=STATUS_SECONDS).dirty)
    )


def _rows(data: bytes, _file: str) -> list[dict[str, Any]]:
    """Who wrote a fruit, and then a row for each branch with work on it."""
    from hyphae.records.fruit import read_fruit

    fruit = read_fruit(data)
    writer = {"machine": fruit["machine"], "time": parse_time(fruit["timestamp"])}
    rows: dict[tuple[str, ...], dict[str, Any]] = {}

    def row_of(entry: dict[str, Any], branch: str) -> dict[str, Any]:
        place = {"remote": entry["remote"], "root_commit": entry["root_commit"], "branch": branch}
        is_first = all(entry[key] == fruit["repos"][0][key] for key in ("remote", "root_commit"))
        return rows.setdefault(tuple(place.values()), writer | place | {"is_first_repo": is_first})

    for entry in fruit["repos"]:
        row = row_of(entry, entry["branch"])
        row.update(head=entry["last_commit"].partition(" ")[0], is_unpublished=entry["no_upstream"])
        if entry["dirty_count"]:
            row.update(file_count=entry["dirty_count"], files=tuple(entry["dirty_files"]))
        for described in (entry, *entry["earlier_branches"]):
            if described["pushed_as"]:  # so no remote has it under this name
                row_of(entry, described["branch"])["is_unpublished"] = True
        for unpushed in entry["unpushed_branches"]:
            row_of(entry, unpushed["branch"])["commits"] = unpushed["commits"]
        for head, _, branch in (tip.partition(" ") for tip in entry["unpushed_tips"]):
            row_of(entry, branch).setdefault("head", head)
    return [writer, *(row for row in rows.values() if any(map(row.get, ("commits", "file_count", "is_unpublished"))))]


# Ask git whether every machine's commits on a branch are in the base. All branches are judged together.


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


def _works_of(repo: Repo, case: Case, at_tip: dict[str, Work], merges: _Merges) -> list[Work]:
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
