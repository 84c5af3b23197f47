"""The record of each move, with the work that it put away. Each is a folder under the git directory:

move.json     the move, and how far it has come
files/        plain copies of the uncommitted files that it replaced
work.bundle   the commits that left their branch, the index and those files, safe from git's gc
"""

from __future__ import annotations

import json
import os
import shutil
import time

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.bundle import make_bundle, scratch_folder, stack_commits, unbundle, writing_objects_to
from hyphae.git.repo import Repo
from hyphae.git.work_tree.changes import read_on_disk
from hyphae.git.work_tree.writer import ANY_SIZE
from hyphae.handoff.arrival.move import Move, move_from_json
from hyphae.store.private_files import PrivateFiles
from hyphae.system.files import list_folder, load_json, read_file, write_file

KEPT_DAYS = 30
STARTED, DONE, UNDONE = "started", "done", "undone"


class MoveRecord:
    def __init__(self, folder: str, move: Move, work_tree: str, state: str, undoes: str = "") -> None:
        """`undoes` names the record that this one reverses."""
        self.folder, self.move, self.work_tree, self.state, self.undoes = folder, move, work_tree, state, undoes

    @property
    def name(self) -> str:
        return os.path.basename(self.folder)

    def set_state(self, state: str) -> None:
        self.state = state
        saved = {"work_tree": self.work_tree, "state": state, "undoes": self.undoes, "move": self.move.as_json()}
        write_file(f"{self.folder}/move.json", json.dumps(saved))

    def bring_objects_back(self, repo: Repo) -> None:
        """After a gc, the bundle is the only place that has them."""
        before = self.move.before
        blobs = [entry.partition(" ")[2] for entry in before.index.values()] + [v.blob for v in before.files.values()]
        needed = list(filter(None, (before.head, *before.branches.values(), *blobs)))
        if not all(found for found, _, _ in objects.describe(repo, needed)):
            try:
                if bundle := read_file(f"{self.folder}/work.bundle", ANY_SIZE):
                    unbundle(repo, bundle)
            except RecordError as error:
                raise HyphaeError(
                    f"The work that was set aside cannot be read: {error}.", f"Its files are in {self.folder}/files"
                ) from None


def records_of(repo: Repo) -> list[MoveRecord]:
    """This work tree's, the newest first."""
    parent, records = PrivateFiles(repo).set_aside, []
    for name in reversed(list_folder(parent)):
        saved = load_json(f"{parent}/{name}/move.json")
        if saved.get("work_tree") == _work_tree_name(repo):
            move = move_from_json(saved["move"])
            records.append(MoveRecord(f"{parent}/{name}", move, saved["work_tree"], saved["state"], saved["undoes"]))
    return records


def start_record(repo: Repo, move: Move, undoes: str = "") -> MoveRecord:
    """Put away what `move` will replace, and note that it has begun."""
    parent = PrivateFiles(repo).set_aside
    _remove_expired(parent)
    # Numbered, since the order must hold whatever the clock does.
    number = max((int(name[:6]) for name in list_folder(parent) if name[:6].isdecimal()), default=0) + 1
    folder = f"{parent}/{number:06}-{time.strftime('%Y-%m-%d')}"
    os.makedirs(folder, mode=0o700)
    try:
        _keep_work(repo, move, folder)
        record = MoveRecord(folder, move, _work_tree_name(repo), STARTED, undoes)
        record.set_state(STARTED)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return record


def _keep_work(repo: Repo, move: Move, folder: str) -> None:
    before, after = move.before, move.after
    raw = {path: version for path, version in before.files.items() if version.raw and version.is_file}
    contents = objects.read_blobs(repo, [version.blob for version in raw.values()], ANY_SIZE)
    unstored = {path: read_on_disk(repo, path) for path, version in raw.items() if version.blob not in contents}
    for path, blob in objects.write_blobs(repo, dict(unstored)).items():
        if blob != raw[path].blob:
            raise HyphaeError(f"{path} changed just now.", "Nothing was written. Try again.")
    for path, version in raw.items():
        # The bundle, which is flushed to disk, has them too.
        write_file(f"{folder}/files/{path}", unstored.get(path) or contents.get(version.blob) or b"", durable=False)
    tips = {ref: commit for ref, commit in before.branches.items() if commit}
    moved = {*before.branches, *before.tracking_refs}
    kept_by_refs = [commit for ref, commit in repo.refs().items() if ref not in moved] + list(after.branches.values())
    with scratch_folder(PrivateFiles(repo).tmp, "objects") as scratch, writing_objects_to(repo, scratch):
        if before.files or before.index or not before.branch:
            files = {path: version.entry for path, version in before.files.items()}
            tips["refs/set-aside/work-tree"] = stack_commits(repo, [(before.head, [before.index, files])])[0][-1]
        if tips:
            write_file(f"{folder}/work.bundle", make_bundle(repo, tips, kept_by_refs).data)


def _remove_expired(parent: str) -> None:
    for folder in (f"{parent}/{name}" for name in list_folder(parent)):
        is_old = time.time() - os.stat(folder).st_mtime > KEPT_DAYS * 86400
        if is_old and load_json(f"{folder}/move.json").get("state") != STARTED:
            shutil.rmtree(folder, ignore_errors=True)


def _work_tree_name(repo: Repo) -> str:
    """It stays the same when the clone is moved."""
    return os.path.relpath(repo.git_dir, repo.common_dir)
