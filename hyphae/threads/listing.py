"""primordia: which threads are open, and which of them wait to be germinated."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hyphae.git.history.branches import work_trees_by_branch
from hyphae.records.capsule import Version
from hyphae.store.journal import Journal
from hyphae.store.seen import Saw
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import command
from hyphae.text.times import now
from hyphae.threads.catalog import Catalog, holding_branch
from hyphae.threads.naming import full_name
from hyphae.threads.ownership import Ownership

if TYPE_CHECKING:
    from hyphae.results import ThreadRow, Threads


MENTION_VANISHED_FOR = 30 * 24 * 3600 * 1_000_000


def primordia(store: Store, *, closed: bool = False, catalog: Catalog | None = None) -> Threads:
    catalog = catalog or Catalog(store)
    rows = thread_rows(store, catalog.closings() if closed else listed_threads(store, catalog))
    result: Threads = {"status": "active" if rows else "empty", "threads": rows}
    if not closed and (names := warn_of_vanished(store, catalog)):
        result["vanished"] = names
    return result


def warn_of_vanished(store: Store, catalog: Catalog) -> list[str]:
    names = vanished(store, catalog)
    for name in names[:5]:
        stash = "Unless it is in your git stash, run" if store.repo.resolve("refs/stash") else "Run"
        restore = command("git hyphae restore", name)
        store.report.notify(f"The last save of '{name}' is gone, and it was not closed. {stash}: {restore}")
    return names


def listed_threads(store: Store, catalog: Catalog) -> list[Version]:
    """The open threads, newest first. The user's own come before colleagues', and this project's before others'."""
    threads = catalog.open_threads()
    threads.sort(key=lambda version: store.identity.is_other_author(version.author))
    if store.is_home:
        threads.sort(key=catalog.ownership.is_of_another_project)
    return threads


def thread_rows(store: Store, versions: list[Version]) -> list[ThreadRow]:
    from hyphae.threads.shipping import Shipping

    ownership = Ownership(store)
    seen = store.seen.marks(Saw.GERMINATED)
    outcomes = Shipping(store, ownership).of_threads(versions) if versions else []
    work_trees = work_trees_by_branch(store.here) if store.here else {}
    folders = {branch: home_as_tilde(root) for branch, root in work_trees.items()}
    renamed = _renamed_threads(store) if any(outcome.gone for outcome in outcomes) else {}
    rows = []
    for version, outcome in zip(versions, outcomes, strict=True):
        branch = renamed.get(version.key, version.branch)
        folder = folders.get(branch, "") if ownership.is_in_project(version) else ""
        row: ThreadRow = {
            "thread_name": version.name,
            "task": version.task,
            "last_updated": version.timestamp,
            "timestamp": version.timestamp,
            "machine": version.machine,
            "author": version.author,
            "other_author": store.identity.is_other_author(version.author),
            "branch": branch,
            "folder": f"{folder}/{version.project_folder}" if folder and version.project_folder else folder,
            "project": version.project_name,
            "pending": is_pending(store, version, seen),
            "shipped": outcome.shipped,
        }
        if outcome.gone and version.key not in renamed:
            row["branch_gone"] = True
        if version.closed_at:
            row["completed_at"] = version.completed_at
        if version.refs and (holder := holding_branch(store, version)):
            row["found_on"] = holder
        rows.append(row)
    return rows


def _renamed_threads(store: Store) -> dict[str, str]:
    """The present name of the branch, for each thread that has yet to follow its renaming."""
    from hyphae.threads.renamed_branch import new_branch_names

    return {version.key: branch for version, branch in new_branch_names(store).items()}


def is_pending(store: Store, version: Version, seen: set[str]) -> bool:
    """Whether another machine wrote this version, and this clone has not germinated it."""
    return (
        version.is_open
        and store.identity.is_elsewhere(version.machine, version.author)
        and thread_mark(version) not in seen
    )


def mark_germinated(store: Store, versions: list[Version]) -> None:
    store.seen.add(Saw.GERMINATED, [thread_mark(version) for version in versions])


def thread_mark(version: Version) -> str:
    return f"{version.key} {version.stamp}"


def vanished(store: Store, catalog: Catalog) -> list[str]:
    """Threads whose last save in this clone is in no folder and on no branch any more."""
    since = now() - MENTION_VANISHED_FOR
    return [
        str(name)
        for name, saved_at, is_open in Journal(store.private, "threads").latest().values()
        if is_open and int(saved_at) > since and _newest_time(catalog.named(str(name))) < int(saved_at)
        if _newest_time(catalog.named(full_name(catalog, str(name)))) < int(saved_at)
    ]


def _newest_time(versions: list[Version]) -> int:
    return versions[0].time if versions else 0
