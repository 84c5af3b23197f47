"""The fruit, repos and apply commands."""

from __future__ import annotations

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.options import PUSH, text_of
from hyphae.cli.sync import status_style, warning_lines
from hyphae.cli.terminal import Cell, table
from hyphae.results.machine import Fruited, Repos
from hyphae.text.dropped import replaced_lines


@click.command("fruit")
@click.option("--priorities", multiple=True, help="What matters most next. It carries over until it is changed.")
@click.option("--working-memory", multiple=True, help="Loose ends that belong to no thread. It carries over too.")
@PUSH
@with_invocation
def fruit_command(
    invocation: Invocation, priorities: tuple[str, ...], working_memory: tuple[str, ...], then_push: bool
) -> None:
    """Take a snapshot of this machine, and warn of work that exists only here.

    Every push takes one by itself. This command also saves each dirty repo's changes as a patch. A text of - is
    read from stdin.
    """
    from hyphae.machine.capture import fruit
    from hyphae.machine.patches.saving import patches_travel

    def render(result: Fruited) -> str:
        counts = [f"{result['threads_captured']} thread(s)", f"{result['repos_captured']} repo(s)"]
        patches_stay = result["patches_created"] and not patches_travel(invocation.store)
        if result["dirty_repos"]:
            kept = " kept on this machine" if patches_stay else ""
            counts += [f"{result['dirty_repos']} dirty", f"{result['patches_created']} patch(es){kept}"]
        then = "" if then_push else f" {'The fruit' if patches_stay else 'It'} leaves with the next push."
        summary = f"Fruit of {result['machine']}: {', '.join(counts)}.{then}"
        return "\n".join([summary, *replaced_lines(result["replaced"]), *warning_lines(result["warnings"])])

    texts = ["\n".join(map(text_of, lines)) if lines else None for lines in (priorities, working_memory)]
    result = fruit(invocation.store, *texts)
    invocation.finish(result, render, then_push=then_push)


@click.command("repos")
@click.argument("action", metavar="[add|remove|list]", type=click.Choice(["add", "remove", "list"]), default="list")
@click.argument("path", type=click.Path(), required=False)
@with_invocation
def repos_command(invocation: Invocation, action: str, path: str | None) -> None:
    """Add, remove or list the repos that fruit and sync cover."""
    from hyphae.machine.repos import add_repo, list_repos, remove_repo

    def render(result: Repos) -> str:
        rows: list[list[Cell]] = [
            [repo["path"], (repo["status"], status_style(repo["status"])), repo["source"]] for repo in result["repos"]
        ]
        return table(rows, ["PATH", "STATUS", "LISTED BY"])

    if (action == "list") != (path is None):
        raise click.UsageError(f"'repos {action}' takes {'no' if path else 'a'} PATH.", click.get_current_context())
    store = invocation.store
    result = list_repos(store) if path is None else (add_repo if action == "add" else remove_repo)(store, path)
    invocation.finish(result, render, read=action == "list")


@click.command("apply")
@click.argument("patch", required=False)
@with_invocation
def apply_command(invocation: Invocation, patch: str | None) -> None:
    """Restore a patch of uncommitted work in its repo, whole or not at all.

    PATCH is a name from germinate's menu, and may be left out when there is only one. Local changes are never
    overwritten.
    """
    from hyphae.machine.patches.apply import apply_patch

    result = apply_patch(invocation.store, patch)
    invocation.finish(result, lambda applied: applied["message"], failed=result["status"] != "applied")
