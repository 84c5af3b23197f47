"""Fetch what other machines have sent, without holding the user up or moving a remote-tracking ref."""

import time
from collections.abc import Collection

from hyphae.git import remotes, transfer
from hyphae.git.history.branches import ask_default_branch, default_branch
from hyphae.git.repo import HEADS, Repo
from hyphae.git.transfer import DONE, FAILED, Outcome, Tips
from hyphae.machine.fruits import settled_fruits
from hyphae.machine.upgrade import take_in
from hyphae.parcel.intake import NotesFetch
from hyphae.parcel.remote import slot_of
from hyphae.store.branches import newer_tips, note_fetch, settle_unanswered
from hyphae.store.store import Store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import home_as_tilde, write_file
from hyphae.travel.destination import has_moved
from hyphae.travel.freshness import QUICK_SECONDS, Freshness, file_age

PAUSE_SECONDS = 60


def fetch_news(store: Store, *, force: bool = False, seconds: float = QUICK_SECONDS) -> Freshness:
    """A quick fetch with no prompt. Unless `force`, it is tried at most once a minute. A failure draws a notice."""
    since_try = file_age(store.private.fetch_tried)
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


def fetch_what_waits(store: Store, seconds: float) -> bool:
    """The store and the drafts, and beside a home store the project's branches. Says whether the store came."""
    if store.is_in_project or not store.here:
        fetched = bool(fetch_news(store, force=True, seconds=seconds))
    else:
        fetches = [
            lambda: bool(fetch_news(store, force=True, seconds=seconds)),
            lambda: fetch_project(store, seconds).ok,
        ]
        fetched = in_parallel(lambda fetch: fetch(), fetches)[0] is True
    return fetched


def fetch_state(store: Store, seconds: float = transfer.NETWORK_SECONDS, *, branches: bool = True) -> Outcome:
    """Fetch the state ref, the notes, and the branches of a plain fetch. Only a long wait may prompt."""
    take_in(store)
    repo, state, notes = store.repo, store.state, NotesFetch(store)
    terminal, deadline = store.caller.terminal and seconds > QUICK_SECONDS, time.monotonic() + seconds
    ours, source = [f"{state.ref}*", *notes.patterns], remotes.state_source(repo)
    is_one_fetch = branches and source == remotes.state_remote(repo)
    if is_one_fetch:
        found = _fetch_branches(repo, seconds, terminal, ours, notes.known)
    else:
        found = transfer.fetch_tips(repo, source, *ours, known=notes.known, terminal=terminal, timeout=seconds)
    if not found.outcome.ok:
        return found.outcome
    notes.take(found.tips)
    if state.ref in found.tips or not has_moved(store):  # that a new place lacks the ref is no deletion
        store.take_in_state(found.tips.get(state.ref, ""))
    settled_fruits(store)
    take_in(store, was_fetched=True)
    if branches and not is_one_fetch:
        found = _fetch_branches(repo, max(1, round(deadline - time.monotonic())), terminal)
    if found.outcome.ok:
        write_file(store.private.fetch_done, "", durable=False)
        settle_unanswered(repo)
    return found.outcome


def pull_home(store: Store) -> None:
    from hyphae.travel.replant import follow_upstream

    if not remotes.state_remote(store.repo):
        return
    if (fetched := fetch_state(store)).ok:
        follow_upstream(store)
    else:
        place = home_as_tilde(store.repo.root)
        store.report.notify(f"Could not fetch {place} ({fetched.reason}). To try again: git hyphae status")


def fetch_project(store: Store, seconds: float = QUICK_SECONDS) -> Outcome:
    """Fetch the branches of the project, where the store is in a home repo."""
    if not (store.here and remotes.state_remote(store.here)):
        return Outcome(FAILED, "the project has no remote")
    return _fetch_branches(store.here, seconds, False).outcome


def _fetch_branches(
    repo: Repo, seconds: float, terminal: bool, along: Collection[str] = (), known: Collection[str] = ()
) -> Tips:
    """The refs that match `along` are fetched too, and `known` are commits of theirs that are here already."""
    remote, before, deadline = remotes.state_remote(repo), repo.refs(), time.monotonic() + seconds
    # The `*` makes it no error when the one branch of a single-branch clone has been deleted.
    patterns = [pattern if "*" in pattern else f"{pattern}*" for pattern in remotes.fetched_patterns(repo, remote)]
    if not (patterns or along):
        return Tips(Outcome(DONE), {})
    excluded = [spec for spec in repo.config.all(f"remote.{remote}.fetch") if spec.startswith("^")]
    found = transfer.fetch_tips(
        repo, remote, *patterns, *along, known={*newer_tips(repo).values(), *known},
        refspecs=excluded, terminal=terminal, timeout=seconds,
    )  # fmt: skip
    if found.outcome.ok:
        branches = {ref: tip for ref, tip in found.tips.items() if not slot_of(ref)}
        note_fetch(repo, remote, branches, before)
        is_deleted = "refs/heads/*" in patterns and HEADS + default_branch(repo, remote) not in found.tips
        ask_default_branch(repo, remote, max(0.5, deadline - time.monotonic()), unless_recent=not is_deleted)
    return found
