"""Every thread of a store, wherever its versions are. The newest version decides whether a thread is open."""

import marshal
import os
from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import cache, partial
from typing import Any

from hyphae.errors import HyphaeError, NotFoundError, RecordError, unreadable
from hyphae.git.history.commit_changes import file_changes
from hyphae.git.objects import read_blobs
from hyphae.git.status import LFS_POINTER
from hyphae.places.copies import Copies
from hyphae.records import Record
from hyphae.records.capsule import (
    MOST_FORERUNNERS,
    Summary,
    Version,
    name_beside,
    read_capsule,
    renamed,
    summarise_file,
    write_capsule,
)
from hyphae.records.names import file_stem, name_from_file, name_key
from hyphae.store.branches import (
    branch_name,
    files_on_branches,
    may_lack_trees,
    refs_as_fetched,
    scan_capsules,
    unmerged,
)
from hyphae.store.cache import is_settled, section_for
from hyphae.store.journal import Journal
from hyphae.store.layout import ACTIVE, HISTORY, STORE
from hyphae.store.store import Store
from hyphae.system.files import MIB, list_folder, read_file, signature, too_large
from hyphae.text.lines import command
from hyphae.threads.ownership import Ownership

# A capsule that someone typed with no time sorts last, but no old closing of its name hides it.
UNDATED = 1 << 62


class Place(IntEnum):
    """Where a version lies, the nearest to hand first."""

    HERE, HEAD, WORK_TREE, BRANCH, COPY = range(5)


