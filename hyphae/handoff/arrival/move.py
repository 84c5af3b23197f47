"""A move: all that an arrival changes in a clone, each thing with its value before and after.

It is recorded before anything is touched. Making it twice gives the same clone, and making its reverse undoes it.
Each record is a folder under the git directory:

    move.json     the move, and how far it has come
    files/        the files that it replaced, byte for byte, unless the index had those very bytes
    staged/       what was staged for a file that is set aside, where that differs from the file
    work.bundle   the commits that left their branch, and the index, safe from git's gc
"""

import contextlib
import json
import os
import shutil
import time
from dataclasses import dataclass, field, fields
from typing import Any

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.bundle import make_bundle, stack_commits, unbundle
from hyphae.git.index import index_entries
from hyphae.git.objects import writing_to
from hyphae.git.repo import Repo
from hyphae.git.status import read_on_disk
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion
from hyphae.git.work_tree.writer import ANY_SIZE, ChangedMeanwhileError
from hyphae.machine.set_aside import (
    DETACHED_TIP,
    PLACED,
    STARTED,
    UNDONE,
    OnlyCopy,
    is_merging,
    lost_to_abort,
    only_copy_in,
    still_missing,
    work_tree_name,
)
from hyphae.records.shapes import from_json, to_json
from hyphae.store.layout import PrivateFiles
from hyphae.system.files import list_folder, load_json, read_file, remove_folder, scratch_folder, write_file
from hyphae.work.manifest import TakeOver

KEPT_DAYS = 30  # for a record that holds no only copy


@dataclass
class Side:
    """How the things that a move touches stand on one side of it. An empty text is a thing that does not exist."""

    branch: str  # empty for a detached HEAD
    head: str
    branches: dict[str, str] = field(default_factory=dict)
    tracking_refs: dict[str, str] = field(default_factory=dict)
    config: dict[str, str] = field(default_factory=dict)
    refspecs: dict[str, str] = field(default_factory=dict)  # a fetch refspec, and the remote that has it
    index: dict[str, str] = field(default_factory=dict)  # a path in conflict has none here, but its `stages`
    stages: dict[str, list[str]] = field(default_factory=dict)
    intent_to_add: dict[str, str] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # the entries whose files a sparse checkout leaves out
    files: dict[str, FileVersion] = field(default_factory=dict)
    folders: dict[str, int] = field(default_factory=dict)  # those above the files, with their permissions
    git_files: dict[str, str] = field(default_factory=dict)  # the text of MERGE_HEAD and the like
    stashes: dict[str, str] = field(default_factory=dict)  # each commit with its message, the oldest first
    carried: dict[str, str] = field(default_factory=dict)  # the blob of each carried file that counts as seen
    patterns: list[str] = field(default_factory=list)  # of `carry`
    excludes: list[str] = field(default_factory=list)  # lines of .git/info/exclude
    take_overs: dict[str, TakeOver | None] = field(default_factory=dict)


@dataclass
class Move:
    key: str  # the branch that arrives, as a parcel files it
    before: Side
    after: Side

    @property
    def touches_work(self) -> bool:
        """Whether the user would see a change, as against one to tracking refs, settings and hyphae's notes."""
        before, after = self.before, self.after
        is_elsewhere = (before.branch, before.head) != (after.branch, after.head)
        return is_elsewhere or bool(after.branches or after.index or after.files or after.stashes or after.git_files)

    def reversed(self) -> "Move":
        return Move(self.key, self.after, self.before)


@dataclass
class MoveRecord:
    folder: str
    move: Move
    work_tree: str
    state: str
    only_copy: OnlyCopy
    undoes: str = ""  # the name of the record that this one reverses
    run: str = ""  # the same for the moves of one command, which `--undo` reverses together
    run_in: str = ""  # the work tree that the command was given in
    made_work_tree: bool = False
    at_risk: list[str] = field(default_factory=list)  # files whose only copy is here if its merge is given up

    @property
    def name(self) -> str:
        return os.path.basename(self.folder)

    @property
    def is_half_done(self) -> bool:
        return self.state in (STARTED, PLACED)

    @property
    def copies(self) -> list[str]:
        """The folders that hold the files of its two sides."""
        return [f"{os.path.dirname(self.folder)}/{name}/files" for name in (self.name, self.undoes) if name]

    def set_state(self, state: str) -> None:
        self.state = state
        saved = {name: value for name, value in vars(self).items() if name != "folder"}
        write_file(f"{self.folder}/move.json", json.dumps(saved, default=_fields))

    def bring_objects_back(self, repo: Repo) -> None:
        """After a gc, the bundle is the only place that has them."""
        try:
            if bundle := read_file(f"{self.folder}/work.bundle", ANY_SIZE):
                unbundle(repo, bundle)
        except RecordError as error:
            raise HyphaeError(
                f"The work that was set aside cannot be read: {error}.", f"Its files are in {self.folder}/files"
            ) from None


def records_of(repo: Repo) -> list[MoveRecord]:
    """Those of all work trees that have not been undone, the newest first."""
    parent = PrivateFiles(repo).set_aside
    loaded = ((f"{parent}/{name}", load_json(f"{parent}/{name}/move.json")) for name in reversed(list_folder(parent)))
    records = [_record(folder, saved) for folder, saved in loaded if saved and saved["state"] != UNDONE]
    undone = {record.undoes for record in records}
    return [record for record in records if record.name not in undone]


