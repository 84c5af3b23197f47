"""sync: fruit, commit, pull and push for the store and every listed repo."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.store.events import record_event
from hyphae.store.identity import file_id, shorten, state_home
from hyphae.store.lock import Lock
from hyphae.store.store import Store
from hyphae.workspace.announce import announce
from hyphae.workspace.carry import no_remote
from hyphae.workspace.fruit import capture, save_fruit, warnings_for, was_sent
from hyphae.workspace.parallel import in_parallel
from hyphae.workspace.pull import StoppedError, outcome
from hyphae.workspace.repos import listed_repos, open_listed
from hyphae.workspace.send import Delivery, unsent_state
from hyphae.workspace.sync_repo import RepoSync

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hyphae.results import RepoOutcome, Synced

FINE = ("synced", "planned")


def sync(
    store: Store, *, commit_all: bool = False, dry_run: bool = False, progress: Callable[[str, str], None] | None = None
) -> Synced:
    """`progress` is told a repo's path and what is being done there."""

    def sync_one(path: str) -> RepoOutcome:
        report = (lambda step: progress(shorten(path), step)) if progress else (lambda step: None)
        return _sync_repo(store, open_listed(store, path), commit_all, dry_run, report)

    paths = list(listed_repos(store))
    answers = in_parallel(sync_one, paths)
    results = [
        outcome(shorten(path), answer) if isinstance(answer, HyphaeError) else answer
        for path, answer in zip(paths, answers, strict=True)
    ]
    result: Synced = {"status": "synced", "dry_run": dry_run, "results": results, "warnings": [], "announcement": ""}
    if not dry_run:
        store.repo.moved()
        result["warnings"] = _send_state(store, results[0])
        result["announcement"] = announce(store)
    elif "steps" in results[0]:
        results[0]["steps"].append("send the fruit")
    if any(entry["status"] not in FINE for entry in results):
        result["status"] = "partial"
    return result


def _sync_repo(store: Store, repo: Repo, commit_all: bool, dry_run: bool, report: Callable[[str], None]) -> RepoOutcome:
    own = store if repo is store.repo else Store(repo, repo)
    own.terminal = store.terminal
    job = RepoSync(own, commit_all=commit_all or repo.config.flag("hyphae.commitall"), progress=report)
    answer: tuple[str, str] | HyphaeError
    try:
        if dry_run:
            job.plan()
        else:
            # Two work trees of one repo, or two syncs, must not fetch and merge at the same time.
            with Lock(f"{state_home()}/sync/{file_id(repo.common_dir)}", 300):
                job.run()
        answer = ("planned", "") if dry_run else ("synced", "")
    except StoppedError as error:
        answer = error
    except HyphaeError as error:
        answer = StoppedError("error", str(error))
    for notice in own.notices:
        store.notify(notice)
    report("done")
    return {**outcome(shorten(repo.root), answer), "steps": job.steps, "uncommitted": job.left_uncommitted()[:200]}


def _send_state(store: Store, entry: RepoOutcome) -> list[str]:
    """The fruit comes last, so that it tells how things stand after the sync."""
    snapshot, _ = capture(store, with_patches=True)
    record_event(store, "sync")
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
        store.notify(trouble)
    return warnings_for(snapshot)
