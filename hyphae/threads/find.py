"""Find the versions of threads: in folders on this machine, and on other branches."""

from __future__ import annotations

import marshal
import os
from collections.abc import Collection
from typing import Any

from hyphae.errors import RecordError
from hyphae.git.objects import read_blobs
from hyphae.git.work_tree.changes import LFS_POINTER
from hyphae.records.thread_version import Summary, Version, summarise_file
from hyphae.store.branches import files_on_branches, may_lack_trees
from hyphae.store.cache import is_settled, section_for
from hyphae.store.capsule_files import scan_capsules
from hyphae.store.fetched_branches import refs_as_fetched
from hyphae.store.layout import ACTIVE, HISTORY, STORE
from hyphae.store.store import Store
from hyphae.system.files import MIB, signature, too_large

# Up to this many closed threads, every command looks at each file.
SMALL_HISTORY = 200
# How a blob begins whose content Git LFS keeps. Only a checkout can read such a capsule.


def in_folder(store: Store, folder: str, part: str, known: dict[bytes, Summary] | None = None) -> list[Version]:
    """The versions in active/ or history/ of one folder. `known` spares parsing what was just written."""
    summaries, errors = scan_capsules(store, folder, part, known)
    for name, error in sorted(errors.items()):
        store.report_unreadable(f"{folder}/{part}/{name}", error)
    return [Version(summary, f"{part}/{name}", folder) for name, summary in summaries.items()]


def deciding_history(store: Store, folder: str, keys: Collection[str]) -> list[Version]:
    """What in history/ decides which threads are open: the closings of `keys`, and threads that are open again.

    A large history is not walked while its folder is unchanged, so that everyday commands do not slow down with it.
    Git and hyphae change the folder whenever they write a file, and the files that are used are checked as well.
    """
    path = f"{folder}/{HISTORY}"
    try:
        folder_signature = signature(os.lstat(path))
    except OSError:
        return []
    section = section_for("closings", path)
    cached = store.cache.load(section)
    if cached and cached[0] == folder_signature:
        _, reopened, index = cached
        rows = [row for key in {*keys, *reopened} if key in index for row in marshal.loads(index[key])]
        if all(_signature_of(f"{folder}/{file}") == recorded for file, recorded, _ in rows):
            return [Version(summary, file, folder) for file, _, summary in rows]

    problems = len(store.report.problems)
    versions = in_folder(store, folder, HISTORY)
    reopened = {version.key for version in versions if version.is_open}
    if len(versions) > SMALL_HISTORY and len(store.report.problems) == problems and is_settled(folder_signature[0]):
        _save_index(store, section, folder, (folder_signature, reopened))
    return [version for version in versions if version.key in keys or version.key in reopened]


def _save_index(store: Store, section: str, folder: str, head: tuple[Any, ...]) -> None:
    rows: dict[str, list[Any]] = {}
    _, entries = store.cache.load(section_for("threads", f"{folder}/{HISTORY}")) or ("", {})
    for name, (recorded, _, summary) in entries.items():
        rows.setdefault(summary["key"], []).append((f"{HISTORY}/{name}", recorded, summary))
    if entries:
        store.cache.save(section, (*head, {key: marshal.dumps(value) for key, value in rows.items()}))


def _signature_of(path: str) -> tuple[int, ...]:
    try:
        return signature(os.lstat(path))
    except OSError:
        return ()


def on_branches(store: Store) -> list[Version]:
    """The versions that other branches hold and HEAD does not."""
    repo = store.repo
    inputs = (repo.head, repo.is_sparse, refs_as_fetched(repo))
    cached_inputs, rows = store.cache.load("thread-branches") or (None, [])
    if cached_inputs != inputs:
        rows, complete = _read_branches(store, {(file, blob): found for file, blob, _, found in rows})
        if store.exists or rows:
            store.cache.save("thread-branches", (inputs if complete else None, rows))
    versions = []
    for file, blob, refs, found in rows:
        if isinstance(found, dict):
            versions.append(Version(found, file, "", blob, refs))
        elif found and not os.path.lexists(f"{store.folder}/{file}"):  # else it is an old fault that was mended here
            store.report_unreadable(f"{refs[0].removeprefix('refs/')}:{STORE}/{file}", RecordError(*found))
    return versions


def _read_branches(
    store: Store, known: dict[tuple[str, str], Summary | tuple[str, int] | None]
) -> tuple[list[Any], bool]:
    """Rows of file, blob, refs, and a summary or an error; and whether every blob was there to read."""
    files = files_on_branches(store, ACTIVE, HISTORY)
    blobs = read_blobs(store.repo, list({file[1] for file in files if file not in known}), MIB)
    for file, blob in files:
        if blob in blobs and (file, blob) not in known:
            try:
                if (data := blobs[blob]) is None:
                    raise too_large()
                known[file, blob] = None if data.startswith(LFS_POINTER) else summarise_file(data, file)
            except RecordError as error:
                known[file, blob] = (error.cause, error.line)
    rows = [(*file, tuple(sorted(refs)), known[file]) for file, refs in files.items() if file in known]
    return rows, len(rows) == len(files) and not may_lack_trees(store)
