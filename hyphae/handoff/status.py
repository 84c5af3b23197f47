"""status: what is waiting for the user, and what would stay behind if they walked away."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from hyphae.errors import HyphaeError
from hyphae.machine.repos import home_users, still_there
from hyphae.machine.what_stays import what_stays
from hyphae.store.store import Report, Store, known_stores, open_store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import home_as_tilde
from hyphae.system.lock import HOOK_SECONDS
from hyphae.text.lines import one_line, shell_word
from hyphae.text.times import age, format_time, now
from hyphae.travel.freshness import QUICK_SECONDS
from hyphae.travel.waiting.branches import Waiting
from hyphae.travel.waiting.overview import Overview
from hyphae.work.stays import UNREADABLE_REPO, stay

if TYPE_CHECKING:
    from hyphae.results import ColleagueRow, MachineRow, StatusReport, WaitingRow


STORE_SECONDS = 20  # a fetch, and then the slowest repo's status


def status(store: Store, *, fetch: bool = True) -> StatusReport:
    """Outside a repo, where only `hyphae.home` names a store, it is `status_of_machine`."""
    if not store.here:
        return status_of_machine(store.cwd, store.report, fetch=fetch, home=store.repo.root)
    fetched = False
    if fetch:
        from hyphae.travel.fetch import fetch_what_waits

        fetched = fetch_what_waits(store, QUICK_SECONDS)
    overview = Overview(store)
    waiting = waiting_rows(overview)
    return {
        "status": "ok",
        "waiting": waiting,
        "stays": what_stays(store),
        "machines": machine_rows(overview),
        "colleagues": colleague_rows(overview),
        "shipped": [version.name for version in overview.shipped],
        "stores": [home_as_tilde(store.repo.main_root)],
        "fetched": fetched,
    }


def status_of_machine(folder: str, report: Report, *, fetch: bool = True, home: str = "") -> StatusReport:
    """For a `folder` outside any repo: all of this machine's stores. One that cannot be read counts as staying."""
    roots = still_there([*filter(None, [home]), *known_stores()])
    answers = in_parallel(lambda root: _of_store_and_its_projects(root, folder, report, fetch), roots, STORE_SECONDS)
    parts, unread = [], []
    for root, answer in zip(map(home_as_tilde, roots), answers, strict=True):
        if isinstance(answer, HyphaeError):
            cause = f"not read ({answer.message.rstrip('.')}), so work may wait or stay there"
            again = f"git -C {shell_word(root)} hyphae status --no-fetch"
            unread.append(stay(UNREADABLE_REPO, cause, "To look at it alone", repo=root, command=again))
        else:
            parts += answer
    if unread and not parts:
        raise HyphaeError(f"{unread[0]['repo']} was {unread[0]['cause']}.", unread[0]["remedy"])
    joined = _joined(parts)
    return {**joined, "stays": [*unread, *joined["stays"]], "fetched": joined["fetched"] and not unread}


def _of_store_and_its_projects(root: str, folder: str, report: Report, fetch: bool) -> list[StatusReport]:
    """A home store is looked at from each of its projects too, since branches are theirs."""

    def opened(path: str) -> Store:
        store = open_store(path, lock_seconds=HOOK_SECONDS)
        store.cwd, store.report = folder, report
        return store

    store = opened(root)
    projects = [status(opened(path), fetch=fetch) for path in still_there(home_users(store))]
    return [*projects, status(store, fetch=fetch and not projects)]


def _joined(parts: list[StatusReport]) -> StatusReport:
    waiting: dict[tuple[object, ...], WaitingRow] = {}
    # A home store's thread is seen from every project. The row from its own project says where to take it up.
    rows = [(part["stores"][0], row) for part in parts for row in part["waiting"]]
    for store, row in sorted(rows, key=lambda pair: not pair[1]["folder"]):
        waiting.setdefault((store, row["project"], row["branch"], row["own"] or row["author"]), row)
    stays = {(item["kind"], item["repo"], item["cause"]): item for part in parts[::-1] for item in part["stays"]}
    machines: dict[str, MachineRow] = {}
    for machine in sorted((row for part in parts for row in part["machines"]), key=_time, reverse=True):
        first = machines.setdefault(machine["machine"], machine)
        first["only_there"] = list(dict.fromkeys([*first["only_there"], *machine["only_there"]]))
    colleagues = {(*part["stores"], row["author"]): row for part in parts for row in part["colleagues"]}
    return {
        "status": "ok",
        "waiting": sorted(sorted(waiting.values(), key=_time, reverse=True), key=lambda row: not row["own"]),
        "stays": sorted(stays.values(), key=lambda item: item["repo"]),
        "machines": sorted(machines.values(), key=lambda row: not row["current"]),
        "colleagues": list(colleagues.values()),
        "shipped": list(dict.fromkeys(name for part in parts for name in part["shipped"])),
        "stores": list(dict.fromkeys(root for part in parts for root in part["stores"])),
        "fetched": bool(parts) and all(part["fetched"] for part in parts),
    }


