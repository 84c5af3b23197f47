"""Make a move: the files, then the index, the refs and the config. Every step may be repeated after a kill."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.bundle import scratch_folder
from hyphae.git.index import index_entries, reapply_sparse_rules, require_unlocked, scratch_index
from hyphae.git.repo import HEADS, Repo
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion, obstacles
from hyphae.git.work_tree.refs import set_fetch_refspec, set_head, work_tree_on
from hyphae.git.work_tree.writer import PreparedFiles
from hyphae.handoff.arrival.move import Move
from hyphae.handoff.arrival.set_aside import DONE, UNDONE, MoveRecord, start_record
from hyphae.machine.parcel.ledger import Ledger
from hyphae.store.private_files import PrivateFiles
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde


def make_move(store: Store, repo: Repo, move: Move, undoes: MoveRecord | None = None) -> MoveRecord:
    """Wholly or not at all: a step that fails takes the earlier ones back."""
    require_unlocked(repo)
    with scratch_folder(PrivateFiles(repo).tmp, "arriving") as folder:
        files = PreparedFiles(repo, move.after.files, folder)
        record = start_record(repo, move, undoes.name if undoes else "")
        try:
            if undoes:
                undoes.set_state(UNDONE)
            _carry_out(store, repo, move, files)
        except (HyphaeError, OSError):
            if not undoes:
                _take_back(store, repo, record)
            raise
    record.set_state(DONE)
    return record


def finish_move(store: Store, repo: Repo, record: MoveRecord) -> None:
    """Complete one that was interrupted."""
    _repeat(store, repo, record.move)
    record.set_state(DONE)


def newer_work(repo: Repo, move: Move) -> list[str]:
    """The files and branches that stand neither as before a move nor as after it, so that making it would lose them."""
    before, after = sides = move.before, move.after
    refs = repo.refs()
    known_tips = {HEADS + side.branch: [side.head] for side in sides if side.branch}
    known_tips |= {ref: [before.branches[ref], after.branches[ref]] for ref in before.branches}
    newer = [f"the branch {ref.removeprefix(HEADS)}" for ref, its in known_tips.items() if refs.get(ref, "") not in its]
    tips = {side.head for side in sides}
    if repo.branch() not in (before.branch, after.branch) or (repo.head not in tips and not newer):
        newer.append("HEAD")
    if before.branch != after.branch and after.branch and (other := work_tree_on(repo, after.branch)):
        newer.append(f"the work tree {home_as_tilde(other)}")
    placeholder = objects.object_id(repo, b"")  # what `git add -N` puts in the index
    intents = {*before.intent_to_add, *after.intent_to_add}
    staged = [
        path
        for path, entry in index_entries(repo, before.index).items()
        if entry not in (before.index[path], after.index[path])
        and not (path in intents and entry.endswith(placeholder))
    ]
    # A sparse checkout leaves files out, and one that is missing holds no work.
    also = [FileVersion()] if repo.is_sparse else []
    expected = {path: [before.files[path], after.files[path], *also] for path in before.files}
    edited = FilesOnDisk(repo, expected).differing(expected)
    return list(dict.fromkeys([*newer, *staged, *edited, *obstacles(repo, after.files)]))


def _take_back(store: Store, repo: Repo, record: MoveRecord) -> None:
    try:
        _repeat(store, repo, record.move.reversed())
        record.set_state(UNDONE)
    except (HyphaeError, OSError):
        store.report.notify("The arrival is half done. Run `git hyphae arrive` to finish it, or add --undo.")


def _repeat(store: Store, repo: Repo, move: Move) -> None:
    on_disk = FilesOnDisk(repo, move.after.files)
    behind = on_disk.differing({path: [version] for path, version in move.after.files.items()})
    with scratch_folder(PrivateFiles(repo).tmp, "arriving") as folder:
        _carry_out(store, repo, move, PreparedFiles(repo, {path: move.after.files[path] for path in behind}, folder))


def _carry_out(store: Store, repo: Repo, move: Move, files: PreparedFiles) -> None:
    after, ledger = move.after, Ledger(store, repo)
    # A push in the middle must not claim a take-over for work that is only half here.
    arrivals = {**after.other_arrivals, move.key: after.arrival}
    for key in arrivals.keys() & ledger.arrivals().keys():
        ledger.set_arrival(key, None)
    files.put_in_place()
    if after.index:
        with scratch_index(repo, PrivateFiles(repo).tmp, copy=True) as index:
            index.set_entries(after.index)
            index.set_intents(after.intent_to_add)
            index.install()
    _move_refs(repo, move)
    repo.set_config({key: value or None for key, value in after.config.items()})
    for refspec, remote in after.refspecs.items():
        set_fetch_refspec(repo, remote or move.before.refspecs[refspec], refspec, present=bool(remote))
    reapply_sparse_rules(repo)
    for key, arrival in arrivals.items():
        if arrival:
            ledger.set_arrival(key, arrival)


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
