"""Make a move: the files, then the index, the refs and hyphae's notes. Every step may be repeated after a kill."""

import contextlib
import dataclasses
import os
import stat
from collections.abc import Iterable
from typing import Any

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.attributes import filters_of
from hyphae.git.commits import changes_between
from hyphae.git.index import index_entries, require_unlocked, scratch_index
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import LINK, cleaned_ids, folders_above, read_on_disk
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion, is_real_folder, obstacles
from hyphae.git.work_tree.refs import commits_only_in, set_fetch_refspec, set_head, set_stashes
from hyphae.git.work_tree.writer import ChangedMeanwhileError, PreparedFiles
from hyphae.handoff.arrival.move import Move, MoveRecord, Side, mark_undone, start_record
from hyphae.machine.set_aside import DONE, PLACED, UNDONE, OnlyCopy
from hyphae.store.layout import PrivateFiles
from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file, scratch_folder, write_file
from hyphae.work.carry import add_patterns, remove_patterns
from hyphae.work.ledger import WorkLedger
from hyphae.work.survey import place_of


def make_move(
    store: Store, repo: Repo, move: Move, only_copy: OnlyCopy, undoes: MoveRecord | None = None, **about: Any
) -> MoveRecord:
    """Wholly or not at all: a step that fails takes the earlier ones back. `about` goes into the record."""
    require_unlocked(repo)
    if any(os.path.basename(path) == ".gitignore" for path in move.after.files):
        WorkLedger(repo).note_ignored(repo)
    with scratch_folder(PrivateFiles(repo).tmp, "arriving") as folder:
        files = PreparedFiles(repo, move.after.files, folder, undoes.copies if undoes else [])
        # Filters and downloads take time, in which an editor or another git may have been at work.
        repo.moved()
        found = FilesOnDisk(repo, move.before.files)
        changed = [path for path, version in move.before.files.items() if found.versions[path] != _on_disk(version)]
        changed += [*moved_refs(repo, move.before), *_restaged(repo, move.before), *obstacles(repo, move.after.files)]
        if changed:
            raise ChangedMeanwhileError(changed)
        move.before.folders = _folders_of(repo, move.before.files)
        record = start_record(repo, move, only_copy, undoes=undoes.name if undoes else "", **about)
        try:
            if undoes:  # a send in the middle must not claim work that is only half here
                _note_take_overs(repo, move.after)
            files.put_in_place(found)
            _restore_folders(repo, move.after)
            _set_index(repo, move.after)
            record.set_state(PLACED)
            settle(repo, move)
        except (HyphaeError, OSError):
            _take_back(store, repo, record)
            raise
    _close(repo, record)
    return record


def finish_move(repo: Repo, record: MoveRecord) -> None:
    """Complete one that was interrupted."""
    if record.state != PLACED:
        _place_again(repo, record.move, record.copies)
    settle(repo, record.move)
    _close(repo, record)


def settle(repo: Repo, move: Move) -> None:
    """All of a move but its files and its index."""
    before, after, ledger = move.before, move.after, WorkLedger(repo)
    if after.branches or after.tracking_refs or (before.branch, before.head) != (after.branch, after.head):
        _move_refs(repo, move)
    for name, text in after.git_files.items():
        write_file(f"{repo.git_dir}/{name}", text) if text else remove_file(f"{repo.git_dir}/{name}")
    repo.set_config({key: value or None for key, value in after.config.items()})
    for refspec, remote in after.refspecs.items():
        set_fetch_refspec(repo, remote or before.refspecs[refspec], refspec, present=bool(remote))
    if before.excludes or after.excludes:
        lines = read_text(path := f"{repo.common_dir}/info/exclude").splitlines()
        kept = [line for line in lines if line not in (*before.excludes, *after.excludes)]
        write_file(path, "".join(f"{line}\n" for line in (*kept, *after.excludes)))
    remove_patterns(repo, before.patterns)
    add_patterns(repo, after.patterns)
    if before.stashes or before.carried:  # first, or the next send would call these stashes dropped
        ledger.remove_seen_stashes(before.stashes)
        ledger.remove_seen_carried(place_of(repo), before.carried)
    set_stashes(repo, add=after.stashes, drop=before.stashes)
    if after.stashes or after.carried:
        ledger.add_seen_stashes(after.stashes)
        ledger.add_seen_carried(place_of(repo), after.carried)
    _note_take_overs(repo, after)


