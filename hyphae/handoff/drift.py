"""Drift: what has happened since a thread was saved. It is measured on the thread's own branch, wherever it is read."""

import glob
import os

from hyphae.errors import HyphaeError
from hyphae.git.history import drift as queries
from hyphae.git.history.branches import Base, work_trees_by_branch
from hyphae.git.history.commit_changes import MOST_COMMITS, MOST_PATHS, changes_in
from hyphae.git.history.drift import has_held
from hyphae.git.objects import object_id
from hyphae.git.remotes import state_remote, tracking_ref
from hyphae.git.repo import HEADS, Repo
from hyphae.parcel.received import parcels
from hyphae.phrases import in_plain_words
from hyphae.records import Record
from hyphae.records.capsule import Version, named_files
from hyphae.records.fields import TEXT_FIELDS
from hyphae.results import BaseDrift, Drift
from hyphae.store.branches import refs_as_fetched
from hyphae.store.commit import merging_command
from hyphae.store.layout import STORE, in_store
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import command, counted, one_line, some_of
from hyphae.threads.catalog import Catalog, Place, holding_branch
from hyphae.threads.evidence import code_changes
from hyphae.threads.shipping import Fate, Shipping
from hyphae.threads.verdicts import Verdict
from hyphae.work.offers import Offer, in_parcels, offers


def no_drift() -> Drift:
    return {
        "commits_since": 0,
        "commits": [],
        "changed_files": [],
        "missing_files": [],
        "branch_changed": False,
        "commit_missing": False,
        "uncommitted_there": [],
        "unpushed_there": 0,
        "base": {},
        "shipped": False,
        "branch_gone": False,
        "switch_to": "",
        "other_versions": [],
        "notes": [],
    }


def drift_of(catalog: Catalog, shipping: Shipping, version: Version, capsule: Record) -> Drift:
    store, drift = catalog.store, no_drift()
    outcome = shipping.of_thread(version)
    drift["shipped"], drift["branch_gone"] = outcome.shipped, outcome.gone
    if fate := _fate(shipping, version, outcome):
        drift["notes"].append(in_plain_words(fate) if store.caller.plain_words else fate)
    is_in_project = store.here is not None and catalog.ownership.is_in_project(version)
    if store.here and is_in_project:
        drift["branch_changed"] = version.branch not in ("", store.here.branch())
    is_over = not version.is_open or outcome.shipped or outcome.gone
    if not is_over:
        add_where_to_go(catalog, shipping, version, drift)
    add_other_versions(catalog, version, capsule, drift)
    if store.here and is_in_project:
        try:
            if not is_over:
                BranchDrift(store, shipping, version, capsule, drift).add(outcome)
            if outcome.landed:
                _add_changes_since_landing(shipping, outcome.landed, named_files(capsule), drift)
        except HyphaeError as error:
            drift["notes"].append(f"The branch could not be compared. {error}")
    elif version.project_name and not is_in_project:
        drift["notes"].append(f"It belongs to the project {version.project_name}; resume it there to see what changed.")
    return drift


def _add_changes_since_landing(shipping: Shipping, landed: Verdict, named: list[str], drift: Drift) -> None:
    """After a squash the branch stands still, while its files live on in the base."""
    repo, base = shipping.repo, next(base for base in shipping.bases if base.label == landed.base)
    span, paths = (landed.landing, base.commit), dict.fromkeys([*landed.files, *named])
    if not paths or landed.landing == base.commit:
        return
    changes, folders = changes_in(repo, [span], paths)[span], tuple(f"{path}/" for path in named)
    if not (files := [path for path in changes if (path in paths or path.startswith(folders)) and not in_store(path)]):
        return
    pathspecs = [f":(literal){path}" for path in files[:MOST_PATHS]]
    commits = queries.CommitSearch(repo, [landed.landing], base.commit, pathspecs).commits()
    authors = list(dict.fromkeys(one_line(commit.author, 100) for commit in commits))
    drift["base"] = shortened(
        {"branch": base.label, "commits": len(commits), "files": files, "authors": authors, "conflicts": []}
    )
    present, deleted = [path for path in files if changes[path][1]], [path for path in files if not changes[path][1]]
    drift["changed_files"] = list(dict.fromkeys([*drift["changed_files"], *present]))[:MOST_FILES]
    drift["missing_files"] = list(dict.fromkeys([*drift["missing_files"], *deleted]))[:MOST_FILES]
    drift["notes"].append(f"Since the merge, {some_of(authors) or 'someone'} changed on {base.label}: {some_of(files)}")


