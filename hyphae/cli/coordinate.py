"""sessions, remind, activity, protocol and metrics: working beside other sessions, with no daemon."""

import sys
import time

import click

from hyphae.cli import know_text
from hyphae.cli.invocation import Invocation, nearest_store, with_invocation
from hyphae.cli.know_text import ago
from hyphae.cli.terminal import Cell, columns, paint, table, wrap
from hyphae.errors import UsageError
from hyphae.knowledge.results import EVENTS, Playbook, ReminderChanged, Reminders, Sessions
from hyphae.results import Metrics
from hyphae.text.times import SECOND, age, now, parse_time

RISK_STYLES = {"low": "green", "medium": "yellow", "high": "red"}
LONGEST_BAR = 40


@click.command("sessions")
@with_invocation
def sessions_command(invocation: Invocation) -> None:
    """List the live agent sessions on this machine, and when other machines were last seen."""
    from hyphae.sessions.live import list_sessions

    invocation.finish(list_sessions(nearest_store(invocation)), _sessions, read=True)


@click.command("remind")
@click.argument("text", nargs=-1)
@click.option("--in", "delay", metavar="DELAY", default="", help="Due after this long: 45m, 2h, 1h30m, 3d.")
@click.option("--at", metavar="TIME", default="", help="Due then: 17:40, 'tomorrow 9:00', 2026-03-02T17:40+01:00.")
@click.option("--list", "listing", is_flag=True, help="List the reminders. This is also what no argument does.")
@click.option("--cancel", metavar="ID", help="Cancel a reminder.")
@with_invocation
def remind_command(
    invocation: Invocation, text: tuple[str, ...], delay: str, at: str, listing: bool, cancel: str | None
) -> None:
    """Leave a prompt for a later agent session.

    Once due, it is delivered at the next session start, or with the next tool reply, on any of your machines.
    """
    from hyphae.sessions.reminders import cancel_reminder, list_reminders, remind

    match () if delay or at or listing or cancel is not None else text:
        case ("list",):
            text, listing = (), True
        case ("cancel", named):
            text, cancel = (), named
    scheduling = bool(text or delay or at)
    if scheduling + listing + (cancel is not None) > 1:
        raise UsageError("A new reminder, --list and --cancel do not go together.", "Give one of them.")
    if scheduling:
        result = remind(invocation.store, " ".join(text), delay=delay, at=at)
        invocation.finish(result, _reminder)
    elif cancel is not None:
        invocation.finish(cancel_reminder(invocation.store, cancel), _reminder)
    else:
        invocation.finish(list_reminders(invocation.store), _reminders, read=True)


@click.command("activity")
@click.option("--limit", metavar="N", default=EVENTS, show_default=True, help="The most events to show.")
@click.option(
    "--kind",
    metavar="KIND",
    default="",
    help="Only this kind: begun, germinated, handed_over, closed, knowledge, session, sync or hook.",
)
@with_invocation
def activity_command(invocation: Invocation, limit: int, kind: str) -> None:
    """Show what happened on every machine, newest first."""
    from hyphae.sessions.history import activity

    result = activity(invocation.store, limit=limit, kind=kind)
    invocation.finish(result, lambda result: know_text.events(result["events"]) or "No activity yet.", read=True)


@click.command("protocol")
@click.argument("scope")
@with_invocation
def protocol_command(invocation: Invocation, scope: str) -> None:
    """Print the playbook for a point in a session, with the risks that the work holds now.

    SCOPE is session_start, file_write, test_run, close_session or multi_agent.
    """
    from hyphae.sessions.protocol import protocol

    invocation.finish(protocol(invocation.store, scope), _playbook, read=True)


def _sessions(result: Sessions) -> str:
    live: list[list[Cell]] = [
        [row["id"][:12] + " *" * row["current"], row["host"], ago(row["last_seen"]), row["thread"], row["folder"]]
        for row in result["sessions"]
    ]
    text = table(live, ("SESSION", "HOST", "SEEN", "THREAD", "FOLDER")) if live else "No live session on this machine."
    others = [
        (row["machine"], row["author"], row["host"], ago(row["last_seen"]), row["thread"])
        for row in result["elsewhere"]
    ]
    return f"{text}\n\n{table(others, ('ELSEWHERE', 'AUTHOR', 'HOST', 'SEEN', 'THREAD'))}" if others else text


def _reminder(result: ReminderChanged) -> str:
    state = "cancelled" if result["status"] == "cancelled" else f"is due at {_local(result['due'])}"
    return wrap(f"Reminder {result['id']} {state}: {result['text']}")


def _reminders(result: Reminders) -> str:
    lines = []
    for reminder in result["reminders"]:
        state = f"delivered on {', '.join(reminder['delivered_on'])}" if reminder["delivered_on"] else reminder["state"]
        lines += [table([((reminder["id"], "yellow"), _local(reminder["due"]), state)]), wrap(reminder["text"], "    ")]
    return "\n".join(lines) or "No reminders."


def _local(timestamp: str) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(parse_time(timestamp) // SECOND))


def _playbook(result: Playbook) -> str:
    lines = [f"{paint(result['scope'], 'bold')}: {paint(result['risk'], RISK_STYLES[result['risk']])} risk"]
    unsaid = [warning for warning in result["warnings"] if not any(warning in step for step in result["steps"])]
    lines += [wrap(warning, "Note: ", "      ") for warning in unsaid]
    lines += [wrap(step, f"{number}. ", "   ") for number, step in enumerate(result["steps"], start=1)]
    return "\n".join([*lines, wrap(", ".join(result["tools"]), "Tools: ", "       ")])


@click.command("metrics")
@with_invocation
def metrics_command(invocation: Invocation) -> None:
    """Count threads, hand-overs and sessions, across all machines.

    A hand-over is the germination of a thread that another machine wrote last. The germination rate is the share of
    agent sessions that germinated.
    """
    from hyphae.sessions.history import metrics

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
