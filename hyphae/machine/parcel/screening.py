"""Go through a clone's unfinished work, and hold back what may not or cannot travel."""

from __future__ import annotations

import os

from hyphae.git import objects
from hyphae.git.bundle import NewFile
from hyphae.git.status import Change
from hyphae.git.work_tree.changes import LINK, SUBMODULE, cleaned_ids, filters_of, read_on_disk
from hyphae.git.work_tree.commits import EntryChange, changes_in, messages_of
from hyphae.git.work_tree.files import is_unsafe_path
from hyphae.machine.parcel.secret_screen import SecretScreen
from hyphae.machine.parcel.selection import HeldCommit, Reason, Selection
from hyphae.machine.parcel.survey import Unfinished
from hyphae.records.parcel import CODE_LIMIT
from hyphae.store.layout import STORE
from hyphae.store.store import Store

LFS_POINTER = b"version https://git-lfs"
# Commits count against the limit once they are packed. Beyond this they are not even read.
MOST_COMMITTED_BYTES = 10 * CODE_LIMIT
MOST_REMEMBERED = 5000


def select(store: Store, works: list[Unfinished]) -> list[Selection]:
    selections = [Selection(work) for work in works]
    screen = _Screen(store)
    for selection in selections:
        for change in selection.work.changes:
            if reason := _reason_without_reading(selection.work, change, screen):
                selection.hold_file(change.path, reason)
        screen.check_commits(selection)
        _measure(selection)
    fit_files(selections, CODE_LIMIT)
    for selection in selections:
        _read_files(selection)
        screen.check_files(selection)
    screen.remember()
    return selections


def fit_files(selections: list[Selection], room: int) -> None:
    """Hold back files until the rest fit: any that cannot fit alone, then untracked ones, the largest first."""
    files = [(selection, change) for selection in selections for change in selection.changes.values()]
    sized = [(selection.sizes.get(change.path, 0), selection, change) for selection, change in files]
    total = sum(size for size, _, _ in sized)
    sized.sort(key=lambda item: (item[0] <= room, not item[2].is_untracked, -item[0]))
    for size, selection, change in sized:
        if total > room and size:
            selection.hold_file(change.path, Reason.TOO_LARGE)
            total -= size


def fit_commits(selection: Selection, changes: dict[str, dict[str, EntryChange]], room: int) -> int:
    """Hold back the commits from the first one whose files do not fit. Returns the room that is left."""
    blobs = list({blob: None for paths in changes.values() for c in paths.values() if (blob := _blob(c.new))})
    uncounted = {blob: size for blob, _, size in objects.describe(selection.repo, blobs)}
    for commit, paths in changes.items():
        sizes = {path: uncounted.pop(_blob(change.new), 0) for path, change in paths.items()}
        if sum(sizes.values()) > room:
            selection.hold_commit(HeldCommit(commit, Reason.TOO_LARGE, [max(sizes, key=sizes.__getitem__)]))
            break
        room -= sum(sizes.values())
    return room


def _reason_without_reading(work: Unfinished, change: Change, screen: SecretScreen) -> Reason | None:
    if work.operation:
        return Reason.OPERATION
    if change.is_unmerged or change.is_repo:
        return Reason.UNMERGED if change.is_unmerged else Reason.REPO
    if is_unsafe_path(change.path) or change.path.casefold().partition("/")[0] == STORE:
        return Reason.UNSAFE_NAME  # the other machine would refuse the whole parcel for it
    has_content = (change.is_staged and change.in_index) or (change.is_unstaged and change.file_mode)
    return Reason.SECRET_NAME if has_content and screen.refuses_name(change.path) else None


def _measure(selection: Selection) -> None:
    staged = {path: blob for path, c in selection.changes.items() if c.is_staged and (blob := _blob(c.in_index))}
    described = objects.describe(selection.repo, list(staged.values()))
    selection.sizes = sizes = {path: size for path, (_, _, size) in zip(staged, described, strict=True)}
    for path, change in list(selection.changes.items()):
        if change.is_unstaged and change.file_mode:
            try:
                sizes[path] = sizes.get(path, 0) + os.lstat(f"{selection.repo.root}/{path}").st_size
            except OSError:
                selection.hold_file(path, Reason.UNREADABLE)