def _fate(shipping: Shipping, version: Version, outcome: Fate) -> str:
    """What to say first about work that is over."""
    if not version.is_open:
        return f"This thread is closed. To go on with it: {command('git hyphae sporulate --reopen', version.name)}"
    closing = command("git hyphae senescence", version.name)
    if outcome.shipped and (landed := outcome.landed):
        told = f"all changes of {version.branch} are in {landed.base}, since {landed.landing[:10]}"
        return f"Shipped: {told}. If nothing is left to do: {closing}"
    if not outcome.gone:
        return ""
    if carrying := shipping.branches_carrying(version):
        moving = command("git hyphae sporulate --here", version.name)
        found = f"Its branch {version.branch} was not found, but its commits are on {some_of(carrying)}."
        return f"{found} If the work goes on there, switch to it and run: {moving}"
    was_recorded = any(not evidence.is_fresh for evidence in shipping.evidence_on(version.branch))
    sought = f" Not all of its changes were found in {shipping.bases[0].label}." if was_recorded else ""
    return f"Its branch {version.branch} is gone, and the outcome is unknown.{sought} If the work is over: {closing}"


# The part of drift that is about the thread's branch: its commits and its files.


MOST_NAMED_COMMITS, MOST_FILES = 5, 20
OUTSIDE_STORE = (".", f":!{STORE}")


