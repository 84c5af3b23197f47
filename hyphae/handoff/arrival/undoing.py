"""Go back on an arrival, or on with one that was interrupted. Whatever has happened since, there is a way."""

import dataclasses
import os

from hyphae.git.repo import Repo
from hyphae.git.work_tree.refs import commits_only_in, work_tree_on
from hyphae.handoff.arrival.move import Move, MoveRecord, records_of
from hyphae.handoff.arrival.moving import (
    finish_move,
    from_here,
    make_move,
    moved_refs,
    newer_files,
    settle,
    uncommitted,
)
from hyphae.handoff.arrival.plan import Wishes, obstacle
from hyphae.handoff.arrival.reply import UNDO, add_set_aside, blocked, reply, say
from hyphae.machine.set_aside import DONE, PLACED, OnlyCopy, root_of, still_missing, work_tree_name
from hyphae.parcel.received import parcels
from hyphae.results import Arrived, Obstacle
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import some_of
from hyphae.travel.waiting.overview import unmark_taken


def interrupted(records: list[MoveRecord], repo: Repo) -> MoveRecord | None:
    latest = next((record for record in records if record.work_tree == work_tree_name(repo)), None)
    return latest if latest and latest.is_half_done else None


def go_on(store: Store, repo: Repo, record: MoveRecord, wishes: Wishes) -> Arrived | None:
    """Complete an arrival, or an undoing, that was interrupted. None when the user has moved on from the arrival.

    The next one then begins at what is there, and what the first had put away stays in its record.
    """
    move, dry_run = record.move, wishes.dry_run
    if obstacles := _operation(repo, move):
        return blocked(obstacles, branch=move.after.branch, dry_run=dry_run)
    moved = moved_refs(repo, move.before, move.after)
    newer = [] if record.state == PLACED else newer_files(repo, move)
    if moved or (newer and wishes.set_aside):
        if record.undoes and wishes.set_aside:
            original = dataclasses.replace(
                record, folder=f"{os.path.dirname(record.folder)}/{record.undoes}", undoes=""
            )
            result = _reverse(store, repo, move, original, wishes)
        else:
            result = None
        if not dry_run:
            _give_up(repo, record)
        return result
    what = "undoing" if record.undoes else "arrival"
    if newer:
        flags = "--undo --set-aside" if record.undoes else "--set-aside"
        obstacles = [_newer_work(newer, f"finishing the interrupted {what}", f"git hyphae arrive {flags}")]
        return blocked(obstacles, branch=move.after.branch, dry_run=dry_run)
    message = f"{'Would finish' if dry_run else 'Finished'} the {what} that was interrupted."
    result = reply("undone" if record.undoes else "arrived", message, branch=move.after.branch, dry_run=dry_run)
    if not dry_run:
        finish_move(repo, record)
    if not record.undoes:
        take_over = move.after.take_overs.get(move.key)
        result["machine"], result["restored"] = take_over.machine if take_over else "", sorted(move.after.files)
        add_set_aside(result, record.only_copy, home_as_tilde(record.folder))
        if move.after.stages:
            result["status"], result["conflicts"] = "conflict", sorted(move.after.stages)
            say(result, f"Conflicts in {some_of(result['conflicts'], 10)}. The way back: {UNDO}")
    return result


def undo(store: Store, repo: Repo, wishes: Wishes) -> list[Arrived]:
    """Reverse the moves of the last command in this work tree, the latest first. It stops at one that is blocked."""
    name, results = work_tree_name(repo), []
    records = [its for its in records_of(repo) if not its.undoes and root_of(repo, its.work_tree)]
    ours = [record for record in records if name in (record.work_tree, record.run_in)]
    last = [its for its in ours if its is ours[0] or (its.run and its.run == ours[0].run)]
    for record in last:
        tree = repo if record.work_tree == name else Repo(root_of(repo, record.work_tree))
        results.append(result := _reverse(store, tree, record.move.reversed(), record, wishes))
        if tree is not repo:
            result["path"] = home_as_tilde(tree.root)
        if result["status"] == "blocked" or wishes.dry_run:
            return results
        unmark_taken(store, record.move.after.branch)
        if record.made_work_tree and tree is not repo and remove_if_untouched(repo, tree.root):
            result["message"] = "The work tree that the arrival made is gone."
    earlier = next(
        (its for its in ours if its not in last and any(still_missing(repo, its.folder, its.only_copy))), None
    )
    if results and earlier:
        say(results[-1], f"An earlier arrival set work aside in {home_as_tilde(earlier.folder)}. To go back on: {UNDO}")
    return results