def moved_refs(repo: Repo, *sides: Side) -> list[str]:
    """Those of HEAD and a move's branches that stand as on none of these sides of it."""
    refs = repo.refs()
    known = {HEADS + side.branch: {its.head for its in sides if its.branch == side.branch} for side in sides}
    known |= {ref: {side.branches[ref] for side in sides} for ref in sides[0].branches}
    known.pop(HEADS, None)
    moved = [f"the branch {ref.removeprefix(HEADS)}" for ref, tips in known.items() if refs.get(ref, "") not in tips]
    is_known = any(repo.branch() == side.branch and (side.branch or repo.head == side.head) for side in sides)
    return moved if is_known else [*moved, "HEAD"]


def newer_files(repo: Repo, move: Move) -> list[str]:
    """The paths that stand neither as before a move nor as after it, so that making it would lose them."""
    before, after = move.before, move.after
    # A sparse checkout leaves files out, and one that is missing holds no work.
    also = [FileVersion()] if repo.is_sparse else []
    expected = {path: [before.files[path], after.files[path], *also] for path in before.files}
    edited = FilesOnDisk(repo, expected).differing(expected)
    return list(dict.fromkeys([*_restaged(repo, before, after), *edited, *obstacles(repo, after.files)]))


def from_here(repo: Repo, move: Move) -> tuple[Move, OnlyCopy]:
    """The same move, begun from how the clone stands now, and the newer work that it would then put away."""
    newer, refs = newer_files(repo, move), repo.refs()
    before = dataclasses.replace(move.before, branch=repo.branch(), head=repo.head)
    after = dataclasses.replace(move.after, branches=dict(move.after.branches), index=dict(move.after.index))
    after.files = {**dict.fromkeys(obstacles(repo, after.files), FileVersion()), **after.files}
    if after.branch:
        after.branches.setdefault(HEADS + after.branch, after.head)
    before.branches = {ref: refs.get(ref, "") for ref in after.branches}
    # Later commits may have changed paths that the move never touched.
    if repo.head not in (move.before.head, after.head):
        empty = objects.empty_tree(repo)
        later = changes_between(repo, repo.head or empty, after.head or empty)
        rest = {path: change for path, change in later.items() if path not in after.index}
        expected = {path: [FileVersion(change.olds[0]), FileVersion()] for path, change in rest.items()}
        newer += FilesOnDisk(repo, rest).differing(expected)
        newer += [path for path, entry in index_entries(repo, rest).items() if entry != rest[path].olds[0]]
        after.index |= {path: change.new for path, change in rest.items()}
        after.files = {path: FileVersion(change.new) for path, change in rest.items()} | after.files
    before.files = FilesOnDisk(repo, after.files).versions
    before.index, before.stages = {}, {}
    for path, entry in index_entries(repo, after.index).items():
        is_unmerged = entry.count(" ") > 1
        before.index[path] = "" if is_unmerged or _is_intent(repo, path, entry, move.before) else entry
        if is_unmerged:
            before.stages[path] = move.before.stages.get(path, [entry])
    tips = [*before.branches.values(), *([] if before.branch else [before.head])]
    kept = [commit for ref, commit in refs.items() if ref not in before.branches]
    commits = commits_only_in(repo, tips, [*kept, move.before.head, *move.before.branches.values(), after.head])
    files = uncommitted(repo, list(dict.fromkeys(newer)), before)
    return Move(move.key, before, after), OnlyCopy([*files, *beyond_git(repo, before.files, files)], commits)


def beyond_git(repo: Repo, found: dict[str, FileVersion], but: Iterable[str]) -> list[str]:
    """The files with content that their clean filter drops, such as a notebook's output. No commit or parcel has it."""
    files = [path for path in found.keys() - set(but) if found[path].is_file and found[path].mode != LINK]
    filtered = sorted(path for path, driver in filters_of(repo, files).items() if driver != "lfs")

    def comes_back(path: str, blob: str) -> bool:
        smudged = repo.run("cat-file", "--filters", f"--path={path}", blob).out
        return read_on_disk(repo, path).replace(b"\r\n", b"\n") == smudged.replace(b"\r\n", b"\n")

    blobs = cleaned_ids(repo, filtered, write=True)
    return [
        path
        for path, blob in zip(filtered, blobs, strict=True)
        if found[path].blob != blob and not comes_back(path, blob)
    ]


def uncommitted(repo: Repo, paths: list[str], side: Side) -> list[str]:
    """Those with a file or an index entry that the side's commit lacks."""
    committed = objects.list_files(repo, side.head) if paths else {}

    def blobs(path: str) -> set[str]:
        return {side.files.get(path, FileVersion()).blob, FileVersion(side.index.get(path, "")).blob}

    return [path for path in paths if blobs(path) - {"", committed.get(path)}]