class BranchDrift:
    def __init__(self, store: Store, shipping: Shipping, version: Version, capsule: Record, drift: Drift) -> None:
        assert store.here
        self.store, self.repo, self.shipping, self.version, self.drift = store, store.here, shipping, version, drift
        self.files = named_files(capsule)
        self.is_checked_out = not drift["branch_changed"]
        self.is_from_elsewhere = store.identity.is_elsewhere(version.machine, version.author)
        self.bases = [] if not version.branch or version.branch in shipping.defaults else shipping.bases
        self.is_commit = len(version.commit) >= 7 and not version.commit.strip("0123456789abcdef")
        self.saved_on = self.repo.resolve(f"{version.commit}^{{commit}}") if self.is_commit else ""
        self.tip = self._latest_tip()
        self.elsewhere = Elsewhere(store, shipping, version)

    def add(self, outcome: Fate) -> None:
        if landed := outcome.landed:
            self._note(f"The commits of {self.version.branch} are in {landed.base}, but there is later work on it.")
        elif self.is_commit and not self.saved_on:
            self._add_missing_commit()
        if self.tip and self.saved_on:
            self._add_commits()
        if self.tip or self.is_checked_out:
            self._add_files()
        if self.tip and self.bases and not outcome.is_in_base:
            base = base_drift(self.store, self.repo, self.tip, self.bases[0], self.files)
            self.drift["notes"] += base_notes(base)
            self.drift["base"] = shortened(base)
        self.elsewhere.add_to(self.drift, self.tip, are_commits_in_base=outcome.is_in_base)

    def _latest_tip(self) -> str:
        """The branch as far as this clone knows it. Of two that have diverged, the one with the thread's commit."""
        tips = [self.repo.head] * self.is_checked_out + list(self.shipping.tips_of(self.version.branch).values())
        latest, *others = list(dict.fromkeys(filter(None, tips))) or [""]
        for other in others:
            has_it = [bool(self.saved_on) and self.repo.is_ancestor(self.saved_on, tip) for tip in (latest, other)]
            # After an amend or a rebase here, the remote's tip has the thread's commit and is the older one.
            if self.repo.is_ancestor(latest, other) or (has_it == [False, True] and self.is_from_elsewhere):
                latest = other
        return latest

    def _add_missing_commit(self) -> None:
        self.drift["commit_missing"] = True
        commit, origin = self.version.commit[:10], one_line(self.version.machine, 100) or "where it was made"
        if self.elsewhere.offers:
            return  # `arrive` brings it
        if self.elsewhere.has_commits or not self.tip:
            self._note(f"Its commit {commit} never reached this clone: push it from {origin}.")
        else:
            self._note(f"Its commit {commit} never reached this clone: not pushed or fetched yet, or rewritten.")

    def _add_commits(self) -> None:
        repo, drift, branch = self.repo, self.drift, self.version.branch or "this branch"
        if self.saved_on != self.tip:
            known = [self.saved_on, *(base.commit for base in self.bases)]
            search = queries.CommitSearch(repo, known, self.tip, OUTSIDE_STORE)
            is_on_branch, commits = repo.is_ancestor(self.saved_on, self.tip), search.commits()
            lines = [one_line(f"{commit.short_id} {commit.subject}", 200) for commit in commits[:MOST_NAMED_COMMITS]]
            drift["commits_since"], drift["commits"] = len(commits), lines
            if not is_on_branch:
                self._note(f"Its commit {self.saved_on[:10]} is not on {branch}: not pulled yet, or rewritten since.")
            if commits:
                self._note(f"{len(commits)} commit(s) since: {some_of(lines, total=len(commits))}")
        is_behind = self.is_checked_out and repo.head not in ("", self.tip)
        if is_behind and (missing := queries.CommitSearch(repo, [repo.head], self.tip, OUTSIDE_STORE).commits()):
            self._note(f"The remote's {branch} has {counted(len(missing), 'commit')} not pulled yet.")

    def _add_files(self) -> None:
        repo, drift = self.repo, self.drift
        span = (self.saved_on, self.tip)
        can_compare = self.files and all(span) and self.saved_on != self.tip
        committed = changes_in(repo, [span], self.files)[span] if can_compare else {}
        changed = {path: bool(after) for path, (_, after) in committed.items()}  # with whether it is still there
        is_up_to_date = self.is_checked_out and (self.tip == repo.head or not committed)
        if is_up_to_date and self.files:
            changed |= self._changed_in_work_tree()
        changed = {path: exists for path, exists in sorted(changed.items()) if not in_store(path)}
        present = [path for path, exists in changed.items() if exists]
        gone = [path for path, exists in changed.items() if not exists]
        if self.is_checked_out and self.tip == repo.head:
            gone += [path for path in self._expected_but_absent() if path not in changed]
        drift["changed_files"], drift["missing_files"] = present[:MOST_FILES], gone[:MOST_FILES]
        for paths, label in ((present, "Changed since"), (gone, "Missing here" if is_up_to_date else "Deleted since")):
            if paths:
                self._note(f"{label}: {some_of(paths)}")

    def _changed_in_work_tree(self) -> dict[str, bool]:
        """Less those that were already uncommitted when the thread was saved, and were not touched or came along."""
        changed = {}
        for path in queries.changed_in_work_tree(self.repo, self.repo.head, self.files) if self.saved_on else ():
            try:
                touched_at = os.lstat(os.path.join(self.repo.root, path)).st_ctime_ns // 1000
            except OSError:
                changed[path] = False
                continue
            is_touched = self.is_from_elsewhere or touched_at > self.version.written_at
            if is_touched and path not in self.elsewhere.files:
                changed[path] = True
        return changed

    def _expected_but_absent(self) -> list[str]:
        """A name may also be prose and no path at all, lie outside a sparse checkout, or wait on another machine."""
        paths = [file for file in self.files if " " not in file and ("." in file or "/" in file)]
        absent = [path for path in paths if not os.path.lexists(os.path.join(self.repo.root, path))]
        if not absent or self.repo.is_sparse:
            return []
        # People also name a file by the end of its path.
        endings = [f":(glob)**/{glob.escape(path)}{below}" for path in absent for below in ("", "/**")]
        known = [
            f"/{file}/" for file in (*self.repo.run("ls-files", "-z", "--", *endings).fields, *self.elsewhere.files)
        ]
        is_known = (path for path in absent if any(f"/{path}/" in file and file != f"/{path}/" for file in known))
        found = {*is_known, *self.elsewhere.files}
        return [path for path in absent if path not in found]

    def _note(self, note: str) -> None:
        self.drift["notes"].append(note)


# The part of drift that is about the base: how far it has moved, and what that means for this work.


def base_drift(store: Store, repo: Repo, tip: str, base: Base, named_files: list[str]) -> BaseDrift:
    """This work's files are those that the branch up to `tip` changes, and those that the thread names."""
    if not store.exists:  # a read leaves no trace there
        return _measure(repo, tip, base, named_files)
    question = (tip, base.label, base.commit, *named_files)
    return store.cache.remember("base-drift", question, lambda: _measure(repo, tip, base, named_files), keep=bool)


