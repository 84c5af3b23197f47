"""The arrive and forget commands."""

from __future__ import annotations

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import one_line, paint
from hyphae.results import Arrived, Forgotten
from hyphae.text.decoding import printable
from hyphae.text.lines import command, counted, first_lines, some_of

MOST_LINES = 12


@click.command("arrive")
@click.argument("name", required=False)
@click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing.")
@click.option("--diff", is_flag=True, help="As --dry-run, and show what the other machine has changed.")
@click.option("--merge", is_flag=True, help="Merge also commits on both sides, and edits that conflict.")
@click.option("--set-aside", is_flag=True, help="Put away your own work that is in the way. It is kept.")
@click.option("--work-tree", is_flag=True, help="Arrive in the branch's own work tree, and make it if need be.")
@click.option("--all", "everywhere", is_flag=True, help="All work that waits, in every repo and work tree.")
@click.option("--undo", is_flag=True, help="Put this clone back as it stood before the last arrival.")
@click.option("--no-fetch", is_flag=True, help="Use what was last fetched.")
@click.option("--unverified", is_flag=True, help="Also take code that was sent unsealed, which anyone could forge.")
@with_invocation
def arrive_command(invocation: Invocation, name: str | None, everywhere: bool, no_fetch: bool, **wishes: bool) -> None:
    """Bring your other machine's work into this clone, and print the brief.

    It switches to the branch and puts back the unpushed commits and the staged, unstaged and untracked files, wholly or
    not at all. Edits made here meanwhile are merged with them. NAME is a thread or a branch; without it your newest
    waiting work arrives.
    """
    from hyphae.errors import HyphaeError
    from hyphae.handoff.arrive import arrive
    from hyphae.places.other_stores import any_store
    from hyphae.travel.upgrade import plain_code_notice

    try:
        store = invocation.store
    except HyphaeError:
        if not (everywhere and (found := any_store("."))):
            raise
        invocation.store = store = found
    result = arrive(store, name, everywhere=everywhere, fetch=not no_fetch, **wishes)
    if not (wishes["unverified"] or wishes["undo"]) and (notice := plain_code_notice(store)):
        store.report.notify(notice)
    failed = result["status"] in ("blocked", "conflict") and not wishes["diff"]
    invocation.finish(result, arrived_text, failed=failed, read=True)


@click.command("forget")
@click.argument("machine")
@click.option("--force", is_flag=True, help="Also when its parcel has not been taken over.")
@with_invocation
def forget_command(invocation: Invocation, machine: str, force: bool) -> None:
    """Take the fruit and the parcels of one of your own machines off the remote. Its threads stay."""
    from hyphae.handoff.forget import forget

    def render(result: Forgotten) -> str:
        gone = f"{counted(result['fruits'], 'fruit')} and {counted(len(result['refs']), 'parcel ref')}"
        return f"Forgot {one_line(result['machine'])}: {gone} left the remote. Its threads stay."

    invocation.finish(forget(invocation.store, machine, force=force), render)


def arrived_text(result: Arrived) -> str:
    if each := [its for its in result.get("results", []) if its["status"] != "empty"]:
        return "\n\n".join(map(arrived_text, each))
    headline, *news = map(one_line, result["message"].split("\n"))
    lines = [paint(f"In {one_line(result['path'])}", "bold")] if "path" in result else []
    if result["in_the_way"]:
        lines.append(paint("Nothing was changed.", "red"))
        for obstacle in result["in_the_way"]:
            lines += [f"  {one_line(obstacle['cause'])}", *(f"    {way}" for way in obstacle["remedy"].split("\n"))]
    else:
        restored = [] if "merged" in result else list(map(one_line, result["restored"]))
        lines += [headline, *first_lines(restored, MOST_LINES, indent="  ")]
    lines += news
    if aside := result.get("set_aside"):
        counts = ((len(aside["files"]), "changed file"), (len(aside["commits"]), "commit"))
        what = " and ".join(counted(number, noun) for number, noun in counts if number)
        kept = f"Set aside in {aside['folder']}" if aside["folder"] else "Would set aside"
        lines.append(f"{kept}: {what}. The way back: {aside['command']}")
    lines += [paint(f"! Stayed behind: {one_line(sentence)}", "yellow") for sentence in result["stayed"]]
    if others := result["also_waiting"]:
        lines.append(f"Also waiting: {some_of(others)}. For example: {command('git hyphae arrive', others[0])}")
    return "\n\n".join(filter(None, ["\n".join(lines), printable(result.get("diff", "")), result["brief"]]))
