"""Every thread of a store, wherever its versions are. The newest version decides whether a thread is open."""

from __future__ import annotations

from collections.abc import Iterable

from hyphae.errors import HyphaeError, NotFoundError, RecordError, unreadable
from hyphae.records import Record
from hyphae.records.names import name_key
from hyphae.records.thread_version import Version
from hyphae.store.layout import ACTIVE, HISTORY
from hyphae.store.store import Store
from hyphae.system.files import MIB, read_file
from hyphae.threads import find
from hyphae.threads.ownership import Ownership

# A capsule that someone typed with no time sorts last, but no old closing of its name hides it.
UNDATED = 1 << 62


class Catalog:
    def __init__(self, store: Store, *names: str) -> None:
        """Finds the open threads, and all versions of those that are named."""
        self.store, self.ownership = store, Ownership(store)
        self.here = store.content_folder
        self.folders = store.folders()
        # Where capsules are tracked files, those on the state ref only back them up.
        self.backup = store.state.folder if store.tracks_content else None
        self._on_branches = find.on_branches(store)
        found = [version for folder in self.folders for version in find.in_folder(store, folder, ACTIVE)]
        found += self._on_branches
        self._keys = {version.key for version in found} | set(map(name_key, names))
        found += [version for folder in self.folders for version in find.deciding_history(store, folder, self._keys)]
        self.versions = self._group(found)
        self._drop_deleted()

    def open_threads(self) -> list[Version]:
        """The newest version of each, newest first."""
        return _newest_first(versions[0] for versions in self.versions.values() if versions[0].is_open)

    def closings(self) -> list[Version]:
        """Every closing on record, latest first. This reads the whole history."""
        found = [version for folder in self.folders for version in find.in_folder(self.store, folder, HISTORY)]
        found += [version for version in self._on_branches if version.closed_at]
        distinct = {(version.key, version.closed_at): version for version in reversed(found)}
        return sorted(distinct.values(), key=lambda version: (-version.closed_at, version.key))

    def named(self, name: str) -> list[Version]:
        """A thread's versions, newest first."""
        key = name_key(name)
        if key not in self._keys and key not in self.versions:
            self._keys.add(key)
            found = (version for folder in self.folders for version in find.deciding_history(self.store, folder, {key}))
            self.versions |= self._group([version for version in found if version.key == key])
        return self.versions.get(key, [])

    def writable(self, name: str) -> list[Version]:
        """The versions that a save replaces: those in this work tree, also outside a sparse checkout."""
        versions = self.named(name)
        here = [version for version in versions if version.folder == self.here]
        if self.store.repo.is_sparse and self.store.tracks_content:
            files = {version.file for version in here}
            here += [version for version in versions if "HEAD" in version.refs and version.file not in files]
        return sorted(here, key=self._rank)

    def is_in_present_run(self, version: Version) -> bool:
        """False for a version from before the thread was closed and its name used afresh."""
        return not any(other.closed_at > version.time for other in self.named(version.name))

    def not_found(self, name: str) -> HyphaeError:
        """The error for a name that no thread has, with the likeliest cause or the nearest name."""
        import difflib

        from hyphae.records.names import name_from_file
        from hyphae.store.journal import Journal
        from hyphae.text.lines import command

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
        from hyphae.records.capsule import read_capsule

        try:
            return read_capsule(self.content(version), version.file.rpartition("/")[2])
        except RecordError as error:
            raise unreadable(self.store.display(f"{version.folder}/{version.file}"), error) from None

    def content(self, version: Version) -> bytes:
        if version.blob:
            from hyphae.git.objects import read_blobs

            data = read_blobs(self.store.repo, [version.blob], MIB).get(version.blob)
        else:
            data = read_file(f"{version.folder}/{version.file}")
        if data is None:
            raise HyphaeError(f"The thread '{version.name}' changed while it was being read.", "Try again.")
        return data

    def read_merged(self, versions: list[Version]) -> Record:
        """One capsule with the words of all: two files may hold one thread, as `Retry.yaml` and `retry.yml` do."""
        capsule = self.read(versions[0])
        for twin in versions[1:]:
            from hyphae.records.merge import merge_records

            try:
                capsule = merge_records(None, capsule, self.read(twin))
            except RecordError as error:
                raise HyphaeError(f"The files of the thread '{twin.name}' cannot be merged: {error}.") from None
        return capsule

    def read_whole(self, newest: Version) -> Record:
        """A version, merged with any stray edits of it in the same folder or on the same branch."""
        beside = self.writable(newest.name)
        if newest not in beside:
            beside = [
                version
                for version in self.named(newest.name)
                if version.folder == newest.folder and set(newest.refs[:1]) <= set(version.refs)
            ]
        return self.read_merged([newest, *stray_edits(newest, beside)])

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
        distance = 0 if version.folder == self.here else 1 if "HEAD" in version.refs else 2 if version.folder else 3
        distance = 4 if version.folder == self.backup else distance
        return (-time, version.is_open, distance, -version.written_at, version.stamp, version.file)

    def _drop_deleted(self) -> None:
        """Forget a thread whose capsule was deleted on purpose, though merged branches or the back-up still hold it."""
        suspects = {
            key: versions
            for key, versions in self.versions.items()
            if versions[0].folder != self.here and versions[0].is_open
            if all(version.blob or version.folder == self.backup for version in versions)
        }
        if not (suspects and self.store.tracks_content):
            return
        from hyphae.store.branches import unmerged

        refs = {ref for versions in suspects.values() for version in versions for ref in version.refs}
        live = unmerged(self.store, refs) if refs else set()
        deleted: list[str] | None = None
        for key, versions in suspects.items():
            if any(live.intersection(version.refs) for version in versions):
                continue
            copies = [version.file for version in versions if version.folder and version.is_open]
            if copies and deleted is None:
                deleted = self._deleted_copies()
            if all(file in (deleted or ()) for file in copies):
                del self.versions[key]

    def _deleted_copies(self) -> list[str]:
        from hyphae.store.state.deletions import deleted_copies

        copies = find.in_folder(self.store, self.store.state.folder, ACTIVE)
        return deleted_copies(self.store, {version.file: version for version in copies})


def holding_branch(store: Store, version: Version) -> str:
    """The branch to switch to or pull for a version that this work tree lacks."""
    if not version.refs or "HEAD" in version.refs:
        return ""
    for ref in version.refs:
        place, _, name = ref.removeprefix("refs/").partition("/")
        if version.branch == (name.partition("/")[2] if place == "remotes" else name):
            return version.branch
    from hyphae.store.branches import branch_name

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