def base_notes(base: BaseDrift) -> list[str]:
    if not base.get("commits"):
        return []
    commits = counted(base["commits"], "commit") + (" or more" if base["commits"] == MOST_COMMITS else "")
    moved = f"{base['branch']} has {commits} that this branch lacks"
    if not base["files"]:
        return [f"{moved}; none touches this work's files."]
    touched = f"{moved}. Of this work's files, {some_of(base['authors'])} changed: {some_of(base['files'])}"
    if not base["conflicts"]:
        return [touched, "Those changes merge with this branch's without a conflict."]
    return [touched, f"A rebase or merge would conflict in: {some_of(base['conflicts'])}"]


def shortened(base: BaseDrift) -> BaseDrift:
    """For a reply, whose notes give the full counts."""
    if not base:
        return base
    files, authors, conflicts = (names[:MOST_FILES] for names in (base["files"], base["authors"], base["conflicts"]))
    return {**base, "files": files, "authors": authors, "conflicts": conflicts}


def _measure(repo: Repo, tip: str, base: Base, named_files: list[str]) -> BaseDrift:
    if not (fork := repo.merge_base(tip, base.commit)):  # as in a shallow clone
        return {}
    found: BaseDrift = {"branch": base.label, "commits": 0, "files": [], "authors": [], "conflicts": []}
    if fork == base.commit:
        return found
    ours, theirs = (fork, tip), (fork, base.commit)
    # Walking the base's commits takes longest, so git does that while the files are compared.
    all_commits = queries.CommitSearch(repo, [tip], base.commit, (".", f":!{STORE}"))
    our_files = code_changes(repo, [ours])[ours]
    if paths := dict.fromkeys([*our_files, *named_files]):
        pathspecs = [f":(literal){path}" for path in list(paths)[:MOST_PATHS]]
        touching = queries.CommitSearch(repo, [tip], base.commit, pathspecs)
        their_files = changes_in(repo, [theirs], paths)[theirs]
        folders = tuple(f"{path}/" for path in named_files)
        touched = [path for path in their_files if (path in paths or path.startswith(folders)) and not in_store(path)]
        conflicts = queries.conflicting_files(repo, ours, theirs, our_files, their_files)
        authors = dict.fromkeys(one_line(commit.author, 100) for commit in touching.commits())
        found["files"], found["conflicts"] = list(dict.fromkeys(conflicts + touched)), conflicts
        found["authors"] = list(authors) if touched else []
    found["commits"] = len(all_commits.commits())
    return found


# The part of drift that is about other machines: the work on a thread's branch that no branch of the remote has.


class Elsewhere:
    """`offers` are parcels that wait to be taken over, and `stranded` is what no parcel holds."""

    def __init__(self, store: Store, shipping: Shipping, version: Version) -> None:
        self.repo, self.branch = shipping.repo, version.branch
        unsent = shipping.unsent_on(self.branch)
        self.files = {path for work in unsent for path in work.files}
        self.offers: list[Offer] = []
        self.stranded = unsent
        if parcels(store):
            self.offers = [offer for offer in offers(store) if offer.in_this_project and offer.branch == self.branch]
            packed = in_parcels(store)
            self.stranded = [work for work in unsent if (work.machine, self.branch) not in packed]
        self.has_commits = any(work.commits or work.is_unpublished for work in self.stranded)

    def add_to(self, drift: Drift, tip: str, *, are_commits_in_base: bool) -> None:
        """`tip` is the branch as far as this clone has it."""
        for offer in self.offers[:1]:
            arrive = command("git hyphae arrive", *filter(None, [self.branch]))
            drift["notes"].append(f"Unfinished code from {one_line(offer.machine, 100)} waits. To bring it: {arrive}")
        for work in self.stranded:
            machine, branch = one_line(work.machine, 100), self.branch or "a detached HEAD"
            is_here = work.head.isalnum() and tip and self.repo.is_ancestor(work.head, tip)
            if work.commits and not (is_here or are_commits_in_base):
                drift["unpushed_there"] += work.commits
                exist = "exists" if work.commits == 1 else "exist"
                drift["notes"].append(f"{counted(work.commits, 'commit')} on {branch} {exist} only on {machine}.")
            elif work.is_unpublished and not tip:
                drift["notes"].append(f"The branch {branch} exists only on {machine}.")
            if work.files:
                drift["uncommitted_there"] = [*drift["uncommitted_there"], *work.files][:MOST_FILES]
                drift["notes"].append(f"Left uncommitted on {machine}: {some_of(work.files, total=work.file_count)}")