def start_record(repo: Repo, move: Move, only_copy: OnlyCopy, **about: Any) -> MoveRecord:
    """Put away what `move` will replace, and note that it has begun. `about` holds further fields of the record."""
    parent = PrivateFiles(repo).set_aside
    # Numbered, since the order must hold whatever the clock does.
    number = max((int(name[:6]) for name in list_folder(parent) if name[:6].isdecimal()), default=0) + 1
    _note_aborted_merges(repo)
    _remove_expired(repo, parent)
    folder = f"{parent}/{number:06}-{time.strftime('%Y-%m-%d')}"
    os.makedirs(folder, mode=0o700)
    try:
        record = MoveRecord(folder, move, work_tree_name(repo), STARTED, only_copy, **about)
        _keep_files(repo, record)
        _keep_objects(repo, record)
        record.set_state(STARTED)
    except BaseException:
        remove_folder(folder)
        raise
    return record


def mark_undone(folder: str) -> None:
    if saved := load_json(f"{folder}/move.json"):
        _record(folder, saved).set_state(UNDONE)


def _fields(part: object) -> dict[str, Any]:
    """A take-over is saved by its fields' names, where `json` would make a list of it."""
    return vars(part) | ({"take_overs": to_json(part.take_overs)} if isinstance(part, Side) else {})


def _record(folder: str, saved: dict[str, Any]) -> MoveRecord:
    sides = []
    for given in (saved["move"]["before"], saved["move"]["after"]):
        side = Side(**{its.name: given[its.name] for its in fields(Side) if its.name in given})
        side.files = {path: FileVersion(*version) for path, version in side.files.items()}
        take_overs = given.get("take_overs", {saved["move"]["key"]: None})
        side.take_overs = {key: its and from_json(TakeOver, its) for key, its in take_overs.items()}
        sides.append(side)
    read = {"folder": folder, "move": Move(saved["move"]["key"], *sides), "only_copy": only_copy_in(saved)}
    return MoveRecord(**{**saved, **read})


def _keep_files(repo: Repo, record: MoveRecord) -> None:
    before, precious = record.move.before, {*record.only_copy.files, *record.at_risk}
    files = FilesOnDisk(repo, record.at_risk).versions | before.files
    index = index_entries(repo, record.at_risk) | before.index
    for path, version in files.items():
        if version.is_file and (path in precious or version.blob != FileVersion(index.get(path, "")).blob):
            if objects.object_id(repo, data := read_on_disk(repo, path)) != version.blob:
                raise ChangedMeanwhileError([path])
            write_file(f"{record.folder}/files/{path}", data, version.permissions | 0o600, durable=path in precious)
    staged = {path: blob for path in precious if (blob := FileVersion(index.get(path, "")).blob)}
    committed = set(objects.list_files(repo, before.head).values()) if staged else set()
    contents = objects.read_blobs(repo, list(set(staged.values()) - committed), ANY_SIZE)
    for path, blob in staged.items():
        if blob != files.get(path, FileVersion()).blob and (content := contents.get(blob)) is not None:
            write_file(f"{record.folder}/staged/{path}", content)


def _keep_objects(repo: Repo, record: MoveRecord) -> None:
    before, after = record.move.before, record.move.after
    tips = {ref: commit for ref, commit in before.branches.items() if commit}
    moved = {*before.branches, *before.tracking_refs}
    known = [commit for ref, commit in repo.refs().items() if ref not in moved] + list(after.branches.values())
    if any(record.only_copy):  # it must outlast any branch
        known = [commit for ref, commit in repo.refs().items() if ref.startswith("refs/remotes/") and ref not in moved]
    with scratch_folder(PrivateFiles(repo).tmp, "objects") as scratch:
        os.mkdir(f"{scratch}/pack")
        repo = writing_to(repo, scratch)
        if before.index or not before.branch:
            tips[DETACHED_TIP] = stack_commits(repo, [(before.head, [before.index])])[0][-1]
        if tips:
            write_file(f"{record.folder}/work.bundle", make_bundle(repo, tips, known))


def _note_aborted_merges(repo: Repo) -> None:
    """For good, since the next arrival may make the same merge without those edits."""
    parent = PrivateFiles(repo).set_aside
    for folder in (f"{parent}/{name}" for name in list_folder(parent)):
        if lost := lost_to_abort(repo, saved := load_json(f"{folder}/move.json")):
            record = _record(folder, saved)
            record.only_copy.files.extend(lost)
            record.at_risk = []
            record.set_state(record.state)


def _remove_expired(repo: Repo, parent: str) -> None:
    for folder in (f"{parent}/{name}" for name in list_folder(parent)):
        with contextlib.suppress(OSError):
            if time.time() - os.stat(folder).st_mtime > KEPT_DAYS * 86400:
                saved = load_json(f"{folder}/move.json")
                is_damaged = not saved and os.path.exists(f"{folder}/move.json")
                is_needed = saved.get("state") in (STARTED, PLACED) or is_damaged
                is_needed = is_needed or bool(saved.get("at_risk") and is_merging(repo, saved))
                if not (is_needed or any(still_missing(repo, folder, only_copy_in(saved)))):
                    shutil.rmtree(folder)