class Catalog:
    def __init__(self, store: Store, *names: str) -> None:
        """Finds the open threads, and all versions of those that are named."""
        self.store, self.ownership = store, Ownership(store)
        self.here = store.content_folder
        self.copies = Copies(store)
        self.folders = [*store.folders(), *self.copies.folders]
        self._on_branches = on_branches(store)
        found = self._counting(version for folder in self.folders for version in in_folder(store, folder, ACTIVE))
        found += self._on_branches
        self._keys = {version.key for version in found} | set(map(name_key, names))
        found += self._deciding_history(self._keys)
        self.versions = self._group(found)
        if new_keys := _tell_namesakes_apart(self.versions):
            found += [version for version in self._deciding_history(new_keys) if version.key in new_keys - self._keys]
            self._keys |= new_keys
            self.versions = self._group(found)
        self._drop_deleted()

    def open_threads(self) -> list[Version]:
        """The newest version of each, newest first."""
        return _newest_first(versions[0] for versions in self.versions.values() if versions[0].is_open)

    def closings(self) -> list[Version]:
        """Every closing on record, latest first. This reads the whole history."""
        found = self._counting(version for folder in self.folders for version in in_folder(self.store, folder, HISTORY))
        found += [version for version in self._on_branches if version.closed_at]
        distinct = {(version.key, version.closed_at): version for version in reversed(found)}
        return sorted(distinct.values(), key=lambda version: (-version.closed_at, version.key))

    def named(self, name: str) -> list[Version]:
        """A thread's versions, newest first."""
        key = name_key(name)
        if key not in self._keys and key not in self.versions:
            self._keys.add(key)
            found = self._deciding_history({key})
            self.versions |= self._group([version for version in found if version.key == key])
        return self.versions.get(key, [])

    def writable(self, name: str) -> list[Version]:
        """The versions that a save replaces: those in this work tree, also outside a sparse checkout."""
        versions = self.named(name)
        here = [version for version in versions if version.folder == self.here]
        if self.store.repo.is_sparse and not self.store.setup.is_side:
            files = {version.file for version in here}
            here += [version for version in versions if "HEAD" in version.refs and version.file not in files]
        return sorted(here, key=self._rank)

    def place_of(self, version: Version) -> Place:
        if version.folder:
            is_copy = version.folder in self.copies.folders
            return Place.HERE if version.folder == self.here else Place.COPY if is_copy else Place.WORK_TREE
        return Place.HEAD if "HEAD" in version.refs else Place.BRANCH

    def lone_copies(self, name: str) -> list[Version]:
        """A thread's open versions that are only copies, and that no other was saved from.

        No merge of git's will ever bring these in, so whoever reads or saves the thread does.
        """
        versions = self.named(name)
        return [
            version
            for position, version in enumerate(versions)
            if self.place_of(version) is Place.COPY and not version.closed_at and self.is_in_present_run(version)
            if not any(_replaces(other, version) for other in versions[:position])
        ]

    def is_in_present_run(self, version: Version) -> bool:
        """False for a version from before the thread was closed and its name used afresh."""
        return not any(other.closed_at > version.time for other in self.named(version.name))

    def not_found(self, name: str) -> HyphaeError:
        """The error for a name that no thread has, with the likeliest cause or the nearest name."""
        import difflib

        key = name_key(name)
        for problem in self.store.report.problems:
            if name_key(name_from_file(problem["file"].rpartition("/")[2])) == key:
                return unreadable(problem["file"], RecordError(problem["cause"], problem["line"]))
        names = {version.key: version.name for version in (*self.closings()[:1000], *self.open_threads())}
        close = difflib.get_close_matches(key, names, n=3) or [other for other in names if key and key in other][:3]
        beginnings = {other[: len(key)]: other for other in names}
        close = close or [beginnings[start] for start in difflib.get_close_matches(key, beginnings, n=3, cutoff=0.75)]
        near = [names[other] for other in close]
        hint = f"Did you mean '{near[0]}'?" if near else "To see the open ones: git hyphae primordia"
        if vanished := bool(Journal(self.store.private, "threads").latest().get(key, [False])[-1]):
            restore = command("git hyphae restore", name)
            hint = f"Its last save here is gone. If it is not in a git stash, run: {restore}"
        missing = f"There is no thread named '{name}'."
        return NotFoundError(missing, hint, thread=name, suggestions=near, vanished=vanished)

    def read(self, version: Version) -> Record:
        try:
            return read_capsule(self.content(version), version.file.rpartition("/")[2])
        except RecordError as error:
            raise unreadable(self.store.display(f"{version.folder}/{version.file}"), error) from None

    def content(self, version: Version) -> bytes:
        if version.blob:
            data = read_blobs(self.store.repo, [version.blob], MIB).get(version.blob)
        else:
            data = read_file(f"{version.folder}/{version.file}")
        if data is None:
            raise HyphaeError(f"The thread '{version.name}' changed while it was being read.", "Try again.")
        return renamed(data, version.name) if version.is_renamed else data

    def read_merged(self, versions: list[Version]) -> Record:
        """One capsule with the words of all: two files may hold one thread, as `Retry.yaml` and `retry.yml` do."""
        from hyphae.records.merge import merge_records

        capsule = self.read(versions[0])
        for twin in versions[1:]:
            try:
                capsule = merge_records(None, capsule, self.read(twin))
            except RecordError as error:
                raise HyphaeError(f"The files of the thread '{twin.name}' cannot be merged: {error}.") from None
        return capsule

    def read_joined(self, capsule: Record, forks: list[Version]) -> Record:
        """A capsule with the edits of other versions that grew from the same earlier one."""
        from hyphae.store.merging import reconcile

        file = f"{ACTIVE}/{file_stem(capsule['thread_name'])}.yaml"
        for fork in forks:
            try:
                sides = write_capsule(capsule), self.content(fork)
                merged = reconcile(file, None, *sides, earlier=partial(self._earlier_versions, fork))[file]
                capsule = read_capsule(merged or b"", os.path.basename(file))
            except RecordError as error:
                raise HyphaeError(f"Two versions of the thread '{fork.name}' cannot be merged: {error}.") from None
        return capsule

    def read_whole(self, newest: Version) -> Record:
        """A version, merged with lone copies, and with stray edits of it in the same folder or on the same branch."""
        beside, forks = self.writable(newest.name), self.lone_copies(newest.name)
        if newest in forks:  # a save would join it with this work tree's version, so a read does too
            forks += [version for version in beside[:1] if version.is_open and self.is_in_present_run(version)]
            beside = []
        elif newest not in beside:
            beside = [
                version
                for version in self.named(newest.name)
                if version.folder == newest.folder and set(newest.refs[:1]) <= set(version.refs)
            ]
        capsule = self.read_merged([newest, *stray_edits(newest, beside)])
        return self.read_joined(capsule, [fork for fork in forks if not _replaces(newest, fork)])

    def _earlier_versions(self, version: Version) -> list[bytes | None]:
        """What this clone has of a thread's past: in the journal, in folders, on branches and in git's history."""
        store, most = self.store, f"--max-count={2 * MOST_FORERUNNERS}"
        path = f"{STORE}/{ACTIVE}/{file_stem(version.name)}.yaml"
        changes = file_changes(
            store.repo, [most, "--all"], path.removeprefix(f"{STORE}/") if store.setup.is_side else path
        )
        committed = read_blobs(store.repo, list({change.new for change in changes if change.new}), MIB)
        saved = Journal(store.private, "threads").versions(version.key)
        return [*saved, *map(self.content, self.named(version.name)), *committed.values()]

    def _deciding_history(self, keys: set[str]) -> list[Version]:
        return self._counting(
            version for folder in self.folders for version in deciding_history(self.store, folder, keys)
        )

    def _counting(self, versions: Iterable[Version]) -> list[Version]:
        """Leave out the copies of what the remote's store has had."""
        names = cache(lambda folder, part: {f"{part}/{name}" for name in self.copies.names(folder, part)})
        return [
            version
            for version in versions
            if self.place_of(version) is not Place.COPY
            or version.file in names(version.folder, version.file.partition("/")[0])
        ]

    def _group(self, found: list[Version]) -> dict[str, list[Version]]:
        grouped: dict[str, list[Version]] = {}
        for version in found:
            grouped.setdefault(version.key, []).append(version)
        for versions in grouped.values():
            if len(versions) > 1:
                versions.sort(key=self._rank)
        return grouped

    def _rank(self, version: Version) -> tuple[int, bool, int, int, str, str]:
        """A merge has the time of its newer side, so ties are common: the version nearest to hand wins them."""
        time = version.time or (UNDATED if version.folder == self.here else 0)
        return (-time, version.is_open, self.place_of(version), -version.written_at, version.stamp, version.file)

    def _drop_deleted(self) -> None:
        """Forget a thread whose capsule was deleted on purpose, though merged branches still hold it."""
        suspects = {
            key: {ref for version in versions for ref in version.refs}
            for key, versions in self.versions.items()
            if versions[0].is_open and all(version.blob for version in versions)
        }
        if suspects and not self.store.setup.is_side:
            live = unmerged(self.store, set().union(*suspects.values()))
            for key in (key for key, refs in suspects.items() if live.isdisjoint(refs)):
                del self.versions[key]


