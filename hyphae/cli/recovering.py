"""log, restore and resolve."""

from __future__ import annotations

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.options import thread_names
from hyphae.cli.terminal import Cell, one_line, paint, table
from hyphae.results.threads import Resolved, Restored, Versions
from hyphae.text.dropped import replaced_lines
from hyphae.text.times import age, now, parse_time

LINE_STYLES = {"+": "green", "-": "red"}


@click.command("log")
@click.argument("name", shell_complete=thread_names)
@click.option("-p", "--patch", is_flag=True, help="Show the lines that each version changed.")
@with_invocation
def log_command(invocation: Invocation, name: str, patch: bool) -> None:
    """List a thread's versions, from the journal and from git history.

    NAME may be a unique prefix.
    """
    from hyphae.threads.history import log

    invocation.finish(log(invocation.store, name, patch=patch), _patches if patch else _versions_table, read=True)


@click.command("restore")
@click.argument("name", shell_complete=thread_names)
@click.option("--version", "number", type=click.IntRange(min=1), metavar="N", help="The version's number in log.")
@click.option("--id", "version_id", metavar="ID", help="The version's id in log, which later saves do not change.")
@with_invocation
def restore_command(invocation: Invocation, name: str, number: int | None, version_id: str | None) -> None:
    """Bring back a thread's last save.

    It works after git reset --hard, git clean, or a rebase that dropped the commit. NAME may be a unique prefix.
    """
    from hyphae.threads.history import restore

    def render(done: Restored) -> str:
        headline = f"Restored {paint(done['thread'], 'bold')} in {invocation.store.display(done['path'])}"
        return "\n".join([headline, *replaced_lines(done["replaced"], done.get("undo", ""))])

    invocation.finish(restore(invocation.store, name, number, version_id), render)


@click.command("resolve")
@with_invocation
def resolve_command(invocation: Invocation) -> None:
    """End git's conflicts under .hyphae/, and touch nothing else."""
    from hyphae.threads.resolve import resolve

    def render(result: Resolved) -> str:
        lines = [f"Merged {file}" for file in result["files"]] or ["There is no conflict under .hyphae/."]
        return "\n".join(lines + [f"Next: {result['next']}"] * bool(result["next"]))

    invocation.finish(resolve(invocation.store), render)


def _patches(result: Versions) -> str:
    blocks = []
    for number, version in enumerate(result["versions"], start=1):
        what = "closed" if version["closed"] else "saved"
        where = f"on {version['machine']}" if version["machine"] else "by hand"
        heading = one_line(f"Version {number}: {what} {where} {age(parse_time(version['timestamp']), now())}")
        lines = (version["patch"] or "No line changed.").split("\n")
        painted = [paint(line, LINE_STYLES.get(line[:1], "")) for line in lines]
        blocks.append("\n".join([paint(heading, "yellow"), *painted]))
    return "\n\n".join(blocks)


def _versions_table(result: Versions) -> str:
    from hyphae.records.capsule_fields import TEXT_FIELDS

    rows: list[list[Cell]] = []
    versions = result["versions"]
    for number, (version, older) in enumerate(zip(versions, [*versions[1:], None], strict=True), start=1):
        capsule = version["capsule"]
        changed = [field for field in TEXT_FIELDS if older and capsule.get(field) != older["capsule"].get(field)]
        what = "closed" if version["closed"] else f"changed {', '.join(changed)}" if changed else version["task"]
        when = age(parse_time(version["timestamp"]), now())
        rows.append(
            [
                str(number),
                (version["id"], "yellow"),
                (when, "dim"),
                version["machine"],
                ", ".join(version["sources"]),
                what,
            ]
        )
    return table(rows, ["", "ID", "AGE", "MACHINE", "KEPT IN", "WHAT"])