def _read_files(selection: Selection) -> None:
    repo = selection.repo
    for path, change in list(selection.changes.items()):
        if change.is_unstaged and change.file_mode:
            try:
                selection.files[path] = file = NewFile(change.file_mode, read_on_disk(repo, path))
                selection.on_disk[path] = f"{file.mode} {objects.object_id(repo, file.data)}"
            except OSError:
                selection.hold_file(path, Reason.UNREADABLE)
    # A clean filter may encrypt, so only its output may leave. That of LFS would be a pointer to nothing.
    filters = filters_of(repo, [path for path, file in selection.files.items() if file.mode != LINK])
    selection.filtered = [path for path, driver in filters.items() if driver != "lfs"]
    blobs = cleaned_ids(repo, selection.filtered, write=True)
    contents = objects.read_blobs(repo, blobs, CODE_LIMIT)
    for path, blob in zip(selection.filtered, blobs, strict=True):
        if (data := contents.get(blob)) is None:
            selection.hold_file(path, Reason.TOO_LARGE)
        else:
            selection.files[path] = NewFile(selection.files[path].mode, data)


def _blob(entry: str) -> str:
    mode, _, blob = entry.partition(" ")
    return "" if mode == SUBMODULE else blob


class _Screen(SecretScreen):
    """Remembers the commits and contents that passed, since a parcel is made again after every change."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._store = store
        allowed_then, passed = store.cache.load("screened", ((), []))
        self._passed = dict.fromkeys(passed if self.allowed.issuperset(allowed_then) else [])
        self._loaded = len(self._passed)

    def remember(self) -> None:
        if len(self._passed) > self._loaded:
            self._store.cache.save("screened", (sorted(self.allowed), list(self._passed)[-MOST_REMEMBERED:]))

    def check_commits(self, selection: Selection) -> None:
        if not (commits := [commit for commit in selection.commits if commit not in self._passed]):
            return
        changes, messages = changes_in(selection.repo, commits), messages_of(selection.repo, commits)
        fit_commits(selection, changes, MOST_COMMITTED_BYTES)
        travelling = set(selection.commits)
        contents = self._read(selection, [c for commit in travelling for c in changes.get(commit, {}).values()])
        for commit in commits:
            if commit in travelling:
                found = {path: self._reason(selection, path, c, contents) for path, c in changes[commit].items()}
                reason = next(filter(None, found.values()), None)
                if reason or self.refuses_text(messages[commit]):
                    paths = [path for path, its_reason in found.items() if reason and its_reason is reason]
                    selection.hold_commit(HeldCommit(commit, reason or Reason.SECRET, paths))
                    travelling = set(selection.commits)
                else:
                    self._passed[commit] = None

    def check_files(self, selection: Selection) -> None:
        changes = dict(selection.changes)
        staged = {path: EntryChange([c.in_head], c.in_index) for path, c in changes.items() if c.is_staged}
        contents = self._read(selection, list(staged.values()))
        for path, change in changes.items():
            reason = self._reason(selection, path, staged[path], contents) if path in staged else None
            if not reason and path in selection.files:
                unstaged = EntryChange([change.in_head], selection.on_disk[path])
                reason = Reason.SECRET if self._has_secret(selection, unstaged, selection.files[path].data) else None
            if reason:
                selection.hold_file(path, reason)

    def _read(self, selection: Selection, changes: list[EntryChange]) -> dict[str, bytes | None]:
        blobs = {blob for change in changes if (blob := _blob(change.new))}
        return objects.read_blobs(selection.repo, list(blobs), MOST_COMMITTED_BYTES)

    def _reason(
        self, selection: Selection, path: str, change: EntryChange, contents: dict[str, bytes | None]
    ) -> Reason | None:
        blob = _blob(change.new)
        if not blob or blob in map(_blob, change.olds):
            return None
        if self.refuses_name(path):
            return Reason.SECRET_NAME
        if (data := contents.get(blob)) is None:
            return Reason.UNREADABLE
        if data.startswith(LFS_POINTER):
            return Reason.LFS
        return Reason.SECRET if self._has_secret(selection, change, data) else None

    def _has_secret(self, selection: Selection, change: EntryChange, data: bytes) -> bool:
        def earlier() -> list[bytes]:
            blobs = list(filter(None, map(_blob, change.olds)))
            return list(filter(None, objects.read_blobs(selection.repo, blobs, MOST_COMMITTED_BYTES).values()))

        key = " ".join([*change.olds, change.new])
        if key not in self._passed and self.refuses_content(data, earlier):
            return True
        self._passed[key] = None
        return False