def _on_disk(version: FileVersion) -> FileVersion:
    return version if version.is_file else FileVersion()


def _restaged(repo: Repo, *sides: Side) -> list[str]:
    """The paths whose entry in the index is that of none of these sides."""

    def fits(path: str, entry: str, side: Side) -> bool:
        return entry == side.stages.get(path, [side.index[path]])[-1] or _is_intent(repo, path, entry, side)

    entries = index_entries(repo, sides[0].index)
    return [path for path, entry in entries.items() if not any(fits(path, entry, side) for side in sides)]


def _is_intent(repo: Repo, path: str, entry: str, side: Side) -> bool:
    """`git add -N` puts an empty file in the index."""
    return path in side.intent_to_add and entry.endswith(objects.object_id(repo, b""))


def _folders_of(repo: Repo, paths: Iterable[str]) -> dict[str, int]:
    folders = sorted({folder for path in paths for folder in (*folders_above(path), path)})
    real = (
        folder for folder in folders if all(is_real_folder(f"{repo.root}/{f}") for f in folders_above(f"{folder}/"))
    )
    return {folder: stat.S_IMODE(os.lstat(f"{repo.root}/{folder}").st_mode) for folder in real}


def _take_back(store: Store, repo: Repo, record: MoveRecord) -> None:
    try:
        move = record.move.reversed()
        _place_again(repo, move, record.copies)
        settle(repo, move)
        record.set_state(UNDONE)
    except (HyphaeError, OSError):
        store.report.notify("The arrival is half done. Run `git hyphae arrive` to finish it, or add --undo.")


def _close(repo: Repo, record: MoveRecord) -> None:
    record.set_state(DONE)
    if record.undoes:
        mark_undone(f"{PrivateFiles(repo).set_aside}/{record.undoes}")


def _place_again(repo: Repo, move: Move, copies: list[str]) -> None:
    """Write the files that still stand as before the move. One that the user has edited since is left alone."""
    found = FilesOnDisk(repo, move.after.files)
    behind = found.differing({path: [version] for path, version in move.after.files.items()})
    edited = found.differing({path: [move.before.files[path], FileVersion()] for path in behind})
    wanted = {path: move.after.files[path] for path in behind if path not in edited}
    with scratch_folder(PrivateFiles(repo).tmp, "arriving") as folder:
        PreparedFiles(repo, wanted, folder, copies).put_in_place(found)
    _restore_folders(repo, move.after)
    _set_index(repo, move.after)


def _restore_folders(repo: Repo, side: Side) -> None:
    """Git keeps neither empty folders nor their permissions."""
    for folder, permissions in side.folders.items():
        with contextlib.suppress(FileExistsError):
            os.mkdir(f"{repo.root}/{folder}")
        if is_real_folder(f"{repo.root}/{folder}"):
            os.chmod(f"{repo.root}/{folder}", permissions)


def _set_index(repo: Repo, side: Side) -> None:
    if side.index:
        with scratch_index(repo, PrivateFiles(repo).tmp, copy=True) as index:
            index.set_entries(side.index)
            for number in range(3):
                index.set_entries({path: its[number] for path, its in side.stages.items() if number < len(its)})
            index.set_intents(side.intent_to_add)
            index.skip([path for path in side.skipped if side.index.get(path)])
            index.install()


def _note_take_overs(repo: Repo, side: Side) -> None:
    for key, take_over in side.take_overs.items():
        WorkLedger(repo).set_take_over(key, take_over, once_merged=side.git_files.get("MERGE_HEAD", "").strip())


def _move_refs(repo: Repo, move: Move) -> None:
    """Each moves only from the value that the move expects. A branch is deleted once HEAD has left it."""
    before, after = move.before, move.after
    repo.forget_refs()
    refs = dict(repo.refs())

    def move_branch(ref: str, commit: str) -> None:
        if refs.get(ref, "") != commit and not (moved := repo.move_ref(ref, commit, before.branches[ref], "arrive")).ok:
            raise HyphaeError(f"Git could not move {ref.removeprefix(HEADS)}: {moved.reason}.")

    for ref, commit in after.branches.items():
        if commit:
            move_branch(ref, commit)
    if repo.branch() != after.branch or (not after.branch and repo.resolve("HEAD") != after.head):
        set_head(repo, after.branch, after.head)
    for ref, commit in after.branches.items():
        if not commit:
            move_branch(ref, "")
    for ref, commit in after.tracking_refs.items():
        if refs.get(ref, "") == before.tracking_refs[ref]:  # else the user's own fetch or push knows better
            repo.move_ref(ref, commit, before.tracking_refs[ref], "arrive")
    repo.moved()
