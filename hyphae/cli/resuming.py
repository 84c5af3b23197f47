"""germinate: the menu, the question, and the brief."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, cast

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.listing import thread_table
from hyphae.cli.options import thread_names
from hyphae.cli.terminal import emit, is_interactive, one_line, paint, wrap
from hyphae.errors import UsageError
from hyphae.text.budget import DEFAULT_BUDGET
from hyphae.text.times import age, now, parse_time

if TYPE_CHECKING:
    from hyphae.results.common import Empty
    from hyphae.results.machine import Menu, MenuRepo
    from hyphae.results.threads import Germinated

MOST_FILES = 5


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
@click.option("--no-fetch", is_flag=True, help="Do not fetch first.")
@with_invocation
def germinate_command(
    invocation: Invocation,
    names: tuple[str, ...],
    everything: bool,
    budget: int,
    as_variables: bool,
    pull: bool,
    no_fetch: bool,
) -> None:
    """Resume threads, as a brief that an agent can act on.

    NAME may be a unique prefix. With none it shows the menu: the newest fruit from another machine, and how each of
    its repos stands here. At a terminal it then asks which threads to take up.
    """
    from hyphae.handoff.germinate import germinate
    from hyphae.sessions.identify import tag_of

    if (names and everything) or (pull and (names or everything or as_variables)):
        raise UsageError("Give names, --all or --pull, but only one of them.", "See: git hyphae germinate -h")
    store = invocation.store
    if pull:
        from hyphae.cli.travel import outcome_table
        from hyphae.travel.sync.pull import pull_repos

        invocation.finish(pull_repos(store, fetch=not no_fetch), outcome_table)
        return
    result = germinate(store, names, everything=everything, budget=budget, fetch=not no_fetch)
    if result["status"] == "fruit_available":
        menu = cast("Menu", result)
        offered = [row["thread_name"] for row in menu["threads"]]
        asks = bool(offered) and is_interactive() and not (invocation.as_json or as_variables)
        if asks:
            emit(_menu_text(menu))
            invocation.show_notices()
        chosen = _ask(offered) if asks else offered[:as_variables]
        if chosen:
            result = germinate(store, chosen, budget=budget, fetch=False)
        elif not as_variables:
            closing = "\n\nTo take one up: git hyphae germinate NAME" if offered else ""
            invocation.finish(menu, lambda menu: "" if asks else _menu_text(menu) + closing, read=True)
            return
    taken = cast("Germinated", result) if result["status"] == "germinated" else None
    if as_variables and not invocation.as_json:
        variables = tag_of(bool(taken), bool(taken and taken["cross_machine"]))
        if taken and not invocation.quiet:
            emit(taken["brief"], err=True)
        invocation.finish(result, lambda _: "\n".join(f"export {k}={v}" for k, v in variables.items()), read=True)
    else:
        invocation.finish(result, lambda _: taken["brief"] if taken else cast("Empty", result)["message"], read=True)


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


def _menu_text(menu: Menu) -> str:
    sender = f"{menu['author']} on {menu['origin']}" if menu["author"] else menu["origin"]
    whose = f"Fruit from {one_line(sender)}" if menu["cross_machine"] else "This machine's own fruit"
    parts = [paint(f"🌿 {whose}, {age(parse_time(menu['fruited_at']), now())}", "bold")]
    sections = {
        "Threads": thread_table(menu["threads"], numbered=True) if menu["threads"] else "  None is open.",
        "Repos": "\n".join(map(_repo_text, menu["repos"])),
        "Priorities": wrap(menu["priorities"].strip(), "  "),
        "Working memory": wrap(menu["working_memory"].strip(), "  "),
        "Goose extensions missing here": wrap(", ".join(menu["extension_gaps"]), "  "),
        "Patches of uncommitted work (git hyphae apply)": wrap(", ".join(menu["patches_available"]), "  "),
    }
    parts += [f"{paint(heading, 'cyan')}\n{text}" for heading, text in sections.items() if text]
    return "\n\n".join(parts)


def _repo_text(repo: MenuRepo) -> str:
    place = repo["local_path"] or repo["path"]
    branch = f" ({repo['fruit_branch']})" if repo["fruit_branch"] else ""
    notes = repo["notes"] or ["clean" if repo["fruit_clean"] else "left dirty"]
    lines = [wrap(one_line(f"{place}{branch}: {'; '.join(notes)}"), "  ", "    ")]
    if files := repo["fruit_dirty_files"]:
        more = max(repo["fruit_dirty_count"], len(files)) - MOST_FILES
        lines.append(wrap(one_line(", ".join(files[:MOST_FILES])) + (f" and {more} more" * (more > 0)), "    "))
    if action := repo.get("action"):
        lines.append(f"    {paint(one_line(action), 'yellow')}")
    return "\n".join(lines)
