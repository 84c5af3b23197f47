"""Take the open threads along when a clone changes its set-up."""

from __future__ import annotations

from hyphae.errors import HyphaeError, RecordError
from hyphae.git.status import Status
from hyphae.records.merge import merge_records
from hyphae.records.names import is_record_file
from hyphae.records.version import require_writable
from hyphae.store.files import list_folder, read_file, remove_file, remove_if_empty
from hyphae.store.layout import ACTIVE, CONTENT_FOLDERS, HISTORY, KEEP, KNOWLEDGE, STORE
from hyphae.store.project import project_id, project_name
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog
from hyphae.threads.version import Version
from hyphae.threads.writing import write_open


def take_threads_along(before: Store | None, store: Store) -> list[str]:
    """Returns the names of those that moved. Untracked files leave the work tree; tracked ones are the user's."""
    assert store.here
    changed = before is not None and before.content_folder != store.content_folder
    in_work_tree = not (store.is_home or store.is_side)
    sources = [before] if before and changed else []
    if not in_work_tree and not (sources and not sources[0].is_home):
        sources.append(Store(store.here, store.here))  # threads may have been saved before any `init`
    loose = set() if in_work_tree else _untracked(store)
    moved = []
    with store.lock:
        for source in (source for source in sources if source.exists):
            moved += _move_threads(source, store, loose, changed)
            if source.repo.common_dir == store.repo.common_dir:
                _move_others(source, store, loose, changed)
    if not in_work_tree:
        _tidy(store, loose)
    return sorted(set(moved))


def _move_threads(source: Store, store: Store, loose: set[str], changed: bool) -> list[str]:
    catalog, moved = Catalog(source), []
    same_store = source.repo.common_dir == store.repo.common_dir
    versions = [version for version in catalog.open_threads() if same_store or _is_ours(source, store, version)]
    target = Catalog(store, *(version.name for version in versions))
    for version in versions:
        path = f"{version.folder}/{version.file}"
        there = target.writable(version.name) if same_store else target.named(version.name)
        is_behind = bool(there) and there[0].time >= version.time
        if is_behind and not (there[0].is_open and (changed or path in loose)):
            continue
        try:
            if not there or there[0].stamp != version.stamp:
                capsule = catalog.read(version)
                require_writable(capsule, f"the thread '{version.name}'")
                if there and there[0].is_open and _began_apart(there[0], version):
                    capsule = merge_records(None, target.read(there[0]), capsule)
                elif is_behind:
                    continue
                if store.here and not capsule.get("project"):
                    capsule.update(project=project_id(store.here), project_name=project_name(store.here))
                write_open(store, target, capsule)
                moved.append(version.name)
            if path in loose:
                remove_file(path)
        except HyphaeError as error:
            store.notify(f"'{version.name}' stays where it was. {error}")
    store.problems += [problem for problem in source.problems if problem not in store.problems]
    return moved


def _began_apart(one: Version, other: Version) -> bool:
    """Two threads of one name keep the words of both. Of one thread's versions, the newer is enough."""
    return one.created_at != other.created_at


def _is_ours(source: Store, store: Store, version: Version) -> bool:
    """A colleague's threads stay in the team's repo, and other projects' threads in the home."""
    assert store.here
    return not store.is_other_author(version.author) and (
        not source.is_home or version.project == project_id(store.here)
    )


def _move_others(source: Store, store: Store, loose: set[str], changed: bool) -> None:
    """Within one store, closed threads and knowledge come too. They are never copied into another."""
    folder = source.content_folder if changed else source.folder
    for name in (f"{part}/{file}" for part in (HISTORY, KNOWLEDGE) for file in list_folder(f"{folder}/{part}")):
        path = f"{folder}/{name}"
        if not is_record_file(name.partition("/")[2]) or not (changed or path in loose):
            continue
        try:
            data = read_file(path)
            if store.read(name) is None:
                store.write(name, data)
            if path in loose and store.read(name) == data:
                remove_file(path)
        except RecordError as error:
            store.report(path, error)


def _untracked(store: Store) -> set[str]:
    assert store.here
    return {f"{store.here.root}/{path}" for path in Status(store.here, STORE).untracked}


def _tidy(store: Store, loose: set[str]) -> None:
    assert store.here
    folder = f"{store.here.root}/{STORE}"
    if f"{folder}/{KEEP}" in loose:
        remove_file(f"{folder}/{KEEP}")
    if loose:
        for part in (*CONTENT_FOLDERS, ""):
            remove_if_empty(f"{folder}/{part}")
    if any(map(is_record_file, list_folder(f"{folder}/{ACTIVE}"))):
        store.notify(
            f"Older copies of threads stay on this branch. To drop them: git rm -r {STORE}/{ACTIVE}", routine=True
        )