def remove_if_untouched(repo: Repo, root: str) -> bool:
    """Git would remove a work tree's ignored files with it."""
    listed = repo.run("-C", root, "status", "--porcelain", "--ignored", "--untracked-files=normal")
    return listed.ok and not listed.out and repo.run("worktree", "remove", "--", root).ok


def _reverse(store: Store, repo: Repo, move: Move, record: MoveRecord, wishes: Wishes) -> Arrived:
    before, dry_run = move.after, wishes.dry_run
    repo.moved()
    obstacles = _operation(repo, move)
    if not (obstacles or wishes.set_aside):
        newer = [*moved_refs(repo, move.before, move.after), *newer_files(repo, move)]
        obstacles = [_newer_work(newer, "undoing the arrival", f"{UNDO} --set-aside")] if newer else []
    if before.branch not in ("", repo.branch()) and (other := home_as_tilde(work_tree_on(repo, before.branch))):
        cause = f"{before.branch} is checked out in {other}."
        obstacles.append(obstacle("work_tree", cause, "Switch to another branch there first.", [other]))
    if obstacles:
        return blocked(obstacles, branch=before.branch, dry_run=dry_run)
    place = f"on {before.branch}" if before.branch else f"at {before.head[:7]}"
    done = "Would undo the arrival, and be" if dry_run else "Undid the arrival, and this clone is"
    message = f"{done} {place}. Files that the arrival did not change stay as they are now."
    result = reply("undone", message, branch=before.branch, dry_run=dry_run)
    record.bring_objects_back(repo)
    move, only_copy = from_here(repo, move)
    if _source_is_gone(store, record):
        only_copy = _all_that_goes(repo, move)
    folder = "" if dry_run else home_as_tilde(make_move(store, repo, move, only_copy, record).folder)
    add_set_aside(result, only_copy, folder, "git hyphae status")
    return result


def _source_is_gone(store: Store, record: MoveRecord) -> bool:
    """As that of a container is, or of a machine that was forgotten. What arrived then cannot arrive again."""
    take_over = record.move.after.take_overs.get(record.move.key)
    source = take_over.source if take_over else ""
    return bool(source) and source not in {parcel.clone for parcel in parcels(store)}


def _all_that_goes(repo: Repo, move: Move) -> OnlyCopy:
    pushed = [commit for ref, commit in repo.refs().items() if ref.startswith("refs/remotes/")]
    staying = list(filter(None, [move.after.head, *move.after.branches.values(), *pushed]))
    files = uncommitted(repo, list(move.before.files), move.before)
    return OnlyCopy(files, commits_only_in(repo, [move.before.head], staying))


def _give_up(repo: Repo, record: MoveRecord) -> None:
    """If the user has gone on from all of the work, it counts as taken over."""
    before, after = record.move.before, record.move.after
    is_on_it = repo.branch() == after.branch and repo.is_ancestor(after.head, repo.head)
    if record.state == PLACED and is_on_it and not record.undoes:
        here = {"branch": after.branch, "head": repo.head, "branches": {}, "git_files": {}}
        settle(repo, Move(record.move.key, *(dataclasses.replace(side, **here) for side in (before, after))))  # type: ignore[arg-type]
    record.set_state(DONE)


def _operation(repo: Repo, move: Move) -> list[Obstacle]:
    operation = repo.operation()
    if not operation or (operation == "merge" and move.after.git_files):
        return []
    return [obstacle("operation", f"A {operation} is in progress here.", f"Finish it, or run: git {operation} --abort")]


def _newer_work(names: list[str], action: str, way_on: str) -> Obstacle:
    cause = f"There is newer work here, which {action} would lose: {some_of(names, 10)}."
    return obstacle("newer_work", cause, f"To put that work away and go on: {way_on}", names)
