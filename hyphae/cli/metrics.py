"""metrics."""

from __future__ import annotations

import sys

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import Cell, columns, paint, table
from hyphae.results.sessions import Metrics
from hyphae.text.times import age, now, parse_time

LONGEST_BAR = 40


@click.command("metrics")
@with_invocation
def metrics_command(invocation: Invocation) -> None:
    """Count threads, hand-overs and sessions, across all machines.

    A hand-over is the germination of a thread that another machine wrote last. The germination rate is the share of
    agent sessions that germinated.
    """
    from hyphae.sessions.metrics import metrics

    invocation.finish(metrics(invocation.store), _render, read=True)


def _render(result: Metrics) -> str:
    threads, fruit = result["threads"], result["last_fruit"]
    (_, total), *pairs = result["transitions"].items()
    rows: list[list[Cell]] = [
        [
            "Threads",
            f"{threads['total_created']} begun, {threads['currently_active']} open, {threads['completed']} closed",
        ]
    ]
    if threads["completed"]:
        rows.append(["Mean lifespan", f"{threads['avg_lifespan_hours']} h"])
    if threads["longest_active"]:
        rows.append(["Open longest", f"{threads['longest_active']}, {threads['longest_active_age_hours']} h"])
    rows.append(["Hand-overs", str(total)])
    rows += [["", f"{pair}: {count}"] for pair, count in pairs]
    rows.append(["Germination rate", f"{result['germination_rate']:.0%}" if result["sessions"] else "no sessions yet"])
    rows += [["", f"{name}: {n['germinated']} germinated, {n['cold']} cold"] for name, n in result["sessions"].items()]
    rows.append(["This machine", result["current_machine"]])
    if fruit:
        rows.append(["Last fruit", f"{fruit['machine']}, {age(parse_time(fruit['timestamp']), now())}"])
    parts = [table(rows)]
    if sys.stdout.isatty():
        weeks = {week["since"]: week["handovers"] for week in result["weeks"]}
        parts += [_chart("Hand-overs, by week", weeks), _chart("Lifespans of closed threads", result["lifespans"])]
    return "\n\n".join(filter(None, parts))


def _chart(heading: str, counts: dict[str, int]) -> str:
    if not (most := max(counts.values())):
        return ""
    room = max(1, min(LONGEST_BAR, (columns() or 80) - 24))
    rows: list[list[Cell]] = [[label, str(n), ("█" * -(-n * room // most), "green")] for label, n in counts.items()]
    return f"{paint(heading, 'cyan')}\n{table(rows, indent='  ')}"
