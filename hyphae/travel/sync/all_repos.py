"""sync and germinate --pull, for the store and every listed repo."""

import os
import threading
from collections.abc import Callable, Sequence

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git import remotes
from hyphae.git.branch_updates import BranchUpdates
from hyphae.git.history.rewrite import Relation
from hyphae.git.repo import Repo
from hyphae.machine.capture import capture, save_fruit, warnings_for
from hyphae.machine.fruits import Fruits
from hyphae.machine.locate import Locator
from hyphae.machine.own_records import on_no_remote, own_records
from hyphae.machine.repos import listed_repos, open_listed
from hyphae.records import Record
from hyphae.results import RepoOutcome, RepoOutcomes, Synced
from hyphae.store.events import record_event
from hyphae.store.store import Store, store_of
from hyphae.system.child_process import in_parallel
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import shell_word
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.travel import advice
from hyphae.travel.fetch import fetch_news, fetch_state
from hyphae.travel.send import Occasion, describe, send
from hyphae.travel.sync.one_repo import RepoSync
from hyphae.travel.sync.outcomes import (
    ASKING,
    FINE,
    UNREACHED,
    RepoStatus,
    StatusFailedError,
    StoppedError,
    Transfer,
    Upstream,
    blocked,
    finished,
    require_ignored_files_safe,
    require_no_conflicts,
    stopped,
)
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
    snapshot = capture(store, with_patches=True)
    record_event(store, "sync")
    _send(store, entry, snapshot)
    return warnings_for(snapshot, store)


def _send(store: Store, entry: RepoOutcome, snapshot: Record | None = None) -> None:
    """Adds to `entry` how that went."""
    if entry["status"] in UNREACHED:
        save_fruit(store, snapshot or capture(store))
        return
    # What this sync has pushed is no news to the send, but the events that led to it must go too.
    sent = send(store, Occasion(verify="pushed" in entry.get("steps", ())), snapshot)
    entry.setdefault("steps", []).extend(f"sent {phrase}" for phrase in describe(sent))
    troubles = [advice.sentence(item) for item in sent.stays]
    if not sent.reached_remote and entry["status"] == RepoStatus.SYNCED:
        entry.update({"status": RepoStatus.STATE_NOT_SENT.value, "message": troubles.pop(0)})
    for trouble in troubles:
        store.report.notify(trouble)


# germinate --pull: fast-forward the listed repos where that is safe.


def pull_repos(store: Store, paths: Sequence[str] = (), *, fetch: bool = True) -> RepoOutcomes:
    """`paths` are as the menu gave them, or as they are on this machine; with none, all repos of the menu."""
    if fetch and not paths:
        fetch_news(store)
    fruits, locator = Fruits(store), Locator(store)
    fruit = fruits.for_menu()
    entries = {entry["path"]: entry for entry in (fruit.read()["repos"] if fruit else [])}
    wanted = list(dict.fromkeys(paths or entries or [home_as_tilde(repo.root) for repo in locator.listed]))
    found = {path: _find(store, locator, path, entries.get(path)) for path in wanted}
    repos = list({repo.root: repo for repo in found.values() if isinstance(repo, Repo)}.values())
    answers = dict(zip(repos, in_parallel(lambda repo: _fast_forward(store, repo), repos), strict=True))
    results = []
    for path, repo in found.items():
        answer = answers[repo] if isinstance(repo, Repo) else repo
        if isinstance(answer, HyphaeError):
            answer = stopped(home_as_tilde(repo.root) if isinstance(repo, Repo) else path, answer, store.cwd)
        answer["path"] = path  # as the menu gave it
        results.append(answer)
    return {"status": "repos_synced", "results": results}


def _find(store: Store, locator: Locator, path: str, entry: Record | None) -> Repo | HyphaeError:
    """This machine's clone of a repo of the menu, or why there is none to pull."""
    local = os.path.realpath(expand(path.replace("\0", ""), store.cwd))
    at_path = next((repo for repo in locator.listed if repo.root == local), None)
    if repo := (entry and locator.among_listed(entry)) or at_path:
        return repo
    unlisted = locator.anywhere(entry) if entry else None
    if unlisted or os.path.isdir(local):
        folder = shell_word(home_as_tilde(unlisted.root if unlisted else local))
        return StoppedError(
            RepoStatus.NOT_LISTED, f"This machine has not listed it. Run: git hyphae repos add {folder}"
        )
    return NotFoundError("It is not on this machine.")


def _fast_forward(store: Store, repo: Repo) -> RepoOutcome:
    """Bring the checked-out branch to its upstream's tip, also after a rewrite, if it has no commit of its own."""
    path, transfer = home_as_tilde(repo.root), Transfer(repo, store.caller.terminal)
    with transfer.lock:
        upstream = Upstream(Store(repo, repo), transfer)
        upstream.require_no_lost_commits()
        relation, place = upstream.standing.relation, f"{upstream.branch} of {path}"
        if relation in (Relation.SAME, Relation.AHEAD):
            upstream.mark_taken_in()
            return finished(path, RepoStatus.UP_TO_DATE, f"Nothing is new for {place}.")
        if relation not in (Relation.BEHIND, Relation.REWRITTEN):
            raise StoppedError(RepoStatus.DIVERGED, "It has commits that its upstream lacks. Run: git hyphae sync")
        require_no_conflicts(repo)
        require_ignored_files_safe(repo, upstream.tip)
        if upstream.was_rewritten:
            message = f"The branch {place} {upstream.follow_rewrite()}."
        elif (merged := BranchUpdates(repo).fast_forward(upstream.tip)).ok:
            message = f"Fast-forwarded {place} to {upstream.tip[:7]}."
        else:
            raise blocked(repo, upstream.tip, merged.reason)
        upstream.mark_taken_in()
    return finished(path, RepoStatus.PULLED, message)
