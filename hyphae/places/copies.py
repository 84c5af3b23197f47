"""Copies of the records that the remote's store lacks so far.

A branch can refuse hyphae's commit, lose it in a rebase, or be deleted. So a clone keeps a copy of each record that it
writes, and its parcel carries those. A copy counts until the remote's store has had the record: the default branch,
the state ref or the home's branch. From then on git decides about it, so that a `git rm` holds.
"""

import os
from functools import cached_property

from hyphae.errors import RecordError
from hyphae.git import objects, remotes
from hyphae.git.history.branches import bases_of
from hyphae.git.history.commit_changes import file_changes
from hyphae.git.repo import HEADS
from hyphae.parcel.received import parcels
from hyphae.records.capsule import Version, read_capsule, summarise_file
from hyphae.records.fields import TEXT_FIELDS
from hyphae.records.reader import time_of
from hyphae.store.branches import gone_branches, refs_as_fetched
from hyphae.store.cache import is_settled, section_for
from hyphae.store.layout import CONTENT_FOLDERS, STORE, is_capsule, is_content
from hyphae.store.notes import RECORDS, Notes
from hyphae.store.store import Store
from hyphae.system.files import MIB, file_id, list_folder, read_file, signature

MOST_COMMITS = 1000
TWIN = "--twin-"


def all_notes(store: Store) -> list[Notes]:
    """This clone's notes, then those in the other clones' parcels. None are merged: a reader looks at each."""
    return [store.notes, *(Notes(parcel.folder) for parcel in parcels(store))]


class Copies:
    def __init__(self, store: Store) -> None:
        self.store = store
        # Without --side, the state ref may hold a colleague's threads, or those of a set-up that was left.
        beside = [] if store.setup.is_side else [store.state.folder]
        folders = [store.private.kept, *(notes.path(RECORDS) for notes in all_notes(store)[1:]), *beside]
        self.folders = [folder for folder in folders if os.path.isdir(folder)]  # each is laid out like a store

    def names(self, folder: str, part: str) -> list[str]:
        """The files in one part of a folder, such as `active`, that still count."""
        path = f"{folder}/{part}"
        if not (names := [name for name in list_folder(path) if is_content(f"{part}/{name}")]) or not self._tips:
            return names
        # These files are replaced and never edited, so the folder's signature shows every change.
        changed = signature(os.lstat(path))
        return self.store.cache.remember(
            section_for("copies", path),
            (path, changed, self._tips),
            lambda: self._unpublished(folder, part, names),
            lambda _: is_settled(changed[0]),
        )

    def unpublished(self, records: dict[str, bytes]) -> dict[str, bytes]:
        """Those of these records, by their paths inside the store, that the remote's store has never had."""
        published = self._published if records and self._tips else {}
        doubtful = {
            name: published[name][0]
            for name, data in records.items()
            if name in published and objects.object_id(self.store.repo, data) not in published[name]
        }
        latest = objects.read_blobs(self.store.repo, list(set(doubtful.values())), MIB)
        return {
            name: data
            for name, data in records.items()
            if name not in published or (name in doubtful and not self._is_in(name, data, latest.get(doubtful[name])))
        }

    def _is_in(self, name: str, data: bytes, latest: bytes | None) -> bool:
        """Whether the published version was made from this one, or is this one after a filter such as git-crypt's."""
        try:
            return bool(latest) and covers(name, latest or b"", data)
        except RecordError:
            cleaned = self.store.repo.run("hash-object", "--stdin", f"--path={STORE}/{name}", stdin=data)
            return cleaned.text in self._published[name]

    def _unpublished(self, folder: str, part: str, names: list[str]) -> list[str]:
        records = {}
        for name in names:
            try:
                records[f"{part}/{name}"] = read_file(f"{folder}/{part}/{name}") or b""
            except RecordError as error:
                self.store.report_unreadable(f"{folder}/{part}/{name}", error)
        return [name.partition("/")[2] for name in self.unpublished(records)]

    @cached_property
    def _tips(self) -> list[str]:
        """The remote's store as last heard of."""
        store = self.store
        if store.setup.is_side:
            return [store.state.base] if store.state.base else []
        if store.is_home:
            return [tip] if (tip := home_tip(store)) else []
        return [base.commit for base in bases_of(store.repo, refs_as_fetched(store.repo))]

    @cached_property
    def _published(self) -> dict[str, list[str]]:
        """For each file of the remote's store, the blobs that it has been, newest first. Only new commits are read."""
        store, top = self.store, "" if self.store.setup.is_side else f"{STORE}/"
        read_up_to, published = store.cache.load(f"published{top[:-1]}", ([], {}))
        if read_up_to != self._tips:
            if read_up_to and self._has_dropped(read_up_to):
                read_up_to, published = [], {}
            revisions = [f"--max-count={MOST_COMMITS}", *self._tips, *(f"^{tip}" for tip in read_up_to)]
            files = [(one.path, one.new) for one in file_changes(store.repo, revisions, top or ".") if one.new]
            # The log leaves out what a merge wrote, and what lies beyond its limit.
            for tip in self._tips:
                files[:0] = objects.list_files(store.repo, tip, *(top + part for part in CONTENT_FOLDERS)).items()
            for path, blob in reversed(files):
                if is_content(name := path.removeprefix(top)):
                    published[name] = list(dict.fromkeys([blob, *published.get(name, [])]))
            store.cache.save(f"published{top[:-1]}", (self._tips, published))
        return dict(published)

    def _has_dropped(self, earlier_tips: list[str]) -> bool:
        """What a force-push has taken off a branch counts as never published. The state ref mends that by itself."""
        if self.store.setup.is_side:
            return False
        dropped = self.store.repo.run("rev-list", "--max-count=1", *earlier_tips, "--not", *self._tips)
        return bool(dropped.text or not dropped.ok)


