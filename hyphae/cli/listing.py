"""primordia."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import Cell, paint, table
from hyphae.text.times import age, now, parse_time

if TYPE_CHECKING:
    from hyphae.results.threads import ThreadRow, Threads


@click.command("primordia")
@click.option("--closed", is_flag=True, help="List the closed threads instead.")
@with_invocation
def primordia_command(invocation: Invocation, closed: bool) -> None:
    """List the open threads, newest first.

    A * marks one that is pending: written last on another machine, and not yet germinated here. Threads on other
    fetched branches are listed too.
    """
    from hyphae.threads.listing import primordia

    def render(result: Threads) -> str:
        if not result["threads"]:
            hint = 'Save one with: git hyphae sporulate NAME --task "..."'
            return "No closed threads." if closed else f"No open threads. {hint}"
        pending = any(row["pending"] for row in result["threads"])
        return thread_table(result["threads"]) + (f"\n{paint('* pending: git hyphae germinate NAME', 'dim')}" * pending)

    invocation.finish(primordia(invocation.store, closed=closed), render, read=True)


def thread_table(threads: list[ThreadRow], *, numbered: bool = False) -> str:
    at = now()
    several_projects = len({row["project"] for row in threads} - {""}) > 1
    on_branches = any("found_on" in row for row in threads)
    rows = []
    for number, row in enumerate(threads, start=1):
        cells: list[Cell] = [str(number)] * numbered
        cells += [
            ("*" * row["pending"], "green"),
            (row["thread_name"], "green" if row["pending"] else "bold"),
            row["machine"] + (f" ({row['author']})" if row["other_author"] else ""),
            (age(parse_time(row.get("completed_at") or row["timestamp"]), at), "dim"),
        ]
        cells += [row["project"]] * several_projects + [row.get("found_on", "")] * on_branches
        rows.append([*cells, row["task"]])
    headers = ["", "NAME", "MACHINE", "AGE", *["PROJECT"] * several_projects, *["ON BRANCH"] * on_branches, "TASK"]
    return table(rows, [""] * numbered + headers)