def _tell_namesakes_apart(grouped: dict[str, list[Version]]) -> set[str]:
    """Rename the versions of each thread that began while another's of its name was open. Returns their new keys."""
    keys = set()
    for versions in (versions for versions in grouped.values() if len({one.created_at for one in versions}) > 1):
        newest_of = {version.created_at: version for version in reversed(versions)}
        kept: list[Version] = []
        for began, newest in sorted(newest_of.items()):
            is_free = kept and not kept[-1].is_open and kept[-1].closed_at <= began
            if kept and not is_free and (name := name_beside(kept[-1], newest)):
                for version in (version for version in versions if version.created_at == began):
                    version.name, version.key, version.is_renamed = name, name_key(name), True
                keys.add(name_key(name))
            else:
                kept.append(newest)
    return keys


def _replaces(newer: Version, older: Version) -> bool:
    """The same save, perhaps edited by hand since, counts. So does any later one that names no source."""
    names_no_source = not newer.based_on and newer.created_at == older.created_at
    return newer.is_based_on(older) or newer.written_at == older.written_at or names_no_source


def holding_branch(store: Store, version: Version) -> str:
    """The branch to switch to or pull for a version that this work tree lacks."""
    if not version.refs or "HEAD" in version.refs:
        return ""
    for ref in version.refs:
        place, _, name = ref.removeprefix("refs/").partition("/")
        if version.branch == (name.partition("/")[2] if place == "remotes" else name):
            return version.branch

    return branch_name(store, version.refs[0])


def stray_edits(version: Version, others: list[Version]) -> list[Version]:
    """Other open copies from the same run of this thread. A run ends when the thread is closed.

    They are edits that git left in another file than the rest: merged into history/, or pulled after the closing.
    """
    ending = closing_of(version, others) if version.is_open else version
    return [
        other
        for other in others
        if other is not version and other.is_open and (version.is_open or other.stamp != version.stamp)
        if closing_of(other, others) is ending
    ]


def closing_of(version: Version, others: list[Version]) -> Version | None:
    """The first closing that is not earlier than an open version."""
    later = (other for other in others if not other.is_open and 0 < version.time <= other.closed_at)
    return min(later, key=lambda closing: (closing.closed_at, closing.file), default=None)


def _newest_first(versions: Iterable[Version]) -> list[Version]:
    return sorted(versions, key=lambda version: (-version.written_at, version.key))


# Find the versions of threads: in folders on this machine, and on other branches.


# Up to this many closed threads, every command looks at each file.
SMALL_HISTORY = 200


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
        _, reopened, _, index = cached
        rows = [row for key in {*keys, *reopened} if key in index for row in marshal.loads(index[key])]
        if all(_signature_of(f"{folder}/{file}") == recorded for file, recorded, _ in rows):
            return [Version(summary, file, folder) for file, _, summary in rows]

    problems = len(store.report.problems)
    last_change = _last_change(path) if len(list_folder(path)) > SMALL_HISTORY else 0
    versions = in_folder(store, folder, HISTORY)
    reopened = {version.key for version in versions if version.is_open}
    if last_change and len(store.report.problems) == problems and is_settled(folder_signature[0]):
        _save_index(store, section, folder, (folder_signature, reopened, is_settled(last_change) and last_change))
    return [version for version in versions if version.key in keys or version.key in reopened]


def notice_hand_edits(store: Store) -> None:
    """An editor may write a file in place, which leaves its folder unchanged. So a listing looks at each."""
    for path in (f"{folder}/{HISTORY}" for folder in store.folders()):
        if (cached := store.cache.load(section := section_for("closings", path))) and cached[2] != _last_change(path):
            store.cache.save(section, None)


def _last_change(folder: str) -> int:
    paths = (folder, *(f"{folder}/{name}" for name in list_folder(folder)))
    return max((found[0] for path in paths if (found := _signature_of(path))), default=0)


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
