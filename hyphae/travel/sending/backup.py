"""Copy tracked capsules to the state ref, so that they reach other machines even if their branch does not.

A branch can refuse hyphae's commit, lose it in a rebase, or be deleted. Other machines read the copies where they lie,
and never write them into a work tree.
"""

from __future__ import annotations

import os

from hyphae.errors import RecordError
from hyphae.git import objects
from hyphae.git.attributes import LFS, filters_of
from hyphae.git.history.commit_changes import file_changes
from hyphae.machine.stranded import backup_mark
from hyphae.records.thread_version import Version, summarise_file
from hyphae.store.commit_checks import fit_to_send, uncommitted
from hyphae.store.layout import ACTIVE, HISTORY, KEEP, KNOWLEDGE, SAMPLE_PATHS, STORE, is_content
from hyphae.store.state.deletions import deleted_copies
from hyphae.store.store import Store, first_symlink
from hyphae.system.files import MIB, read_file, read_text, write_file
from hyphae.threads import find

MOST_REMEMBERED = 5000
COMMITTED = ""  # in place of a folder
DECLINED = "!"  # before the mark of a committed file that may not be copied


class Source:
    """A file to copy. `folder` is its work tree's store, or COMMITTED if a commit holds it."""

    def __init__(self, folder: str, name: str, data: bytes) -> None:
        self.folder, self.name, self.data = folder, name, data
        self.mark = backup_mark(name, data)


