"""sync: fruit, commit, pull and push for the store and every listed repo."""

from __future__ import annotations

import os
import threading

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.repo import Repo
from hyphae.machine.capture import capture, save_fruit, warnings_for, was_sent
from hyphae.machine.repos import listed_repos, open_listed
from hyphae.machine.stranded import warn_of_orphaned_nodes, warn_of_stranded
from hyphae.store.events import record_event
from hyphae.store.store import Store, store_of
from hyphae.system.parallel import in_parallel
from hyphae.system.paths import home_as_tilde
from hyphae.travel.after_push import no_remote
from hyphae.travel.announce import announce
from hyphae.travel.fetch import fetch_store
from hyphae.travel.state_ref import Delivery, unsent_state
from hyphae.travel.sync.one_repo import RepoSync
from hyphae.travel.sync.pull import outcome
from hyphae.travel.sync.transfer import ASKING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hyphae.records import Record
    from hyphae.results.sync import RepoOutcome, Synced

FINE = ("synced", "planned")
MOST_LISTED = 200


def sync(
    store: Store, *, commit_all: bool = False, dry_run: bool = False, progress: Callable[[str, str], None] | None = None
) -> Synced:
    """`progress` is told a repo's path and what is being done there."""
    jobs: dict[str, RepoSync] = {}
    warn_of_orphaned_nodes(store)
    interrupted = threading.Event()

    def sync_one(path: str) -> RepoOutcome:
        def report(step: str) -> None:
            if interrupted.is_set():
                raise HyphaeError("The sync was interrupted.")
            if progress:
                progress(home_as_tilde(path), step)

        try:
            jobs[path] = _job(store, open_listed(store, path), commit_all, report)
            return _run(jobs[path], dry_run)
        finally:
            report("done")

    paths = list(listed_repos(store))
    answers = in_parallel(sync_one, paths, on_interrupt=interrupted.set)
    results = [
        outcome(home_as_tilde(path), answer) if isinstance(answer, HyphaeError) else answer
        for path, answer in zip(paths, answers, strict=True)
    ]
    result: Synced = {"status": "synced", "dry_run": dry_run, "results": results, "warnings": [], "announcement": ""}
    if dry_run:
        results[0].setdefault("steps", []).append("send this machine's fruit")
    else:
        if progress:
            progress(home_as_tilde(store.repo.root), ASKING)
        # The fruit comes last, so that it tells how things stand after the sync.
        for path, entry in list(zip(paths, results, strict=True))[1:]:
            if (job := jobs.get(path)) and _has_state_waiting(store, job.store):
                _send_state(job.store, capture(job.store)[0], entry)
        result["warnings"] = _finish(store, jobs.get(paths[0]), results[0])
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
    """A project whose store is in a home repo never gets a commit or a ref from hyphae."""
    try:
        return not store_of(repo).is_home
    except HyphaeError:
        return False


def _run(job: RepoSync, dry_run: bool) -> RepoOutcome:
    answer: tuple[str, str] | HyphaeError = ("planned" if dry_run else "synced", "")
    try:
        (job.plan if dry_run else job.run)()
    except HyphaeError as error:
        answer = error
    entry: RepoOutcome = {**outcome(home_as_tilde(job.repo.root), answer), "steps": job.steps, "uncommitted": []}
    if entry["message"].startswith("git status failed"):
        return entry
    try:
        planned = set(job.planned_files)
        entry["uncommitted"] = [file for file in job.left_uncommitted() if file not in planned][:MOST_LISTED]
    except HyphaeError as error:
        job.store.report.notify(f"{os.path.basename(job.repo.root)}: what is uncommitted is not known. {error}")
    return entry


def _has_state_waiting(store: Store, other: Store) -> bool:
    """A listed repo may have a store of its own, whose hooks this sync has kept from running."""
    apart = other.repo.common_dir != store.repo.common_dir
    return apart and other.exists and _keeps_own_store(other.repo) and bool(unsent_state(other))


def _finish(store: Store, job: RepoSync | None, entry: RepoOutcome) -> list[str]:
    """Exchange the state ref, and return what exists only on this machine."""
    store.repo.moved()
    remote = remotes.state_remote(store.repo)
    asks_for_state = store.unrefreshed_state.refspec in store.repo.config.all(f"remote.{remote}.fetch")
    came_along = job and job.transfer.fetched_from == remote and asks_for_state
    if remote and not came_along and entry["status"] != "offline":
        fetch_store(store)  # if it fails, so does the push below
    snapshot, _ = capture(store, with_patches=True)
    record_event(store, "sync")
    _send_state(store, snapshot, entry)
    warn_of_stranded(store)
    return warnings_for(snapshot)


def _send_state(store: Store, snapshot: Record, entry: RepoOutcome) -> None:
    delivery = Delivery(store, snapshot)
    trouble = "" if delivery.remote else no_remote(store)
    if trouble or entry["status"] == "offline" or (was_sent(store, snapshot) and not unsent_state(store)):
        save_fruit(store, snapshot)
    else:
        delivery.send()
        went, trouble = delivery.report()
        entry.setdefault("steps", []).extend(f"sent {item}" for item in went)
    if trouble and entry["status"] == "synced":
        entry.update({"status": "state_not_sent", "message": trouble})
    elif trouble:
        store.report.notify(trouble)
