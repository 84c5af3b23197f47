"""primordia and germinate: the list of threads, the menu, the question, and the brief."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, cast

import click

from hyphae.cli.invocation import Invocation, thread_names, with_invocation
from hyphae.cli.status import machine_lines, waiting_lines
from hyphae.cli.terminal import Cell, emit, is_interactive, one_line, paint, table, wrap
from hyphae.errors import UsageError
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import DEFAULT_BUDGET, some_of
from hyphae.text.times import age, now, parse_time

if TYPE_CHECKING:
    from hyphae.results import DraftRow, Empty, Germinated, Menu, MenuRepo, ThreadRow, Threads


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
    from hyphae.handoff.germinate import germinate
    from hyphae.handoff.taking_up import germinate_named
    from hyphae.sessions.identify import tag_of

    if (names and everything) or (pull and (names or everything or as_variables)):
        raise UsageError("Give names, --all or --pull, but only one of them.", "See: git hyphae germinate -h")
    if force_fetch and no_fetch:
        raise UsageError("--fetch and --no-fetch do not go together.", "Leave one out.")
    store = invocation.store
    if pull:
        from hyphae.cli.machine import outcome_table
        from hyphae.travel.sync.all_repos import pull_repos

        invocation.finish(pull_repos(store, fetch=not no_fetch), outcome_table)
        return
    result = germinate(store, names, everything=everything, budget=budget, fetch=not no_fetch, force_fetch=force_fetch)
    if result["status"] == "fruit_available":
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


def menu_text(menu: Menu) -> str:
    sender = f"{menu['author']} on {menu['origin']}" if menu["author"] else menu["origin"]
    whose = f"Last heard from {one_line(sender)}" if menu["cross_machine"] else "Last state of this machine"
    parts = [paint(f"🌿 {whose}, {age(parse_time(menu['fruited_at']), now())}", "bold")]
    other_machines = [
        row for row in menu["machines"] if not row["current"] and (menu["author"] or row["machine"] != menu["origin"])
    ]
    sections = {
        "Threads": thread_table(menu["threads"], numbered=True) if menu["threads"] else "  None is open.",
        "Waiting on branches": "\n".join(waiting_lines([row for row in menu["waiting"] if row["arrive"]])),
        "Repos": "\n".join(map(_repo_text, menu["repos"])),
        "Priorities": wrap(menu["priorities"].strip(), "  "),
        "Working memory": wrap(menu["working_memory"].strip(), "  "),
        "Your other machines": "\n".join(machine_lines(other_machines)),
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
        lines.append(wrap(some_of(files, total=repo["fruit_dirty_count"]), "    "))
    if action := repo.get("action"):
        lines.append(f"    {paint(one_line(action), 'yellow')}")
    return "\n".join(lines)
