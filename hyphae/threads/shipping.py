"""Which threads' work has shipped.

Shipped means that the branch had a commit of its own, all its changes outside the store are in the default branch, and
no machine has later work on it. `verdicts.py` asks git about the commits. This file gathers what is known of each
branch, and looks for uncommitted and unpushed work.
"""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git.history.branches import (
    bases_of,
    default_names,
    ref_prefixes,
    work_trees_by_branch,
)
from hyphae.git.history.commit_changes import branches_holding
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
from hyphae.store.visibility import private_places, unpushed_places
from hyphae.system.files import list_folder
from hyphae.text.times import parse_time
from hyphae.threads.evidence import Evidence, known_evidence
from hyphae.threads.ownership import Ownership
from hyphae.threads.verdicts import Case, Verdict, verdicts_of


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


class Fate(NamedTuple):
    """What has become of a branch."""

    landed: Verdict | None = None  # its commits are in the base, though there may be later work
    shipped: bool = False
    gone: bool = False  # deleted everywhere, and not known to have shipped

    @property
    def is_in_base(self) -> bool:
        return self.landed is not None


NOT_SHIPPED = Fate()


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

    def of_threads(self, versions: Sequence[Version]) -> list[Fate]:
        cases = {version: self._case_of(version) for version in versions if self._can_ship(version)}
        outcomes = dict(zip(cases, self._outcomes(list(cases.values())), strict=True))
        unseen = [one for one, case in cases.items() if outcomes[one].gone and case.is_from_elsewhere and not case.tips]
        # The branch of a machine that has recorded commits on it would be in that machine's fruit.
        unseen = [version for version in unseen if all(one.is_fresh for one in cases[version].evidence)]
        outcomes |= dict.fromkeys(self._maybe_never_pushed(unseen) if unseen else (), NOT_SHIPPED)
        return [outcomes.get(version, NOT_SHIPPED) for version in versions]

    def _maybe_never_pushed(self, versions: list[Version]) -> list[Version]:
        """That the remote lacks the branch of these does not show it to be gone: it may live on the other machine."""
        store = self.store
        if store.setup.holds_other_projects:
            return versions
        # A colleague's thread is in the store whatever its branch, if version 0.2.0 sent it.
        theirs = [version for version in versions if store.identity.is_other_author(version.author)]
        places = {*private_places(store, versions), *unpushed_places(store, theirs, ())}
        return [version for version in versions if version in places]

    def of_thread(self, version: Version) -> Fate:
        return self.of_threads([version])[0]

    def shipped_among(self, versions: Sequence[Version]) -> list[Version]:
        return [
            version for version, outcome in zip(versions, self.of_threads(versions), strict=True) if outcome.shipped
        ]

    def of_branch(self, branch: str, commit: str = "") -> Fate:
        """For work that has no thread. `commit` is where the caller knows that work to have stood."""
        if not branch or not self.bases or branch in self.defaults:
            return NOT_SHIPPED
        return self._outcomes([self._case_of_branch(branch, commit)])[0]

    def merged_among(self, branches: list[str]) -> list[str]:
        cases = [self._case_of_branch(branch) for branch in branches if self.bases and branch not in self.defaults]
        return [case.branch for case, outcome in zip(cases, self._outcomes(cases), strict=True) if outcome.is_in_base]

    def _case_of_branch(self, branch: str, commit: str = "") -> Case:
        evidence = [one for one in self.evidence_on(branch) if one.project in self.ownership.ids_in_store()]
        case = Case(branch, self.tips_of(branch), evidence)
        case.known_tip = case.saved_on = commit if is_commit_id(commit) else ""
        return case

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

    def _outcomes(self, cases: list[Case]) -> list[Fate]:
        try:
            verdicts = verdicts_of(self.store, self.repo, self.bases, cases) if cases else []
            return [self._outcome(case, verdict) for case, verdict in zip(cases, verdicts, strict=True)]
        except HyphaeError as error:
            self.store.report.notify(f"It is not known which threads have shipped. {error}")
            return [NOT_SHIPPED] * len(cases)

    def _outcome(self, case: Case, verdict: Verdict) -> Fate:
        if verdict.landing:
            is_later = any(_is_later(unsent, case, verdict) for unsent in self.unsent_on(case.branch))
            return Fate(verdict, shipped=not is_later and not is_dirty_here(self.repo, case.branch))
        since = case.saved_at if case.is_from_elsewhere else 0
        return NOT_SHIPPED if self.exists(case.branch, since) else Fate(gone=True)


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
