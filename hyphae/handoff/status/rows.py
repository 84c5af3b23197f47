"""What waits and who else there is, as the rows that `status` and the menu return."""

from __future__ import annotations

import os

from hyphae.results.status import ColleagueRow, MachineRow, WaitingRow
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import one_line, shell_word
from hyphae.text.times import age, format_time, now
from hyphae.travel.waiting.overview import Overview
from hyphae.travel.waiting.work import Waiting


def waiting_rows(overview: Overview) -> list[WaitingRow]:
    return [_waiting_row(overview, item) for item in overview.waiting if is_shown(overview, item.author)]


def machine_rows(overview: Overview) -> list[MachineRow]:
    """This machine, then each of the user's others, the last heard from first."""
    identity, own_fruit = overview.store.identity, overview.fruits.own()
    fruits = {fruit.machine: fruit for fruit in overview.fruits.from_own_machines()}
    heard = {machine: fruit.time for machine, fruit in fruits.items()}
    for item in overview.waiting:
        if item.own and item.machine:
            heard[item.machine] = max(item.time, heard.get(item.machine, 0))
    rows = [
        _machine_row(identity.machine, own_fruit.time if own_fruit else 0, overview.branches.checked_out, current=True)
    ]
    for machine in sorted(heard, key=lambda machine: -heard[machine]):
        fruit = fruits.get(machine)
        row = _machine_row(machine, heard[machine], overview.branches.branch_on(fruit) if fruit else "", current=False)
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
    for author, time, threads in sorted(traces, key=lambda trace: -trace[1]):
        if overview.store.identity.is_other_author(author) and is_shown(overview, author):
            rows.setdefault(author, {"author": author, "threads": 0, "timestamp": _stamp(time)})["threads"] += threads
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
