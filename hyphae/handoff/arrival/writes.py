"""What a move writes, path by path: only what changes, so that all else stays as it is, whatever git sees of it."""

import os
from functools import cached_property, partial

from hyphae.errors import RecordError
from hyphae.git import objects
from hyphae.git.commits import EntryChange
from hyphae.git.index import index_entries, outside_sparse_rules, skipped_paths
from hyphae.git.repo import Repo
from hyphae.git.status import EXECUTABLE, FILE, SUBMODULE, Status, read_on_disk
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion, obstacles
from hyphae.handoff.arrival.combining import Trees, differences
from hyphae.handoff.arrival.incoming import Incoming
from hyphae.handoff.arrival.move import Move
from hyphae.records.capsule import read_capsule
from hyphae.records.names import name_key
from hyphae.store.journal import Journal
from hyphae.store.layout import STORE, PrivateFiles, in_store, is_content
from hyphae.store.merging import reconcile
from hyphae.store.store import Store
from hyphae.system.files import MIB
from hyphae.work.manifest import Work


class Writes:
    """Fills in the `files` and the `index` of a move that leads from `ours` to `trees`.

    The state of a work tree lacks the store's own files, what cannot travel, and what git ignores or was told to skip.
    Such a file may be in the way. The move then replaces it, and the caller decides whether it may.
    """

    def __init__(self, store: Store, repo: Repo, incoming: Incoming, move: Move, ours: Work, trees: Trees) -> None:
        self._store, self._repo, self._incoming, self._move, self._ours = store, repo, incoming, move, ours
        self.shown: list[str] = []  # in the way, and listed by `git status`
        self.hidden: list[str] = []
        self.submodules: list[str] = []  # those whose commit changes
        staged = differences(repo, ours.state.index, trees.index)
        incoming.check_paths({path: FileVersion(change.new) for path, change in staged.items()})
        self._plan_files(differences(repo, ours.state.work_tree, trees.work_tree))
        self._plan_index(staged, trees.conflicts)
        if repo.is_sparse and move.after.index:
            self._plan_sparse_paths()

    def _plan_files(self, changes: dict[str, EntryChange]) -> None:
        repo, before, after, work = self._repo, self._move.before, self._move.after, self._incoming.work
        raw = {*(work.raw if work else ()), *self._ours.raw}.intersection(self._incoming.changed)
        wanted = {path: FileVersion(change.new, path in raw and bool(change.new)) for path, change in changes.items()}
        self._incoming.check_paths(wanted)
        disk = FilesOnDisk(repo, wanted)
        to_write = disk.differing({path: [version] for path, version in wanted.items()})
        for path in to_write:
            before.files[path] = found = disk.versions[path]
            after.files[path] = _with_permissions_of(found, FileVersion(changes[path].olds[0]), wanted[path])
        for path in disk.differing({path: [FileVersion(changes[path].olds[0]), FileVersion()] for path in to_write}):
            if merged := self._merged_record(path, changes[path]):
                before.files |= FilesOnDisk(repo, merged.keys() - {path}).versions
                after.files |= merged
            else:
                self._note_in_the_way(path)
        for path, change in changes.items():
            old = FileVersion(change.olds[0])
            if SUBMODULE in (old.mode, wanted[path].mode):
                before.files[path] = old if old.mode == SUBMODULE else disk.versions[path]
                after.files[path] = wanted[path]
                if wanted[path].mode == old.mode and os.path.exists(f"{repo.root}/{path}/.git"):
                    self.submodules.append(path)
        for path in obstacles(repo, after.files):
            self._note_in_the_way(path)
            if path in self.shown:
                before.files[path], after.files[path] = FilesOnDisk(repo, [path]).versions[path], FileVersion()

    def _note_in_the_way(self, path: str) -> None:
        change = self._status.changes.get(path)
        (self.shown if change and not change.is_repo else self.hidden).append(path)

    @cached_property
    def _status(self) -> Status:
        return Status(self._repo)

    def _plan_index(self, staged: dict[str, EntryChange], conflicts: dict[str, list[str]]) -> None:
        """A file that is written gets its entry anew, or git would trust the old one's size and time."""
        before, after, incoming = self._move.before, self._move.after, self._incoming
        ours, touched = self._ours.intent_to_add, {*after.files, *incoming.changed}
        intents = {
            p: mode for p, mode in ours.items() if p not in touched and os.path.lexists(f"{self._repo.root}/{p}")
        }
        intents |= incoming.work.intent_to_add if incoming.work else {}
        retold = {path for path in (*ours, *intents) if ours.get(path) != intents.get(path)}
        incoming.check_paths(dict.fromkeys(intents, FileVersion()))
        for path, entry in index_entries(self._repo, {*staged, *after.files, *conflicts, *retold}).items():
            before.index[path] = found = "" if path in ours else entry
            after.index[path] = "" if path in conflicts else staged[path].new if path in staged else found
            if path in ours:
                before.intent_to_add[path] = ours[path]
            if path in conflicts:
                after.stages[path] = conflicts[path]
            elif path in intents and not after.index[path]:
                after.intent_to_add[path] = intents[path]

    def _plan_sparse_paths(self) -> None:
        """Outside a sparse checkout, a new file is written only if the index would not have its content."""
        repo, before, after = self._repo, self._move.before, self._move.after
        before.skipped = sorted(skipped_paths(repo).intersection(before.index))
        for path in outside_sparse_rules(repo, after.index, PrivateFiles(repo).tmp).intersection(after.files):
            if not before.files[path].entry and after.files[path].entry == after.index[path]:
                del before.files[path], after.files[path]
                after.skipped.append(path)
        after.skipped += [path for path in before.skipped if path not in after.files]

    def _merged_record(self, path: str, change: EntryChange) -> dict[str, FileVersion]:
        """A thread that is uncommitted here and changed there is merged by field. Returns the files to write."""
        repo, name = self._repo, path.removeprefix(f"{STORE}/")
        if not (in_store(path) and is_content(name)) or self._move.before.files[path].mode != FILE:
            return {}
        base, theirs = (FileVersion(entry).blob for entry in (change.olds[0], change.new))
        blobs, ours = objects.read_blobs(repo, list(filter(None, (base, theirs))), MIB), read_on_disk(repo, path)
        if None in blobs.values():
            return {}
        try:
            merged = reconcile(name, blobs.get(base), ours, blobs.get(theirs), earlier=partial(self._saves, name, ours))
        except RecordError:
            return {}
        written = objects.write_blobs(repo, merged).items()
        return {f"{STORE}/{file}": FileVersion(blob and f"{FILE} {blob}", raw=bool(blob)) for file, blob in written}

    def _saves(self, name: str, capsule: bytes) -> list[bytes]:
        return Journal(self._store.private, "threads").versions(name_key(read_capsule(capsule, name)["thread_name"]))


def _with_permissions_of(found: FileVersion, old: FileVersion, new: FileVersion) -> FileVersion:
    """Only the run bit travels, so a file that is replaced keeps the rest, such as being private."""
    if not found.permissions or new.mode not in (FILE, EXECUTABLE):
        return new
    if new.mode == old.mode:
        return new._replace(permissions=found.permissions)
    run_bits = (found.permissions & 0o444) >> 2 if new.mode == EXECUTABLE else 0
    return new._replace(permissions=found.permissions & ~0o111 | run_bits)
