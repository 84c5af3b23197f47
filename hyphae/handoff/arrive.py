"""arrive: make this clone stand as the user's other machine stood, wholly or not at all."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, UsageError, explain
from hyphae.git.repo import Repo
from hyphae.handoff.arrival.carrying_out import finish_move, make_move, newer_work
from hyphae.handoff.arrival.choice import Chooser
from hyphae.handoff.arrival.incoming import Incoming
from hyphae.handoff.arrival.plan import Plan, obstacle
from hyphae.handoff.arrival.reply import blocked, planned, reply
from hyphae.handoff.arrival.set_aside import DONE, STARTED, MoveRecord, records_of
from hyphae.handoff.arrival.sources import Sources
from hyphae.handoff.background_send import start_if_allowed
from hyphae.handoff.germinate import germinate_branch
from hyphae.machine.repos import covered_repos, home_users
from hyphae.results.handover import Arrived, Obstacle
from hyphae.store.known_stores import known_stores
from hyphae.store.private_files import PrivateFiles
from hyphae.store.store import Store, open_store
from hyphae.system.files import home_as_tilde
from hyphae.system.lock import Lock
from hyphae.text.lines import some_of
from hyphae.travel.replant import follow_upstream
from hyphae.travel.waiting.announce import use_up_own_news
from hyphae.travel.waiting.overview import mark_taken, unmark_taken

NOTHING_WAITS = "Nothing of yours is waiting. To see what other machines have sent: git hyphae status"


def arrive(
    store: Store,
    name: str | None = None,
    *,
    dry_run: bool = False,
    undo: bool = False,
    everywhere: bool = False,
    set_aside: bool = False,
) -> Arrived:
    """`name` is a thread or a branch. With `set_aside`, this clone's own work is put away rather than blocking."""
    if (name or set_aside) and (undo or everywhere):
        raise UsageError(
            f"{'--undo' if undo else '--all'} takes no {'NAME' if name else '--set-aside'}.", "Leave one of them out."
        )
    if everywhere:
        return _in_every_repo(store, dry_run=dry_run, undo=undo)
    if not (repo := store.here):
        raise HyphaeError("This folder is in no project.", "Go to your project, or run: git hyphae arrive --all")
    with Lock(PrivateFiles(repo).arrival_lock):
        repo.moved()  # another arrival may have ended while this one waited
        records = records_of(repo)
        undone = {record.undoes for record in records}
        records = [record for record in records if record.name not in undone]
        if records and records[0].state == STARTED and (records[0].undoes or not undo):
            result = _finish(store, repo, records[0], dry_run=dry_run)
            if undo or dry_run or result["status"] == "blocked" or not (records[0].undoes or name):
                return result
        if undo:
            return _undo(store, repo, records, dry_run=dry_run)
        return _arrive(store, repo, name, dry_run=dry_run, force=set_aside)


def _arrive(store: Store, repo: Repo, name: str | None, *, dry_run: bool, force: bool) -> Arrived:
    sources = Sources(store, repo)
    sources.fetch_news()
    chooser = Chooser(store, repo, sources)
    choice = chooser.named(name) if name else chooser.newest()
    if sources.refused and not (choice and choice.offer):
        raise sources.refused[0]
    for refusal in sources.refused:
        store.report.notify(str(refusal))
    if not choice:
        if not dry_run:
            use_up_own_news(store)
        return reply("empty", NOTHING_WAITS, dry_run=dry_run)
    incoming = Incoming(repo, sources, choice)
    plan = Plan(store, repo, incoming, force=force)
    result = planned(incoming, plan, dry_run=dry_run)
    if plan.obstacles and not dry_run:
        use_up_own_news(store)
    if plan.obstacles or dry_run:
        return result
    if plan.move and not plan.move.changes_nothing:
        record = make_move(store, repo, plan.move)
        if "set_aside" in result:
            result["set_aside"]["folder"] = home_as_tilde(record.folder)
    result["brief"] = _take_up(store, choice.branch, choice.thread)
    start_if_allowed(store)  # so that the other machines hear of the take-over
    return result


