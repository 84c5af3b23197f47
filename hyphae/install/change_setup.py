"""Take the open threads along when a clone changes its set-up."""

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.git.status import Status
from hyphae.machine.adoption import adopt
from hyphae.machine.capture import capture, save_fruit
from hyphae.machine.fruits import Fruits
from hyphae.records.capsule import Version
from hyphae.records.fields import require_writable
from hyphae.records.merge import merge_records
from hyphae.records.names import is_record_file
from hyphae.store.layout import ACTIVE, CONTENT_FOLDERS, HISTORY, KEEP, KNOWLEDGE, PROJECTS, STORE
from hyphae.store.project_identity import ProjectIdentity, project_id, project_name
from hyphae.store.store import Store
from hyphae.store.visibility import set_hidden
from hyphae.system.files import read_file, remove_file, remove_if_empty
from hyphae.threads.catalog import Catalog, in_folder
from hyphae.threads.naming import full_name, name_apart
from hyphae.threads.writing import next_time, write_closed, write_open

WRITTEN = ("priorities", "working_memory")


def take_threads_along(before: Store | None, store: Store) -> list[str]:
    """Copy the open threads of the store `before` into `store`, and return their names.

    Untracked files leave the work tree. Tracked ones stay, since removing them takes a commit of the user's.
    """
    assert store.here
    changed = before is not None and before.content_folder != store.content_folder
    in_work_tree = store.setup.rides_branches
    sources = [before] if before and changed else []
    if not in_work_tree and not (sources and not sources[0].is_home):
        sources.append(Store(store.here, store.here))  # threads may have been saved before any `init`
    loose = set() if in_work_tree else _untracked(store)
    moved = []
    told = len(store.report.notices), len(store.report.problems)
    with store.lock:
        for source in (source for source in sources if source.exists):
            moved += _move_threads(source, store, loose, changed)
            if source.repo.common_dir == store.repo.common_dir:
                _move_files(source, store, (HISTORY, KNOWLEDGE, PROJECTS), loose, everything=changed)
            else:
                _move_closings(source, store, loose, changed)
                _move_files(source, store, (KNOWLEDGE, PROJECTS), loose, everything=False)
            for problem in source.report.problems:
                store.report.add_problem(problem)
    if before and changed and store.is_home and before.exists:
        _move_priorities(before, store)
        if not before.is_home:  # its parcel is about to go. A home's notes are those of other projects too
            adopt(store, before.notes)
    if not in_work_tree:
        _tidy(store, loose)
        if moved and told == (len(store.report.notices), len(store.report.problems)):
            _point_to_copies(store)
    return sorted(set(moved))


def _move_threads(source: Store, store: Store, loose: set[str], changed: bool) -> list[str]:
    catalog, moved = Catalog(source), []
    same_store = source.repo.common_dir == store.repo.common_dir
    versions = [version for version in catalog.open_threads() if same_store or _is_ours(source, store, version)]
    target = Catalog(store, *(version.name for version in versions))
    for version in versions:
        path = f"{version.folder}/{version.file}"
        name = version.name if same_store else _name_in(target, version)
        there = target.writable(name) if same_store else target.named(name)
        is_behind = bool(there) and there[0].time >= version.time
        # In a home, another project may have used the name and closed it.
        name_was_used = is_behind and not there[0].is_open and not same_store and _of_another_project(store, there[0])
        if is_behind and not ((there[0].is_open or name_was_used) and (changed or path in loose)):
            continue
        try:
            if not there or there[0].stamp != version.stamp:
                capsule = catalog.read(version) | {"thread_name": name}
                require_writable(capsule, f"the thread '{version.name}'")
                if there and there[0].is_open and _began_apart(there[0], version):
                    capsule = merge_records(None, target.read(there[0]), capsule)
                elif name_was_used:
                    capsule["timestamp"] = next_time(target, name)
                elif is_behind:
                    continue
                if store.here and not capsule.get("project"):
                    capsule.update(project=project_id(store.here), project_name=project_name(store.here))
                write_open(store, target, capsule)
            moved.append(name)  # also where a copy was there already
            if path in loose:
                remove_file(path)
        except HyphaeError as error:
            store.report.notify(f"'{version.name}' stays where it was. {error}")
    return moved