class Backup:
    """What the state ref lacks of a work tree's store. Making one changes nothing; `write` does."""

    def __init__(self, store: Store, changed: list[str], *, with_nodes: bool = False) -> None:
        """`changed` are the store's uncommitted files."""
        self.store = store
        self.folders = (ACTIVE, HISTORY, KNOWLEDGE) if with_nodes else (ACTIVE, HISTORY)
        self.removals: list[str] = []
        self._files: list[Source] = []
        # Each version is dealt with once, so that an old branch does not bring a removed copy back.
        self._seen = dict.fromkeys(read_text(store.private.backed_up).split())
        if store.tracks_content:
            self._copies = {copy.file: copy for copy in find.in_folder(store, store.state.folder, ACTIVE)}
            self._add_work_tree(store.folder, changed)
            self.removals = deleted_copies(store, self._copies)

    @property
    def is_due(self) -> bool:
        return bool(self.removals or self._files) and not is_encrypted(self.store)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(file.name for file in self._files))

    def lacks_any(self, changed: list[str]) -> bool:
        """Whether the remote's state ref lacks any of these uncommitted files."""
        waiting = {*self.names, *self.removals, *self.store.state.unsent()}
        return any(name in waiting or not self._is_copied(name) for name in changed if name != KEEP)

    def add_other_work_trees(self) -> None:
        repo = self.store.repo
        for root in repo.work_trees() if self.store.tracks_content else []:
            if root != repo.root and os.path.isdir(f"{root}/{STORE}"):
                other = repo.linked(root)
                self._add_work_tree(f"{root}/{STORE}", uncommitted(Store(other, other)))

    def add_unpushed_commits(self, *tips: str) -> None:
        """Add what the commits of `tips` that no remote has did to the store."""
        repo = self.store.repo
        changes = file_changes(repo, [*tips, "--not", "--remotes"], STORE) if self.store.tracks_content else []
        latest = {change.path[len(STORE) + 1 :]: change.new for change in reversed(changes)}
        wanted = {name: blob for name, blob in latest.items() if blob and self._is_copied(name)}
        blobs = objects.read_blobs(repo, list(set(wanted.values())), MIB)
        known = set(self.names)
        for name, blob in wanted.items():
            if (data := blobs.get(blob)) and name not in known and name not in self.removals:
                self._add(COMMITTED, name, data)

    def write(self) -> list[str]:
        """Put the copies into the state folder, and return their names. They leave with the next send."""
        if not self.is_due:
            return []
        from hyphae.travel.sending.backup_copy import write_copy

        store, written = self.store, []
        with store.lock:
            for name in self.removals:
                store.state.write(name, None)
            fit = {folder: self._fit(folder) for folder in {file.folder for file in self._files}}
            for file in self._files:
                if file.name in fit[file.folder]:
                    written += [file.name] if write_copy(store, file.name, file.data) else []
                    self._seen[file.mark] = None
                elif file.folder == COMMITTED:  # it travels with the user's own commit, so no push need try again
                    self._seen[DECLINED + file.mark] = None
            write_file(store.private.backed_up, "\n".join(list(self._seen)[-MOST_REMEMBERED:]), durable=False)
        return list(dict.fromkeys(written))

    def _add_work_tree(self, folder: str, changed: list[str]) -> None:
        store, copies = self.store, self._copies
        if first_symlink(folder, f"{ACTIVE}/"):
            return
        open_here = {version.file: version for version in find.in_folder(store, folder, ACTIVE)}
        newer = [
            file
            for file, version in open_here.items()
            if not store.identity.is_elsewhere(version.machine, version.author)
            if file not in copies or version.time > copies[file].time
        ]
        if newer and not set(newer) <= set(changed):
            newer = self._less_ignored(folder, newer, changed)
        maybe_closed = {copy.key for file, copy in copies.items() if file not in open_here}
        closings = find.deciding_history(store, folder, maybe_closed) if maybe_closed else []
        ending = [closing.file for closing in closings if self._ends_a_copy(closing)]
        for name in dict.fromkeys([*filter(self._is_copied, changed), *newer, *ending]):
            if (data := _read(folder, name)) is not None:
                self._add(folder if name in changed else COMMITTED, name, data)

    def _less_ignored(self, folder: str, names: list[str], changed: list[str]) -> list[str]:
        """Leave out what was dealt with before, and what the user has told git to ignore."""
        marks = {name: backup_mark(name, _read(folder, name) or b"") for name in names}
        unseen = [name for name, mark in marks.items() if self._seen.keys().isdisjoint((mark, DECLINED + mark))]
        if not unseen:
            return []
        tracked = objects.list_files(self.store.repo, self.store.repo.linked(os.path.dirname(folder)).head, STORE)
        return [name for name in unseen if name in changed or f"{STORE}/{name}" in tracked]

    def _ends_a_copy(self, closing: Version) -> bool:
        return any(copy.key == closing.key and copy.time <= closing.time for copy in self._copies.values())

    def _add(self, folder: str, name: str, data: bytes) -> None:
        if (file := Source(folder, name, data)).mark not in self._seen:
            self._files.append(file)

    def _is_copied(self, name: str) -> bool:
        return name.partition("/")[0] in self.folders and name != KEEP and is_content(name)

    def _fit(self, folder: str) -> set[str]:
        """The names that hold no secret and can be read. Uncommitted files that fail are named in a notice."""
        from hyphae.store.allowed_secrets import record_holds_secret, text_holds_secret

        files = {file.name: file.data for file in self._files if file.folder == folder}
        if folder != COMMITTED:
            return set(fit_to_send(self.store, folder, list(files)))
        return {
            name
            for name, data in files.items()
            if _is_readable(name, data)
            if not (text_holds_secret(self.store, os.path.basename(name)) or record_holds_secret(self.store, data))
        }


def is_encrypted(store: Store) -> bool:
    """Whether a filter such as git-crypt's changes capsules as they are committed. A copy would go around it."""
    return bool(filters_of(store.repo, SAMPLE_PATHS) - {LFS})


def back_up(store: Store) -> list[str]:
    """Copy this work tree's capsules in the default set-up. Call it before they are committed."""
    return Backup(store, uncommitted(store)).write() if store.commits_on_branch else []


def _read(folder: str, name: str) -> bytes | None:
    try:
        return None if first_symlink(folder, name) else read_file(f"{folder}/{name}")
    except RecordError:
        return None  # whoever lists or commits the file names it


def _is_readable(name: str, data: bytes) -> bool:
    from hyphae.records.node import read_node

    try:
        return bool(read_node(data, name) if name.startswith(KNOWLEDGE) else summarise_file(data, name))
    except RecordError:
        return False