def _take_up(store: Store, branch: str, thread: str = "") -> str:
    """The brief. The code is in place by now, so a failure here is only a notice."""
    try:
        if store.is_home:
            follow_upstream(store)
        germinated = germinate_branch(store, branch, name=thread) if branch or thread else None
        mark_taken(store, branch)
        use_up_own_news(store)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The brief was left out. {explain(error)}")
        return ""
    return germinated["brief"] if germinated else ""


def _finish(store: Store, repo: Repo, record: MoveRecord, *, dry_run: bool) -> Arrived:
    """Complete an arrival, or an undoing, that was interrupted."""
    after = record.move.after
    if obstacles := _newer_work(repo, record, "finishing the interrupted arrival"):
        return blocked(obstacles, branch=after.branch, dry_run=dry_run)
    what = "undoing" if record.undoes else "arrival"
    message = f"{'Would finish' if dry_run else 'Finished'} the {what} that was interrupted."
    result = reply("undone" if record.undoes else "arrived", message, branch=after.branch, dry_run=dry_run)
    if not dry_run:
        finish_move(store, repo, record)
    if after.arrival and not record.undoes:
        result["machine"], result["restored"] = after.arrival["machine"], sorted(after.arrival["entries"])
    if not (dry_run or record.undoes):
        result["brief"] = _take_up(store, after.branch)
    return result


def _undo(store: Store, repo: Repo, records: list[MoveRecord], *, dry_run: bool) -> Arrived:
    record = next((record for record in records if record.state in (STARTED, DONE) and not record.undoes), None)
    if not record:
        return reply("empty", "There is no arrival to undo in this work tree.", dry_run=dry_run)
    before = record.move.before
    if obstacles := _newer_work(repo, record, "undoing the arrival", backwards=True):
        return blocked(obstacles, branch=before.branch, dry_run=dry_run)
    if not dry_run:
        record.bring_objects_back(repo)
        make_move(store, repo, record.move.reversed(), undoes=record)
        unmark_taken(store, record.move.after.branch)
        start_if_allowed(store)
    place = f"on {before.branch}" if before.branch else f"at {before.head[:7]}"
    message = f"This clone {'would stand' if dry_run else 'stands'} as it did before the arrival, {place}."
    return reply("undone", message, branch=before.branch, dry_run=dry_run)


def _newer_work(repo: Repo, record: MoveRecord, action: str, *, backwards: bool = False) -> list[Obstacle]:
    if operation := repo.operation():
        return [obstacle("operation", f"A {operation} is in progress here.", "Finish it or give it up first.")]
    if not (newer := newer_work(repo, record.move.reversed() if backwards else record.move)):
        return []
    cause = f"There is newer work here, which {action} would lose: {some_of(newer, 10)}."
    remedy = f"Keep a copy and revert that work first. What the arrival replaced is in {home_as_tilde(record.folder)}"
    return [obstacle("newer_work", cause, remedy, newer)]


def _in_every_repo(store: Store, *, dry_run: bool, undo: bool) -> Arrived:
    """The repos that this store covers, and every other store of this machine with its projects."""
    folders = [*covered_repos(store), *known_stores()]
    results: list[Arrived] = []
    seen = set()
    for folder in folders:
        if not os.path.exists(f"{folder}/.git"):
            continue
        try:
            other = store if store.here and store.here.root == folder else open_store(folder)
            if not other.here or other.here.common_dir in seen:
                continue
            seen.add(other.here.common_dir)
            folders += home_users(other)
            if not (other.exists or other is store) or os.path.exists(PrivateFiles(other.here).home_only):
                continue
            other.report, other.caller = store.report, store.caller
            result = arrive(other, dry_run=dry_run, undo=undo)
        except (HyphaeError, OSError) as error:
            result = reply("error", str(explain(error)), dry_run=dry_run)
        results.append({**result, "path": home_as_tilde(folder)})
    statuses = {result["status"] for result in results}
    status = next((status for status in ("arrived", "undone") if status in statuses), "empty")
    status = "blocked" if statuses & {"blocked", "error"} else status
    message = "" if status != "empty" else "There is no arrival to undo." if undo else NOTHING_WAITS
    return {**reply(status, message, dry_run=dry_run), "results": results}