def _name_in(target: Catalog, version: Version) -> str:
    """A thread's name in another store, where another project or a colleague may have an open one of that name."""
    name = full_name(target, version.name)
    open_there = [other for other in target.named(name)[:1] if other.is_open and _began_apart(other, version)]
    return name if all(map(target.ownership.may_write, open_there)) else name_apart(target, name)


def _began_apart(one: Version, other: Version) -> bool:
    """Whether these are two threads that share a name, which are merged, and not two versions of one thread."""
    return one.created_at != other.created_at


def _of_another_project(store: Store, version: Version) -> bool:
    assert store.here
    return bool(version.project) and not ProjectIdentity(store.here).owns(version)


def _is_ours(source: Store, store: Store, version: Version) -> bool:
    """Whether a thread moves. A colleague's stay in the team's repo, and other projects' stay in the home."""
    assert store.here
    return not store.identity.is_other_author(version.author) and (
        not source.is_home or (bool(version.project) and not _of_another_project(store, version))
    )


def _move_closings(source: Store, store: Store, loose: set[str], changed: bool) -> None:
    """Copy the closings that keep an older open copy from coming back. The rest of a home's history stays there."""
    catalog = Catalog(source)
    latest = {version.key: version for version in reversed(catalog.closings()) if _is_ours(source, store, version)}
    target = Catalog(store, *(version.name for version in latest.values()))
    for version in latest.values():
        path = f"{version.folder}/{version.file}"
        if there := target.named(version.name):
            wanted = there[0].is_open and there[0].time < version.time and not _began_apart(there[0], version)
        else:
            wanted = store.is_home and (changed or path in loose)
        try:
            if wanted:
                capsule = catalog.read(version)
                require_writable(capsule, f"the thread '{version.name}'")
                write_closed(store, target, capsule)
                if path in loose:
                    remove_file(path)
        except HyphaeError as error:
            store.report.notify(f"'{version.name}' stays where it was. {error}")


def _move_priorities(before: Store, store: Store) -> None:
    old, new = Fruits(before).own(), Fruits(store).own()
    carried = {key: text for key in WRITTEN if old and (text := old.written[key]) and not (new and new.written[key])}
    if carried:
        save_fruit(store, capture(store), carried)


def _move_files(source: Store, store: Store, parts: tuple[str, ...], loose: set[str], *, everything: bool) -> None:
    """Copy the untracked files of these folders, which would never travel again, or `everything` in them."""
    folder = source.content_folder if everything else source.folder
    for name in (f"{part}/{file}" for part in parts for file in source.list_files(folder, part)):
        path = f"{folder}/{name}"
        if not is_record_file(name.partition("/")[2]) or not (everything or path in loose):
            continue
        try:
            data = read_file(path)
            if store.read(name) is None:
                store.write(name, data)
            if path in loose and store.read(name) == data:
                remove_file(path)
        except RecordError as error:
            store.report_unreadable(path, error)


def _untracked(store: Store) -> set[str]:
    assert store.here
    set_hidden(Store(store.here, store.here), ())
    return {f"{store.here.root}/{path}" for path in Status(store.here, STORE).untracked}


def _tidy(store: Store, loose: set[str]) -> None:
    """Remove the folders that moving the untracked files has left empty."""
    assert store.here
    folder = f"{store.here.root}/{STORE}"
    if os.path.islink(folder):
        return
    if f"{folder}/{KEEP}" in loose:
        remove_file(f"{folder}/{KEEP}")
    if loose:
        for part in (*CONTENT_FOLDERS, ""):
            remove_if_empty(f"{folder}/{part}")


def _point_to_copies(store: Store) -> None:
    assert store.here
    own = Store(store.here, store.here)
    copies = in_folder(own, own.folder, ACTIVE)
    if copies and not any(store.identity.is_other_author(version.author) for version in copies):
        store.report.notify(
            f"Older copies of threads stay on this branch. To drop them: git rm -rf {STORE}/{ACTIVE}", routine=True
        )
