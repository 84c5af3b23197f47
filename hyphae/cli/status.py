"""The status command, and its one screen. The menu of `germinate` shares its sections."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import paint
from hyphae.git.repo import NoRepoError
from hyphae.store.store import Report
from hyphae.text.lines import counted, first_lines, one_line, some_of
from hyphae.text.times import age, now, parse_time
from hyphae.travel.waiting.announce import commits_and_files
from hyphae.work.stays import stay_lines

if TYPE_CHECKING:
    from hyphae.results import ColleagueRow, MachineRow, StatusReport, WaitingRow


# These keep the text to about one screen.
MOST_WAITING = 4
MOST_STAYS = 5
MOST_MACHINES = 6
INDENT = "  "
ALL = "git hyphae status --json lists all"


@click.command("status")
@click.option("--no-fetch", is_flag=True, help="Do not fetch first.")
@with_invocation
def status_command(invocation: Invocation, no_fetch: bool) -> None:
    """Show what is waiting for you, and what would stay behind on this machine.

    Outside a repo it covers all of this machine's stores.
    """
    from hyphae.handoff.status import status

    try:
        store = invocation.store
    except NoRepoError as error:
        if not error.is_outside:
            raise
        _status_of_machine(invocation, fetch=not no_fetch)
    else:
        invocation.finish(status(store, fetch=not no_fetch), status_text, read=True)


def _status_of_machine(invocation: Invocation, *, fetch: bool) -> None:
    from hyphae.cli.terminal import emit
    from hyphae.handoff.status import status_of_machine

    report = Report()
    result = status_of_machine(os.getcwd(), report, fetch=fetch)
    invocation.finish(report.added_to(result), lambda _: status_text(result), read=True)
    for line in report.drain(routine=not invocation.quiet):
        emit(line, err=True)


def status_text(result: StatusReport) -> str:
    if not result["stores"]:
        return "This machine has no store yet. In a project, run: git hyphae init"
    waiting = waiting_lines(result["waiting"], with_project=len({row["project"] for row in result["waiting"]}) > 1)
    lines = _section("Waiting for you", waiting, "Nothing is waiting for you.")
    lines += _section("Only on this machine", stay_lines(result["stays"], MOST_STAYS), "Nothing stays behind here.")
    lines += _section("Machines", machine_lines(result["machines"]), "")
    if result["colleagues"]:
        lines.append(f"{paint('Colleagues:', 'cyan')} {some_of(list(map(_colleague, result['colleagues'])), 4)}")
    if result["shipped"]:
        lines.append(
            f"{paint('Shipped:', 'cyan')} {some_of(result['shipped'], 3)}. To close: git hyphae close --shipped"
        )
    return "\n".join(lines)


def waiting_lines(rows: list[WaitingRow], *, with_project: bool = False) -> list[str]:
    """Two lines for each of the user's own: what it is, and what to type."""
    own = [row for row in rows if row["own"]]
    entries = [
        f"{_waiting(row, with_project)}\n{INDENT * 2}{paint(one_line(row['command'], 1000), 'yellow')}"
        for row in own[:MOST_WAITING]
    ]
    return first_lines(entries, MOST_WAITING, total=len(own), indent=INDENT, hint=ALL)


def machine_lines(rows: list[MachineRow]) -> list[str]:
    return first_lines(list(map(_machine, rows)), MOST_MACHINES, indent=INDENT, hint=ALL)


def _section(heading: str, lines: list[str], if_empty: str) -> list[str]:
    return [paint(heading, "cyan"), *lines] if lines else [if_empty] if if_empty else []


def _waiting(row: WaitingRow, with_project: bool) -> str:
    place = ": ".join(filter(None, (row["project"] if with_project or not row["folder"] else "", row["branch"])))
    code = commits_and_files(row["unpushed"], row["uncommitted"])
    facts = [row["machine"], age(parse_time(row["timestamp"]), now())]
    facts += [f"thread {some_of(row['threads'], 2)}"] if row["threads"] else ["draft"] if row["draft"] else []
    facts += [f"{code} {'in a parcel' if row['code'] else 'left there'}"] if code else []
    summary = f": {one_line(row['summary'], 70)}" if row["summary"] else ""
    title = paint(one_line(place, 100) or "no branch", "bold")
    return f"{title} ({one_line(', '.join(filter(None, facts)), 200)}){summary}"


def _machine(row: MachineRow) -> str:
    facts = [
        "this one" if row["current"] else row["age"] or "age unknown",
        f"on {row['branch']}" if row["branch"] else "",
    ]
    notes = [
        some_of(row["only_there"], 2),
        f"priorities: {one_line(row['priorities'], 70)}" if row["priorities"] else "",
    ]
    name = f"{row['machine']} ({', '.join(filter(None, facts))})"
    return one_line(" - ".join(filter(None, (name, *notes))), 400)


def _colleague(row: ColleagueRow) -> str:
    facts = [counted(row["threads"], "thread") if row["threads"] else "", age(parse_time(row["timestamp"]), now())]
    return f"{row['author']} ({', '.join(filter(None, facts))})"
