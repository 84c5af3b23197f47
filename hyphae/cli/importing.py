"""import."""

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import Cell, table
from hyphae.results import Imported
from hyphae.text.lines import command, counted, one_line, replaced_lines

MOST_ROWS = 20


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--as", "kind", type=click.Choice(["thread", "node"]), help="What each Markdown file becomes.")
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and write nothing.")
@with_invocation
def import_command(invocation: Invocation, files: tuple[str, ...], kind: str | None, dry_run: bool) -> None:
    """Bring in hand-offs, notes and memory files.

    A Markdown hand-off or memory-bank file becomes a thread. A decision record or a note with front matter becomes a
    node, and its wiki links become relations. The MCP memory server's memory.jsonl becomes nodes and relations. FILE
    may be a folder. Importing twice changes nothing, and the files are left as they are.
    """
    from hyphae.importing.files import import_files

    invocation.finish(import_files(invocation.store, files, dry_run=dry_run, kind=kind or ""), _describe, read=dry_run)


def _describe(result: Imported) -> str:
    threads = [row for row in result["threads"] if row["change"] != "unchanged"]
    nodes = [row for row in result["nodes"] if row["change"] != "unchanged"]
    unchanged = len(result["threads"]) + len(result["nodes"]) - len(threads) - len(nodes)
    if not (threads or nodes):
        return f"Nothing new: {counted(unchanged, 'record')} imported before."
    rows: list[list[Cell]] = [
        [row["change"], "thread", (row["thread_name"], "bold"), row["file"], one_line(row["task"], 80)]
        for row in threads
    ]
    rows += [
        [row["change"], row["kind"], (row["id"], "bold"), row["file"], one_line(row["title"], 80)] for row in nodes
    ]
    counts = " and ".join(counted(len(new), noun) for new, noun in ((threads, "thread"), (nodes, "node")) if new)
    lines = [
        f"{'Would import' if result['dry_run'] else 'Imported'} {counts}"
        + (f" ({unchanged} unchanged):" if unchanged else ":"),
        table(rows[:MOST_ROWS], indent="  "),
    ]
    if len(rows) > MOST_ROWS:
        lines.append(f"  … and {len(rows) - MOST_ROWS} more (--json lists them all)")
    lines += [line for row in threads[:MOST_ROWS] for line in replaced_lines(row["replaced"], row.get("undo", ""))]
    if threads and not result["dry_run"]:
        lines.append(f"To resume: {command('git hyphae germinate', threads[0]['thread_name'])}")
    return "\n".join(lines)
