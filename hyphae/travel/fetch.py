"""Fetch what other machines have sent, without holding the user up or moving a remote-tracking ref."""

from __future__ import annotations

import os
import time

from hyphae.git import remotes, transfer
from hyphae.git.history.branches import ask_default_branch, default_branch
from hyphae.git.outcome import FAILED, Outcome
from hyphae.git.repo import HEADS, Repo
from hyphae.parcel.received import NotesFetch
from hyphae.parcel.remote import slot_of
from hyphae.store import fetched_branches
from hyphae.store.store import Store
from hyphae.system.files import write_file
from hyphae.text.times import age, now
from hyphae.travel.push.unanswered import settle_unanswered
from hyphae.travel.sending.state_place import has_moved

QUICK_SECONDS = 5
PAUSE_SECONDS = 60


class Freshness:
    """How recent this clone's news of other machines is. It is true when they were fetched just now.

    `age` is in seconds, or None when unknown. `outcome` is None when no fetch was tried. `caveat` is a sentence for a
    reply that rests on an earlier fetch, and empty otherwise.
    """

    def __init__(self, store: Store, outcome: Outcome | None = None) -> None:
        self.outcome = outcome
        self.fetched = bool(outcome and outcome.ok)
        self.age = 0.0 if self.fetched else seconds_since_fetch(store)
        self.caveat = ""
        if not self.fetched and remotes.state_remote(store.repo):
            when = "at an unknown time" if self.age is None else _ago(self.age)
            self.caveat = f"Not fetched this time: news from other machines was last fetched {when}."

    def __bool__(self) -> bool:
        return self.fetched


def freshness(store: Store) -> Freshness:
    """For a command that was told not to fetch."""
    return Freshness(store)


def fetch_news(store: Store, *, force: bool = False, seconds: float = QUICK_SECONDS) -> Freshness:
    """A quick fetch with no prompt. Unless `force`, it is tried at most once a minute. A failure draws a notice."""
    since_try = _age(store.private.fetch_tried)
    is_too_soon = not force and since_try is not None and 0 <= since_try < PAUSE_SECONDS
    if is_too_soon or not remotes.state_remote(store.repo):
        return Freshness(store)
    try:
        write_file(store.private.fetch_tried, "", durable=False)
    except OSError as error:
        return Freshness(store, Outcome(FAILED, error.strerror or "the git directory cannot be written"))
    outcome = fetch_state(store, seconds)
    if not outcome.ok:
        store.report.notify(f"Could not fetch ({outcome.reason}). This is what the clone already had.")
    return Freshness(store, outcome)


def fetch_state(store: Store, seconds: float = transfer.NETWORK_SECONDS, *, branches: bool = True) -> Outcome:
    """Fetch the state ref, the notes, and the branches of a plain fetch. Only a long wait may prompt."""
    repo, remote = store.repo, remotes.state_remote(store.repo)
    terminal, deadline = store.caller.terminal and seconds > QUICK_SECONDS, time.monotonic() + seconds
    refspec, source = store.unrefreshed_state.refspec, remotes.state_source(repo)
    # Pruning is how a deleted state ref is noticed. That a new place lacks the ref is no deletion.
    options = [] if has_moved(store) else ["--prune"]
    notes = NotesFetch(store)
    if branches and source == remote:
        outcome = _fetch_branches(repo, seconds, terminal, [refspec], options, notes)
    else:
        found = transfer.fetch_tips(
            repo, source, *notes.patterns, known=notes.known, refspecs=[refspec], options=options, terminal=terminal,
            timeout=seconds,
        )  # fmt: skip
        if (outcome := found.outcome).ok:
            notes.take(found.tips)
        if branches and outcome.ok:
            outcome = _fetch_branches(repo, max(1, round(deadline - time.monotonic())), terminal, [], [])
    if outcome.ok:
        write_file(store.private.fetch_done, "", durable=False)
        settle_unanswered(store)
    return outcome


def fetch_project(store: Store, seconds: float = QUICK_SECONDS) -> Outcome:
    """Fetch the branches of the project, where the store is in a home repo."""
    if not (store.here and remotes.state_remote(store.here)):
        return Outcome(FAILED, "the project has no remote")
    return _fetch_branches(store.here, seconds, False, [], [])


def seconds_since_fetch(store: Store) -> float | None:
    """None when it is not known. A fresh clone has no FETCH_HEAD, but `init` fetches."""
    paths = (store.private.fetch_done, f"{store.repo.git_dir}/FETCH_HEAD", f"{store.repo.common_dir}/FETCH_HEAD")
    return min((seconds for path in paths if (seconds := _age(path)) is not None), default=None)


def _fetch_branches(
    repo: Repo, seconds: float, terminal: bool, refspecs: list[str], options: list[str], notes: NotesFetch | None = None
) -> Outcome:
    remote, before, deadline = remotes.state_remote(repo), repo.refs(), time.monotonic() + seconds
    # The `*` makes it no error when the one branch of a single-branch clone has been deleted.
    patterns = [pattern if "*" in pattern else f"{pattern}*" for pattern in remotes.fetched_patterns(repo, remote)]
    if not (patterns or refspecs):
        return Outcome(transfer.DONE)
    excluded = [spec for spec in repo.config.all(f"remote.{remote}.fetch") if spec.startswith("^")]
    found = transfer.fetch_tips(
        repo, remote, *patterns, *(notes.patterns if notes else ()),
        known={*fetched_branches.newer_tips(repo).values(), *(notes.known if notes else ())},
        refspecs=refspecs + excluded, options=options, terminal=terminal, timeout=seconds,
    )  # fmt: skip
    if found.outcome.ok:
        if notes:
            notes.take(found.tips)
        branches = {ref: tip for ref, tip in found.tips.items() if not slot_of(ref)}
        fetched_branches.note_fetch(repo, remote, branches, before)
        is_deleted = "refs/heads/*" in patterns and HEADS + default_branch(repo, remote) not in found.tips
        ask_default_branch(repo, remote, max(0.5, deadline - time.monotonic()), unless_recent=not is_deleted)
    return found.outcome


def _age(path: str) -> float | None:
    """Seconds since a file was written. A failed `git fetch` leaves FETCH_HEAD empty, which does not count."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return time.time() - status.st_mtime if status.st_size or not path.endswith("FETCH_HEAD") else None


def _ago(seconds: float) -> str:
    return f"{max(0, int(seconds))} s ago" if seconds < 60 else age(now() - int(seconds * 1e6), now())