def twin_name(name: str, place: str) -> str:
    """The name for a second version of one record among a clone's copies, as when two work trees have edited it."""
    return f"{os.path.splitext(name)[0]}{TWIN}{file_id('', place)[-8:]}.yaml"


def is_twin(name: str) -> bool:
    return TWIN in name


def home_destination(store: Store) -> str:
    """The ref on the remote that a home's checked-out branch goes to."""
    repo = store.repo
    remote, ref = remotes.upstream(repo, repo.branch())
    return ref if ref and remote == remotes.state_remote(repo) else HEADS + repo.branch()


def home_tip(store: Store) -> str:
    """Where the home's branch stands on the remote, as last heard; empty if the remote lacks it."""
    repo = store.repo
    tracking = remotes.tracking_ref(repo, remotes.state_remote(repo), home_destination(store))
    return "" if tracking in gone_branches(repo) else refs_as_fetched(repo).get(tracking, "")


def has_unpushed_capsules(store: Store) -> bool:
    """Whether the home's branch has commits to the store that its remote lacks."""
    repo, fetched = store.repo, home_tip(store)
    if store.setup.is_side or repo.head in ("", fetched):
        return False
    return bool(repo.run("rev-list", "-1", repo.head, *([f"^{fetched}"] if fetched else []), "--", STORE).out)


def covers(path: str, later: bytes, version: bytes) -> bool:
    """Whether `later` was made from another version of the record, so that this one has nothing to add."""
    if not is_capsule(path):
        return time_of(later) > time_of(version)
    new, old = (Version(summarise_file(data, path), path) for data in (later, version))
    if new.is_based_on(old) or (new.stamp == old.stamp and new.closed_at >= old.closed_at):
        return True
    # A merge names only what its newer side was saved from, and has the lines of both.
    ours, theirs = (read_capsule(data, path.partition("/")[2]) for data in (version, later))
    has_all = all(
        set(ours[key].splitlines()) <= set(theirs.get(key, "").splitlines()) for key in TEXT_FIELDS if key in ours
    )
    return new.time >= old.time and has_all
