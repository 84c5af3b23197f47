"""Write one capsule or node into the state folder, without undoing what another machine has put there."""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.git import objects
from hyphae.git.history.commit_changes import file_changes
from hyphae.records.thread_version import MOST_FORERUNNERS, Version, summarise_file
from hyphae.store.layout import ACTIVE, KNOWLEDGE, STORE
from hyphae.store.store import Store
from hyphae.system.files import MIB
from hyphae.text.times import parse_time
from hyphae.threads import find


def write_copy(store: Store, name: str, data: bytes) -> bool:
    """Returns whether the state folder changed. It does not when it holds a later version or closing already."""
    state = store.state
    try:
        present = state.read(name)
        if present == data:
            copy = None
        elif name.startswith(f"{KNOWLEDGE}/"):
            copy = None if present and _node_time(name, present) > _node_time(name, data) else data
        else:
            copy = _capsule_to_write(store, name, data, present)
    except RecordError as error:
        store.report_unreadable(state.path(name), error)
        return False
    if copy is not None:
        state.write(name, copy)
    if not name.startswith((f"{ACTIVE}/", f"{KNOWLEDGE}/")):
        closing = _version(name, data)
        for ended in find.in_folder(store, state.folder, ACTIVE):
            if ended.key == closing.key and ended.time <= closing.time:
                state.write(ended.file, None)
    return copy is not None


def _capsule_to_write(store: Store, name: str, data: bytes, present: bytes | None) -> bytes | None:
    ours = _version(name, data)
    closings = find.deciding_history(store, store.state.folder, {ours.key}) if ours.is_open else []
    if any(closing.key == ours.key and not closing.is_open and closing.time >= ours.time > 0 for closing in closings):
        return None
    if not present:
        return data
    theirs = _version(name, present)
    shared = set(ours.based_on.split()) & set(theirs.based_on.split())
    is_fork = shared and ours.is_open and theirs.is_open and ours.stamp != theirs.stamp
    if is_fork and not (ours.is_based_on(theirs) or theirs.is_based_on(ours)):
        from hyphae.store.merging import merge_versions
        from hyphae.store.state.copies import as_later_save

        merged = merge_versions(name, _find_version(store, name, shared), data, present)
        return merged and as_later_save(name, merged, data, present)
    return data if ours.time >= theirs.time else None


def _find_version(store: Store, name: str, marks: set[str]) -> bytes | None:
    """The newest version with one of these marks, from the history of the state ref and of HEAD."""
    repo, most = store.repo, f"--max-count={2 * MOST_FORERUNNERS}"
    changes = file_changes(repo, [most, store.state.base], name) if store.state.base else []
    changes += file_changes(repo, [most, repo.head], f"{STORE}/{name}") if repo.head else []
    found = {}
    for data in objects.read_blobs(repo, list({change.new for change in changes if change.new}), MIB).values():
        try:
            if data and (version := _version(name, data)).mark in marks:
                found[version.time] = data
        except RecordError:
            continue
    return found[max(found)] if found else None


def _version(name: str, data: bytes) -> Version:
    return Version(summarise_file(data, name), name)


def _node_time(name: str, data: bytes) -> int:
    from hyphae.records.node import read_node

    return parse_time(str(read_node(data, name.partition("/")[2]).get("timestamp", "")))
