"""sync: fruit, commit, pull and push for the store and every listed repo."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.repo import Repo
from hyphae.machine.capture import capture, warnings_for
from hyphae.machine.fruit_saving import save_fruit
from hyphae.machine.own_records import on_no_remote, own_records
from hyphae.machine.repos import listed_repos, open_listed
from hyphae.records import Record
from hyphae.results.sync import RepoOutcome, Synced
from hyphae.store.events import record_event
from hyphae.store.store import Store, store_of
from hyphae.system.child_process import in_parallel
from hyphae.system.files import home_as_tilde
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.travel import advice
from hyphae.travel.fetch import fetch_state
from hyphae.travel.send import Occasion, describe, send
from hyphae.travel.sync.obstacles import StatusFailedError
from hyphae.travel.sync.one_repo import RepoSync
from hyphae.travel.sync.outcomes import FINE, UNREACHED, RepoStatus, finished, stopped
from hyphae.travel.sync.transfer import ASKING
from hyphae.travel.waiting.announce import announce

MOST_LISTED = 200


def sync(
    store: Store, *, commit_all: bool = False, dry_run: bool = False, progress: Callable[[str, str], None] | None = None
) -> Synced:
    """Sync the store's repo and every listed one. `progress` is told a repo's path and what is being done there."""
    jobs: dict[str, RepoSync] = {}
    if not dry_run:
        follow_renamed_branches(store)
    interrupted = threading.Event()

    def sync_one(path: str) -> RepoOutcome:
        def report(step: str) -> None:
            if interrupted.is_set():
                raise HyphaeError("The sync was interrupted.")
            if progress:
                progress(home_as_tilde(path), step)

        try:
            jobs[path] = _job(store, open_listed(store, path), commit_all, report)
            return _run(jobs[path], dry_run, store.cwd)
        finally:
            report("done")

    paths = list(listed_repos(store))
    answers = in_parallel(sync_one, paths, on_interrupt=interrupted.set)
    results = [
        stopped(home_as_tilde(path), answer, store.cwd) if isinstance(answer, HyphaeError) else answer
        for path, answer in zip(paths, answers, strict=True)
    ]
    result: Synced = {"status": "synced", "dry_run": dry_run, "results": results, "warnings": [], "announcement": ""}
    if dry_run:
        results[0].setdefault("steps", []).append("send what your other machines lack")
    else:
        if progress:
            progress(home_as_tilde(store.repo.root), ASKING)
        # The fruit comes last, so that it tells how things stand after the sync.
        for path, entry in list(zip(paths, results, strict=True))[1:]:
            if (job := jobs.get(path)) and _has_state_waiting(store, job.store):
                _send(job.store, entry)
        result["warnings"] = _exchange_state(store, results[0])
        result["announcement"] = announce(store)
    for job in jobs.values():
        for notice in job.store.report.notices:
            store.report.notify(notice)
    if any(entry["status"] not in FINE for entry in results):
        result["status"] = "partial"
    return result


def _job(store: Store, repo: Repo, commit_all: bool, report: Callable[[str], None]) -> RepoSync:
    own = store if repo is store.repo else Store(repo, repo)
    own.caller.terminal = store.caller.terminal
    return RepoSync(
        own,
        commits_store=own is store or _keeps_own_store(repo),
        commit_all=commit_all or repo.config.flag("hyphae.commitall"),
        progress=report,
    )


def _keeps_own_store(repo: Repo) -> bool:
    """False for a project whose store is in a home repo: it never gets a commit or a ref from hyphae."""
    try:
        return not store_of(repo).is_home
    except HyphaeError:
        return False


def _run(job: RepoSync, dry_run: bool, cwd: str) -> RepoOutcome:
    path, failure = home_as_tilde(job.repo.root), None
    try:
        if dry_run:
            job.plan()
        else:
            job.run()
    except HyphaeError as error:
        failure = error
    success = RepoStatus.PLANNED if dry_run else RepoStatus.SYNCED
    entry = stopped(path, failure, cwd) if failure else finished(path, success)
    entry.update({"steps": job.steps, "uncommitted": []})
    if isinstance(failure, StatusFailedError):
        return entry
    try:
        planned = set(job.planned_files)
        entry["uncommitted"] = [file for file in job.left_uncommitted() if file not in planned][:MOST_LISTED]
    except HyphaeError as error:
        job.store.report.notify(f"{os.path.basename(job.repo.root)}: what is uncommitted is not known. {error}")
    return entry


def _has_state_waiting(store: Store, other: Store) -> bool:
    """Whether a listed repo has a store of its own with unsent state. Its hooks did not run in this sync."""
    apart = other.repo.common_dir != store.repo.common_dir
    return apart and other.exists and _keeps_own_store(other.repo) and bool(on_no_remote(other, own_records(other)))


def _exchange_state(store: Store, entry: RepoOutcome) -> list[str]:
    """Fetch and send all that is hyphae's, and return what exists only on this machine."""
    store.repo.moved()
    if remotes.state_remote(store.repo) and entry["status"] not in UNREACHED:
        fetch_state(store)  # a fetch that fails needs no word: so does the push below, and says why
    snapshot, _ = capture(store, with_patches=True)
    record_event(store, "sync")
    _send(store, entry, snapshot)
    return warnings_for(snapshot, store)


def _send(store: Store, entry: RepoOutcome, snapshot: Record | None = None) -> None:
    """Adds to `entry` how that went."""
    if entry["status"] in UNREACHED:
        save_fruit(store, snapshot or capture(store)[0])
        return
    sent = send(store, Occasion(), snapshot)
    entry.setdefault("steps", []).extend(f"sent {phrase}" for phrase in describe(sent))
    troubles = [advice.sentence(item) for item in sent.stays]
    if not sent.reached_remote and entry["status"] == RepoStatus.SYNCED:
        entry.update({"status": RepoStatus.STATE_NOT_SENT.value, "message": troubles.pop(0)})
    for trouble in troubles:
        store.report.notify(trouble)
