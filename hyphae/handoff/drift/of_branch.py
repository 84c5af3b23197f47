"""The part of drift that is about the thread's branch: its commits and its files."""

from __future__ import annotations

import os
import re

from hyphae.git.history import drift as queries
from hyphae.git.history.commit_changes import changes_in
from hyphae.handoff.drift.of_base import base_drift, base_notes, shortened
from hyphae.handoff.drift.on_other_machines import Elsewhere
from hyphae.records import Record
from hyphae.records.thread_version import Version
from hyphae.results.threads import Drift
from hyphae.store.layout import STORE, in_store
from hyphae.store.store import Store
from hyphae.text.lines import counted, one_line, some_of
from hyphae.threads.shipped.shipping import Outcome, Shipping

MOST_COMMITS, MOST_FILES, MOST_NAMED_FILES = 5, 20, 200
OUTSIDE_STORE = (".", f":!{STORE}")
# Where a path ends and a line number or a remark on it begins.
REMARK = re.compile(r":| \(| [-–—#] ")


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

    def add(self, outcome: Outcome) -> None:
        if outcome.is_in_base:
            self._note(f"The commits of {self.version.branch} are in {outcome.base}, but there is later work on it.")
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
            lines = [one_line(f"{commit.short_id} {commit.subject}", 200) for commit in commits[:MOST_COMMITS]]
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
        return [] if self.repo.is_sparse else [path for path in absent if path not in self.elsewhere.files]

    def _note(self, note: str) -> None:
        self.drift["notes"].append(note)


def named_files(capsule: Record) -> list[str]:
    """Those of `relevant_files` that are plain paths inside the repo: a capsule cannot make hyphae look elsewhere."""
    items = (
        item.strip().removeprefix("- ").removeprefix("* ") for item in re.split("[,\n]", capsule["relevant_files"])
    )
    paths = (REMARK.split(item, maxsplit=1)[0].strip("`'\" ") for item in items if item.isprintable())
    plain = (os.path.normpath(path) for path in paths if 0 < len(path) < 500 and "*" not in path and "?" not in path)
    inside = (path for path in plain if not f"{path}/".startswith(("/", "~", "../")))
    return list(dict.fromkeys(inside))[:MOST_NAMED_FILES]
