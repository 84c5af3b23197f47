"""primordia: which threads are open, and which of them wait to be germinated."""

from __future__ import annotations

from hyphae.records.thread_version import Version
from hyphae.store.journal import Journal
from hyphae.store.store import Store
from hyphae.system.json_files import load_json, save_json
from hyphae.text.times import now
from hyphae.threads.catalog import Catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.results.threads import ThreadRow, Threads

MENTION_VANISHED_FOR = 30 * 24 * 3600 * 1_000_000


def primordia(store: Store, *, closed: bool = False) -> Threads:
    catalog = Catalog(store)
    rows = thread_rows(store, catalog.closings() if closed else listed_threads(store, catalog))
    result: Threads = {"status": "active" if rows else "empty", "threads": rows}
    if not closed and (names := warn_of_vanished(store, catalog)):
        result["vanished"] = names
    return result


def warn_of_vanished(store: Store, catalog: Catalog) -> list[str]:
    names = vanished(store, catalog)
    for name in names[:5]:
        from shlex import quote

        stash = "Unless it is in your git stash, run" if store.repo.resolve("refs/stash") else "Run"
        store.report.notify(
            f"The last save of '{name}' is gone, and it was not closed. {stash}: git hyphae restore {quote(name)}"
        )
    return names


def listed_threads(store: Store, catalog: Catalog) -> list[Version]:
    """The open threads, newest first; in a home store, this project's come before the others."""
    threads = catalog.open_threads()
    if store.is_home and store.here and threads:
        from hyphae.projects.identity import project_id

        project = project_id(store.here)
        threads.sort(key=lambda version: version.project != project)
    return threads


def thread_rows(store: Store, versions: list[Version]) -> list[ThreadRow]:
    seen = germinated_stamps(store)
    rows = []
    for version in versions:
        row: ThreadRow = {
            "thread_name": version.name,
            "task": version.task,
            "last_updated": version.timestamp,
            "timestamp": version.timestamp,
            "machine": version.machine,
            "author": version.author,
            "other_author": store.identity.is_other_author(version.author),
            "branch": version.branch,
            "project": version.project_name,
            "pending": is_pending(store, version, seen),
        }
        if version.closed_at:
            row["completed_at"] = version.completed_at
        if version.refs and (branch := holding_branch(store, version)):
            row["found_on"] = branch
        rows.append(row)
    return rows


def holding_branch(store: Store, version: Version) -> str:
    """The branch to switch to or pull for a version that this work tree lacks."""
    if not version.refs or "HEAD" in version.refs:
        return ""
    from hyphae.store.branches import branch_name

    names = [branch_name(store, ref) for ref in version.refs]
    return version.branch if version.branch in names else names[0]


def is_pending(store: Store, version: Version, seen: dict[str, str]) -> bool:
    return (
        version.is_open
        and store.identity.is_elsewhere(version.machine, version.author)
        and seen.get(version.key) != version.stamp
    )


def germinated_stamps(store: Store) -> dict[str, str]:
    return load_json(store.private.germinated)


def mark_germinated(store: Store, versions: list[Version], catalog: Catalog) -> None:
    with store.lock:
        seen = {key: stamp for key, stamp in germinated_stamps(store).items() if key in catalog.versions}
        save_json(store.private.germinated, seen | {version.key: version.stamp for version in versions})


def vanished(store: Store, catalog: Catalog) -> list[str]:
    """Threads whose last save in this clone is in no folder and on no branch any more."""
    since = now() - MENTION_VANISHED_FOR
    behind = {
        str(name): int(saved_at)
        for key, (name, saved_at, is_open) in Journal(store.private, "threads").latest().items()
        if is_open and int(saved_at) > since and _newest_time(catalog.versions.get(key, [])) < int(saved_at)
    }
    if behind:  # they may have been closed on another machine
        catalog = Catalog(store, *behind)
    return [name for name, saved_at in behind.items() if _newest_time(catalog.named(name)) < saved_at]


def _newest_time(versions: list[Version]) -> int:
    return versions[0].time if versions else 0
