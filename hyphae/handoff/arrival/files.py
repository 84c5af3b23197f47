"""What an arrival does to the index and the files, path by path, and which local changes are in its way."""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.git.status import Change, Status
from hyphae.git.work_tree.changes import FILE, SUBMODULE, read_on_disk
from hyphae.git.work_tree.commits import changes_between
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion, obstacles
from hyphae.git.work_tree.refs import history_has_blob
from hyphae.handoff.arrival.incoming import Incoming
from hyphae.handoff.arrival.move import Move
from hyphae.handoff.arrival.release import Released
from hyphae.store.layout import STORE, in_store, is_content
from hyphae.store.merging import merge_versions
from hyphae.store.state_ref import PULLED
from hyphae.system.files import MIB


class FilePlan:
    """Fills in the `index` and `files` of a move whose heads are known."""

    def __init__(
        self, repo: Repo, move: Move, incoming: Incoming, status: Status, released: Released, *, force: bool
    ) -> None:
        """With `force`, changes that are in the way are set aside too. Ignored files never are."""
        self._repo, self._move, self._incoming, self._changes = repo, move, incoming, status.changes
        empty = objects.empty_tree(repo)
        self._committed = changes_between(repo, move.before.head or empty, move.after.head or empty)
        self.changed: list[str] = []  # the user's changes that are in the way
        self.unlisted: list[str] = []  # files in the way that `git status` does not show
        self.set_aside: list[str] = []
        arriving = dict.fromkeys([*self._committed, *incoming.staged, *incoming.unstaged, *incoming.intents])
        incoming.check_paths({path: self._wanted(path)[1] for path in arriving})
        # A plain fast-forward carries other changes along, as a pull does. Anything more would mix two pieces of work.
        brings_commits = bool(incoming.work) and move.before.head != move.after.head
        needs_clean_tree = incoming.has_changes or brings_commits or move.before.branch != move.after.branch
        local = {path: change for path, change in self._changes.items() if not (in_store(path) or change.is_repo)}
        examined = [p for p, c in local.items() if c.is_staged or not c.is_untracked or released.may_cover(p)]
        self._disk = FilesOnDisk(repo, {*arriving, *examined})
        free = {path for path in examined if released.covers(path, *self._entries(local[path]))}
        mixed_in = [p for p, c in local.items() if (c.is_staged or not c.is_untracked) and p not in released.held]
        paths = dict.fromkeys([*arriving, *sorted(free), *(mixed_in if needs_clean_tree else [])])
        self._plan(list(paths), set(paths) if force else free)

    def _plan(self, paths: list[str], may_set_aside: set[str]) -> None:
        wanted = {path: self._wanted(path) for path in paths}
        to_write = set(self._disk.differing({path: [file] for path, (_, file) in wanted.items()}))
        shown = {path for path in paths if path in self._changes and not self._changes[path].is_repo}
        # Status calls these clean, or does not list them: they are ignored, skipped, or outside a sparse checkout.
        hidden = set(self._disk.differing({path: [FileVersion(self._in_index(path))] for path in to_write - shown}))
        for path, (entry, file) in wanted.items():
            if path in shown and _would_lose(self._changes[path], entry, file, overwrites=path in to_write):
                if merged := self._merged_store_file(self._changes[path], file):
                    file = merged
                    to_write.add(path)
                else:
                    (self.set_aside if path in may_set_aside else self.changed).append(path)
            elif path in hidden and self._disk.versions[path].entry:
                self.unlisted.append(path)
            self._note_index(path, entry, needs_refresh=path in to_write)
            indexed = FileVersion(self._in_index(path))
            if path in to_write or (SUBMODULE in (indexed.mode, file.mode) and indexed != file):
                found = self._disk.versions[path] if path in shown or path in hidden else indexed
                self._move.before.files[path], self._move.after.files[path] = found, file
        for path in obstacles(self._repo, self._move.after.files):
            (self.changed if path in self._changes else self.unlisted).append(path)

    def _note_index(self, path: str, entry: str, *, needs_refresh: bool) -> None:
        """A file that is written gets its entry anew, or git would trust the old one's size and time."""
        now = (self._in_index(path), self._changes[path].intent if path in self._changes else "")
        then = (entry, "" if entry else self._incoming.intents.get(path, ""))
        if needs_refresh or now != then:
            for side, (its_entry, intent) in ((self._move.before, now), (self._move.after, then)):
                side.index[path] = its_entry
                if intent:
                    side.intent_to_add[path] = intent

    def _wanted(self, path: str) -> tuple[str, FileVersion]:
        """A path's entry in the index, and its file, once the work has arrived."""
        incoming = self._incoming
        if path in incoming.staged:
            entry = incoming.staged[path].new
        elif path in incoming.unstaged:
            entry = incoming.unstaged[path].olds[0]
        elif path in self._committed:
            entry = self._committed[path].new
        else:
            entry = self._changes[path].in_head if path in self._changes else ""
        return entry, incoming.file_at(path) if path in incoming.unstaged else FileVersion(entry)

    def _in_index(self, path: str) -> str:
        if path in self._changes:
            return self._changes[path].in_index
        diffs = (self._committed, self._incoming.staged, self._incoming.unstaged)
        return next((diff[path].olds[0] for diff in diffs if path in diff), "")

    def _entries(self, change: Change) -> tuple[str, str]:
        if not change.is_unstaged:
            return change.in_index, change.in_index
        blob = self._disk.versions[change.path].blob
        return change.in_index, f"{change.file_mode} {blob}" if change.file_mode and blob else ""

    def _merged_store_file(self, change: Change, incoming: FileVersion) -> FileVersion | None:
        """A thread that is uncommitted here and changed there is merged, as it would be on the state ref."""
        repo, name, found = self._repo, change.path.removeprefix(f"{STORE}/"), self._disk.versions[change.path]
        if not (in_store(change.path) and is_content(name)) or found.mode not in ("", FILE):
            return None
        # The state ref keeps every version that went, and the other machine began from the last of them.
        if incoming.entry and found.entry and history_has_blob(repo, repo.refs().get(PULLED, ""), found.blob, name):
            return incoming
        base = FileVersion(change.in_head)
        blobs = objects.read_blobs(repo, list(filter(None, (base.blob, incoming.blob))), MIB)
        if None in blobs.values():
            return None
        ours = read_on_disk(repo, change.path) if found.entry else None
        try:
            merged = merge_versions(name, blobs.get(base.blob), ours, blobs.get(incoming.blob))
        except RecordError:
            return None
        blob = objects.write_blobs(repo, {name: merged})[name]
        return FileVersion(f"{FILE} {blob}", raw=True) if blob else FileVersion()


def _would_lose(change: Change, entry: str, file: FileVersion, *, overwrites: bool) -> bool:
    """Whether a local change is gone once its path has this index entry and this file."""
    return (overwrites and change.is_unstaged) or (change.is_staged and change.in_index not in (entry, file.entry))