# The part of drift that is about the thread's own file: where the version shown is, and what other copies add.


MOST_COMPARED = 20
# A commit that holds a version is younger than it, give or take the machines' clocks.
CLOCK_SLACK_SECONDS = 2 * 86400


def add_where_to_go(catalog: Catalog, shipping: Shipping, shown: Version, drift: Drift) -> None:
    """Say what to type to stand where the thread does."""
    store, repo, notes = catalog.store, catalog.store.here, drift["notes"]
    holder = holding_branch(store, shown)
    if holder and (store.is_home or holder == store.repo.branch()):
        pull = merging_command(store) if store.is_home else "git pull"
        notes.append(f"This version is fetched but not merged. Before you save, run: {pull}")
    if not (repo and drift["branch_changed"]):
        return
    branch = shown.branch
    if folder := work_trees_by_branch(repo).get(branch):
        notes.append(f"Its branch {branch} is checked out in {home_as_tilde(folder)}.")
    elif store.setup.rides_branches and shown.folder != catalog.here and shipping.tips_of(branch):
        drift["switch_to"] = branch
        notes.append(f"It was saved on branch {branch}. To work on it: {_switch_command(repo, branch, shipping)}")
    else:
        notes.append(f"It was saved on branch {branch}; {repo.branch() or 'no branch'} is checked out here.")


def _switch_command(repo: Repo, branch: str, shipping: Shipping) -> str:
    """Hyphae's own fetch moves no remote-tracking ref, so git may not know the branch yet."""
    tips, switch = shipping.tips_of(branch), command("git switch", branch)
    if local := tips.get(HEADS + branch):
        is_behind = any(tip != local and repo.is_ancestor(local, tip) for tip in tips.values())
        return command("git hyphae arrive", branch) if is_behind else switch
    if not (tracking := tracking_ref(repo, state_remote(repo), HEADS + branch)):  # a single-branch clone
        return command("git hyphae arrive", branch)
    if branch.startswith("-"):  # git makes no local branch of such a name
        switch = command("git switch --detach", tracking)
    return switch if tips.items() <= repo.refs().items() else f"git fetch && {switch}"


def add_other_versions(catalog: Catalog, shown: Version, capsule: Record, drift: Drift) -> None:
    """Name the places whose copy of the thread has lines that the version shown never had."""
    store = catalog.store
    words, compared = _lines(capsule), {shown.stamp}
    for other in catalog.named(shown.name)[:MOST_COMPARED]:
        # A copy repeats what a work tree or a branch has, or else is part of the version shown.
        is_stale = other.closed_at or catalog.place_of(other) is Place.COPY or not catalog.is_in_present_run(other)
        if other.stamp in compared or is_stale or shown.is_based_on(other):
            continue
        compared.add(other.stamp)
        if _lines(catalog.read(other)) - words and not _was_committed_before(catalog, other, shown):
            place = holding_branch(store, other) or (store.repo.branch() if other.folder == catalog.here else "")
            drift["other_versions"].append(place or store.display(other.folder))
    if places := drift["other_versions"]:
        is_fetched = store.repo.branch() in places and shown.folder == catalog.here
        advice = f" To merge what was fetched: {merging_command(store)}" if is_fetched else ""
        verb = "has" if len(places) == 1 else "have"
        drift["notes"].append(f"{', '.join(places)} {verb} notes on this thread that this version lacks.{advice}")


def _was_committed_before(catalog: Catalog, older: Version, newer: Version) -> bool:
    """Whether git's history shows that `newer` was written from `older`."""
    repo = catalog.store.repo
    tip = refs_as_fetched(repo).get(newer.refs[0], repo.head) if newer.refs else repo.head
    since = max(older.written_at // 1_000_000 - CLOCK_SLACK_SECONDS, 0)
    blob = older.blob or object_id(repo, catalog.content(older))
    return bool(tip) and has_held(repo, [tip], blob, STORE, since)


def _lines(capsule: Record) -> set[str]:
    return {line.strip() for field in TEXT_FIELDS for line in capsule.get(field, "").split("\n")} - {""}
