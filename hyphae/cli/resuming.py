"""germinate: the menu, the question, and the brief."""

from __future__ import annotations

import sys
from typing import cast

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.options import thread_names
from hyphae.cli.terminal import emit, is_interactive
from hyphae.errors import UsageError
from hyphae.results.common import Empty
from hyphae.results.machine import Menu
from hyphae.results.threads import Germinated
from hyphae.text.budget import DEFAULT_BUDGET


@click.command("germinate")
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=thread_names)
@click.option("--all", "everything", is_flag=True, help="Take up every open thread.")
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    default=DEFAULT_BUDGET,
    metavar="TOKENS",
    help=f"Cut the brief to about this size; {DEFAULT_BUDGET} by default.",
)
@click.option(
    "--env", "as_variables", is_flag=True, help="Print the tag as variables for eval; the brief goes to stderr."
)
@click.option(
    "--pull", is_flag=True, help="Fast-forward the menu's repos, where this machine lists them and it is safe."
)
@click.option("--fetch", "force_fetch", is_flag=True, help="Fetch first, even if that was done less than a minute ago.")
@click.option("--no-fetch", is_flag=True, help="Do not fetch first.")
@with_invocation
def germinate_command(
    invocation: Invocation,
    names: tuple[str, ...],
    everything: bool,
    budget: int,
    as_variables: bool,
    pull: bool,
    force_fetch: bool,
    no_fetch: bool,
) -> None:
    """Resume threads, as a brief that an agent can act on.

    It fetches first, at most once a minute. NAME may be a unique prefix, or a branch: for one with no thread, the brief
    is its draft. With no NAME it shows the menu: the newest fruit from another machine, and how each of its repos
    stands here. At a terminal it then asks which threads to take up.
    """
    from hyphae.handoff.germinate import germinate, germinate_named
    from hyphae.sessions.identify import tag_of

    if (names and everything) or (pull and (names or everything or as_variables)):
        raise UsageError("Give names, --all or --pull, but only one of them.", "See: git hyphae germinate -h")
    if force_fetch and no_fetch:
        raise UsageError("--fetch and --no-fetch do not go together.", "Leave one out.")
    store = invocation.store
    if pull:
        from hyphae.cli.sync import outcome_table
        from hyphae.travel.sync.pull import pull_repos

        invocation.finish(pull_repos(store, fetch=not no_fetch), outcome_table)
        return
    result = germinate(store, names, everything=everything, budget=budget, fetch=not no_fetch, force_fetch=force_fetch)
    if result["status"] == "fruit_available":
        from hyphae.cli.menu import menu_text

        menu = cast("Menu", result)
        offered = [row["thread_name"] for row in menu["threads"]]
        asks = bool(offered) and is_interactive() and not (invocation.as_json or as_variables)
        if asks:
            emit(menu_text(menu))
            invocation.show_notices()
        chosen = _ask(offered) if asks else offered[:1] if as_variables else []
        if chosen:
            result = germinate_named(store, chosen, budget)
        elif not as_variables:
            closing = invocation.worded("\n\nTo take one up: git hyphae germinate NAME") if offered else ""
            invocation.finish(menu, lambda menu: "" if asks else menu_text(menu) + closing, read=True)
            return
    taken = cast("Germinated", result) if result["status"] == "germinated" else None
    if as_variables and not invocation.as_json:
        variables = tag_of(bool(taken), bool(taken and taken["cross_machine"]))
        if taken and not invocation.quiet:
            emit(taken["brief"], err=True)
        invocation.finish(result, lambda _: "\n".join(f"export {k}={v}" for k, v in variables.items()), read=True)
    else:
        text = taken["brief"] if taken else invocation.worded(cast("Empty", result)["message"])
        invocation.finish(result, lambda _: text, read=True)


def _ask(names: list[str]) -> list[str]:
    while True:
        print("\nActivate which? (1,3 / all / none) ", end="", flush=True)
        words = sys.stdin.readline().lower().replace(",", " ").split()
        if words in ([], ["none"], ["n"], ["q"]):
            return []
        if words in (["all"], ["a"]):
            return names
        if all(word.isdecimal() and 1 <= int(word) <= len(names) for word in words):
            return [names[int(word) - 1] for word in words]
        emit(f"Type numbers from 1 to {len(names)}, all, or none.")
