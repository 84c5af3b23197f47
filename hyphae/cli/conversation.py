"""conversation: the turns of agents' sessions, as text."""

import itertools
import time

import click

from hyphae.cli.invocation import Invocation, nearest_store, thread_names, with_invocation
from hyphae.conversation.excerpt import step_text
from hyphae.conversation.model import Kind, Step
from hyphae.hosts.table import title_of
from hyphae.results import Conversed, TurnRow
from hyphae.text.lines import command, keep_both_ends, one_line, some_of
from hyphae.text.times import SECOND, parse_time

PROMPT_OF_A_DAY, REPLY_OF_A_DAY = 160, 400


@click.command("conversation")
@click.argument("name", default="", metavar="[NAME]", shell_complete=thread_names)
@click.option("--turns", default="", metavar="A-B", help="Only these turns, such as 3-7, 3 or 3-.")
@click.option("--search", default="", metavar="TEXT", help="Only the ten turns that fit best.")
@click.option("--on", default="", metavar="DAY", help="What was done that day: today, yesterday, a weekday or a date.")
@click.option("--prompts", is_flag=True, help="Only what you said.")
@click.option("--no-fetch", is_flag=True, help="Do not fetch first.")
@with_invocation
def conversation_command(
    invocation: Invocation, name: str, turns: str, search: str, on: str, prompts: bool, no_fetch: bool
) -> None:
    """Read what you and your agents said, on any of your machines.

    NAME is a thread or a branch; without one it is this branch, or else the one that you worked on last. With no NAME,
    --on covers every project and branch. It fetches first.
    """
    from hyphae.handoff.conversation import conversation

    store = nearest_store(invocation) if on and not name else invocation.store
    result = conversation(store, name, turns=turns, search=search, on=on, prompts=prompts, fetch=not no_fetch)
    invocation.finish(result, _day_text if on and not (turns or search) else _turns_text, read=True)


def _turns_text(result: Conversed) -> str:
    blocks = []
    before: tuple[str, ...] = ()
    for row in result["turns"]:
        place = (row["conversation"], row["machine"], row["host"], row["branch"], _when(row, "%a %Y-%m-%d"))
        heading = [f"== {one_line(row['branch'], 100)}, {place[-1]}, {_source(row)}"] if place != before else []
        steps = [Step(**step) for step in row["steps"]] + [Step(Kind.SAID, row["agent"])] * bool(row["agent"])
        asked = (row["user"] or "(no prompt)").replace("\n", "\n  ")
        blocks.append("\n".join([*heading, f"[{row['n']}] User: {asked}", *map(step_text, steps)]))
        before = place
    is_long = any(row["agent"] or row["steps"] for row in result["turns"])
    return ("\n\n" if is_long else "\n").join(blocks) or result["message"]


def _day_text(result: Conversed) -> str:
    """For each branch: the prompts, the files, and how it ended."""
    blocks = []
    for (project, branch), group in itertools.groupby(result["turns"], lambda row: (row["project"], row["branch"])):
        rows = list(group)
        lines = [f"{one_line(project, 100)}, {one_line(branch, 100)} ({', '.join(dict.fromkeys(map(_source, rows)))})"]
        lines += [f"  {_when(row, '%H:%M')} [{row['n']}] {one_line(row['user'], PROMPT_OF_A_DAY)}" for row in rows]
        if edited := {step["text"]: 0 for row in rows for step in row["steps"] if step["kind"] == Kind.EDIT}:
            lines.append(f"  Edited: {some_of(list(edited), 10)}")
        if replies := [row["agent"] for row in rows if row["agent"]]:
            lines.append(f"  Last reply: {keep_both_ends(' '.join(replies[-1].split()), REPLY_OF_A_DAY)}")
        whole = command(f"git hyphae conversation --turns {min(_numbers(rows))}-{max(_numbers(rows))}", branch)
        blocks.append("\n".join([*lines, f"  All of it, in that project: {whole}"]))
    return "\n\n".join(blocks) or result["message"]


def _numbers(rows: list[TurnRow]) -> list[int]:
    return [row["n"] for row in rows]


def _source(row: TurnRow) -> str:
    return f"{title_of(row['host'])} on {one_line(row['machine'], 60)}"


def _when(row: TurnRow, form: str) -> str:
    return time.strftime(form, time.localtime(parse_time(row["at"]) // SECOND))