def _time(row: WaitingRow | MachineRow) -> str:
    """Every timestamp here is in UTC and of one length, so the text sorts as the time does."""
    return row["timestamp"]


# What waits and who else there is, as the rows that `status` and the menu return.


def waiting_rows(overview: Overview) -> list[WaitingRow]:
    return [_waiting_row(overview, item) for item in overview.waiting if is_shown(overview, item.author)]


def machine_rows(overview: Overview) -> list[MachineRow]:
    """This machine, then each of the user's others, the last heard from first."""
    identity, own_fruit = overview.store.identity, overview.fruits.own()
    fruits = {fruit.machine: fruit for fruit in overview.fruits.from_own_machines()}
    heard = {machine: fruit.time for machine, fruit in fruits.items()}
    for item in overview.waiting:
        if item.own and identity.is_elsewhere(item.machine, identity.author):  # not this one's other projects
            heard[item.machine] = max(item.time, heard.get(item.machine, 0))
    rows = [
        _machine_row(identity.machine, own_fruit.time if own_fruit else 0, overview.branches.checked_out, current=True)
    ]
    for machine in sorted(heard, key=lambda machine: -heard[machine]):
        fruit = fruits.get(machine)
        branch = overview.branches.last_branch_on(fruit) if fruit else ""
        row = _machine_row(machine, heard[machine], branch, current=False)
        if fruit:
            row["priorities"], row["only_there"] = (
                one_line(fruit.record["priorities"], 300),
                overview.branches.only_on(fruit),
            )
        rows.append(row)
    return rows


def colleague_rows(overview: Overview) -> list[ColleagueRow]:
    """Each other author with a fruit or an open thread, the last heard from first."""
    traces = [(version.author, version.written_at, 1) for version in overview.open_threads]
    traces += [(fruit.author, fruit.time, 0) for fruit in overview.fruits.from_elsewhere()]
    rows: dict[str, ColleagueRow] = {}
    for author, heard_at, threads in sorted(traces, key=lambda trace: -trace[1]):
        if overview.store.identity.is_other_author(author) and is_shown(overview, author):
            rows.setdefault(author, {"author": author, "threads": 0, "timestamp": _stamp(heard_at)})
            rows[author]["threads"] += threads
    return list(rows.values())


def is_shown(overview: Overview, author: str) -> bool:
    """The user asked for these rows, so of the values of `hyphae.announce` only `mine` holds."""
    store = overview.store
    return not (store.config.get("hyphae.announce").lower() == "mine" and store.identity.is_other_author(author))


def _waiting_row(overview: Overview, item: Waiting) -> WaitingRow:
    store, project = overview.store, overview.branches.project
    root = (store.here or store.repo).root
    command = item.command
    if store.here and not f"{os.path.realpath(store.cwd)}/".startswith(f"{root}/"):
        command = command.replace("git ", f"git -C {shell_word(home_as_tilde(root))} ", 1)
    return {
        "project": item.project or (project.name if project else ""),
        "folder": home_as_tilde(root) if item.in_this_project else "",
        "branch": item.branch,
        "machine": item.machine,
        "author": item.author,
        "own": item.own,
        "timestamp": _stamp(item.time),
        "threads": [version.name for version in item.threads],
        "summary": one_line(item.summary, 200),
        "draft": bool(item.draft),
        "code": bool(item.code),
        "unpushed": item.unpushed,
        "uncommitted": item.uncommitted,
        "arrive": item.calls_for_arrive,
        "command": command,
    }


def _machine_row(machine: str, time: int, branch: str, *, current: bool) -> MachineRow:
    return {
        "machine": machine,
        "current": current,
        "timestamp": _stamp(time),
        "age": age(time, now()),
        "branch": branch,
        "priorities": "",
        "only_there": [],
    }


def _stamp(time: int) -> str:
    return format_time(time) if time else ""


# Fetch all that tells what is waiting, within one time limit.
