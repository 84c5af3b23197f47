"""primordia."""

from __future__ import annotations

import os

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import Cell, paint, table
from hyphae.results.status import DraftRow
from hyphae.results.threads import ThreadRow, Threads
from hyphae.system.paths import home_as_tilde
from hyphae.text.times import age, now, parse_time


@click.command("primordia")
@click.option("--closed", is_flag=True, help="List the closed threads instead.")
@with_invocation
def primordia_command(invocation: Invocation, closed: bool) -> None:
    """List the open threads, your own first and the newest first.

    A * marks one that is pending: written last on another machine, and not yet germinated here. Threads on other
    fetched branches are listed too, and so are drafts: work on a branch for which nobody saved a thread.
    """
    store = invocation.store
    from hyphae.handoff.open_work import list_work

    def render(result: Threads) -> str:
        threads, drafts = result["threads"], result.get("drafts", [])
        if closed:
            return thread_table(threads) if threads else "No closed threads."
        hints = {
            "* pending: git hyphae germinate NAME": any(row["pending"] for row in threads),
            "To close your shipped threads: git hyphae senescence --shipped": any(
                row["shipped"] and not row["other_author"] for row in threads
            ),
        }
        none = 'No open threads. Save one with: git hyphae sporulate NAME --task "..."'
        lines = [thread_table(threads) if threads else invocation.worded(none)]
        lines += [paint(invocation.worded(hint), "dim") for hint, applies in hints.items() if applies]
        if drafts:
            reading = invocation.worded("To read one: git hyphae germinate BRANCH")
            lines += ["", _draft_table(drafts), paint(reading, "dim")]
        return "\n".join(lines)

    invocation.finish(list_work(store, closed=closed), render, read=True)


def thread_table(threads: list[ThreadRow], *, numbered: bool = False) -> str:
    at = now()
    columns: dict[str, list[Cell]] = {
        "": [("*" * row["pending"], "green") for row in threads],
        "NAME": [(row["thread_name"], "green" if row["pending"] else "bold") for row in threads],
        "MACHINE": [row["machine"] + (f" ({row['author']})" if row["other_author"] else "") for row in threads],
        "AGE": [(age(parse_time(row.get("completed_at") or row["timestamp"]), at), "dim") for row in threads],
    }
    if len({row["project"] for row in threads} - {""}) > 1:
        columns["PROJECT"] = [row["project"] for row in threads]
    if any(row["branch"] or "found_on" in row for row in threads):
        columns["BRANCH"] = [_branch_cell(row) for row in threads]
    # The folder that the user is in goes without saying, as long as no thread is in another.
    if {row["folder"] for row in threads} - {"", home_as_tilde(os.getcwd())}:
        columns["FOLDER"] = [row["folder"] for row in threads]
    columns["TASK"] = [row["task"] for row in threads]
    numbers = [[str(number) for number in range(1, len(threads) + 1)]] if numbered else []
    return table(list(zip(*numbers, *columns.values(), strict=True)), [""] * numbered + list(columns))


def _branch_cell(row: ThreadRow) -> Cell:
    branch = row["branch"] or row.get("found_on", "")
    if row["shipped"]:
        return (f"{branch} (shipped)", "cyan")
    return (f"{branch} (gone, outcome unknown)", "yellow") if row.get("branch_gone") else branch


def _draft_table(drafts: list[DraftRow]) -> str:
    rows: list[list[Cell]] = [
        [(row["branch"], "bold"), row["machine"], (age(parse_time(row["timestamp"]), now()), "dim"), row["summary"]]
        for row in drafts
    ]
    return table(rows, ["DRAFT ON BRANCH", "MACHINE", "AGE", "ABOUT"])
