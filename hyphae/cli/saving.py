"""Writing threads: sporulate and senescence; log, restore and resolve; allow."""

from collections.abc import Callable
from typing import Any

import click

from hyphae.cli.invocation import PUSH, STDIN, Invocation, text_of, thread_names, with_invocation
from hyphae.cli.terminal import Cell, one_line, paint, table
from hyphae.errors import HyphaeError, RecordError, UsageError
from hyphae.records import Record
from hyphae.records.fields import BOOKKEEPING, TEXT_FIELDS, USER_FIELDS
from hyphae.results import Allowed, ClosedShipped, Completed, Resolved, Restored, Sporulated, Versions
from hyphae.store.store import Store
from hyphae.text.lines import counted, first_lines, replaced_lines, some_of
from hyphae.text.times import age, now, parse_time

LINE_STYLES = {"+": "green", "-": "red"}
MOST_SHOWN = 10


def _field_options(command: Callable[..., None]) -> Callable[..., None]:
    for field in reversed(USER_FIELDS):
        command = click.option(f"--{field.name.replace('_', '-')}", multiple=True, help=field.option_help)(command)
    return command


@click.command("sporulate")
@click.argument("name", required=False, shell_complete=thread_names)
@_field_options
@click.option("--add-decisions", multiple=True, help="Add to the decisions, while other fields are replaced.")
@click.option("--append", is_flag=True, help="Add to the given fields as new lines.")
@click.option("--reopen", is_flag=True, help="Go on with a closed thread.")
@click.option("--here", is_flag=True, help="Move the thread to this branch and project.")
@click.option("--edit", is_flag=True, help="Write the fields in git's editor.")
@click.option("--stdin", "from_stdin", is_flag=True, help="Read the fields as YAML, JSON or Markdown.")
@PUSH
@with_invocation
def sporulate_command(
    invocation: Invocation,
    name: str | None,
    append: bool,
    reopen: bool,
    here: bool,
    edit: bool,
    from_stdin: bool,
    then_push: bool,
    **options: tuple[str, ...],
) -> None:
    """Save a thread of work.

    Only the given fields change. An empty value clears one, - reads it from stdin, and a repeated option gives several
    lines. Without NAME it is the thread of this project and branch. The file is written and no commit is made: the
    next push carries it.
    """
    if edit and (from_stdin or append or options["add_decisions"]):
        raise UsageError("--edit goes with none of --stdin, --append and --add-decisions.", "Leave one out.")
    if from_stdin + sum(lines.count(STDIN) for lines in options.values()) > 1:
        raise UsageError("Only one option can read stdin.", "Give the others as text.")
    store = invocation.store
    from hyphae.records import COMMENTS
    from hyphae.threads.sporulate import sporulate
    from hyphae.threads.writing import ADDITIONS

    fields: dict[str, Any] = _fields_from_stdin() if from_stdin else {}
    fields |= {field: "\n".join(map(text_of, lines)) for field, lines in options.items() if lines}
    name = name if name is not None else fields.get("thread_name") or None
    if edit:
        from hyphae.threads.sporulate import edit_thread

        result = edit_thread(store, name, fields, reopen=reopen, here=here)
    else:
        result = sporulate(store, name, fields, append=append, reopen=reopen, here=here)
    if unknown := [key for key in fields if key not in (*TEXT_FIELDS, *BOOKKEEPING, *ADDITIONS, COMMENTS)]:
        store.report.notify(
            f"Kept, but no brief shows: {', '.join(unknown)}. The fields are: {', '.join(TEXT_FIELDS)}."
        )
    _after_writing(store, result["thread"], then_push=then_push)
    invocation.finish(result, lambda saved: _saved_text(store, saved), then_push=then_push)


@click.command("senescence")
@click.argument("name", required=False, shell_complete=thread_names)
@click.option("--summary", default="", help="How it ended; - reads it from stdin. It is kept as knowledge too.")
@click.option("--shipped", is_flag=True, help="Close all your threads whose branch has been merged.")
@with_invocation
def senescence_command(invocation: Invocation, name: str | None, summary: str, shipped: bool) -> None:
    """Close a thread.

    It moves to history/, where it can still be read, searched and reopened. NAME may be a unique prefix. Without it,
    it is the thread of this project and branch.
    """
    from hyphae.threads.senescence import close_shipped, senescence

    if shipped and (name is not None or summary):
        raise UsageError("--shipped goes with neither NAME nor --summary.", "Leave one out.")
    store = invocation.store
    if shipped:
        results = close_shipped(store)
        if results["closed"]:
            _after_writing(store)
        invocation.finish(results, lambda _: _all_closed_text(store, results))
    else:
        result = senescence(store, name, text_of(summary))
        _after_writing(store)
        invocation.finish(result, lambda _: _closed_text(store, result))


def _after_writing(store: Store, open_thread: str = "", *, then_push: bool = False) -> None:
    """Most saves need neither step, and are spared its imports."""
    if open_thread and store.may_have_neighbours:
        from hyphae.handoff.neighbours import warn_of_neighbours

        warn_of_neighbours(store, open_thread)
    if store.config.get("hyphae.autosend") and not then_push:
        from hyphae.handoff.background_send import start_if_allowed

        start_if_allowed(store)


def _saved_text(store: Store, saved: Sporulated) -> str:
    headline = f"Saved {paint(saved['thread'], 'bold')} in {store.display(saved['path'])}"
    return "\n".join([headline, *replaced_lines(saved["replaced"], saved.get("undo", ""))])


def _closed_text(store: Store, closed: Completed) -> str:
    kept = f"\nIts summary is kept as knowledge: {closed['node']}" if "node" in closed else ""
    return f"Closed {paint(closed['thread'], 'bold')}: {store.display(closed['moved_to'])}{kept}"


def _all_closed_text(store: Store, results: ClosedShipped) -> str:
    texts = [_closed_text(store, closed) for closed in results["closed"]]
    return "\n".join(texts) or "None of your open threads has shipped, as of the last fetch."


def _fields_from_stdin() -> Record:
    from hyphae.records.markdown.sections import read_typed_fields
    from hyphae.system.files import read_stdin

    try:
        return read_typed_fields(read_stdin())
    except RecordError as error:
        hint = "Give the fields as YAML or JSON, or as Markdown with headings."
        raise HyphaeError(f"Nothing was saved: stdin cannot be read ({error}).", hint) from None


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
    from hyphae.records.fields import TEXT_FIELDS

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


@click.command("allow")
@click.argument("targets", metavar="[CODE|FILE]...", nargs=-1, type=click.Path(readable=False))
@click.option("--value", "values", multiple=True, help="A value to allow, or a text that holds it.")
@click.option("--reset", is_flag=True, help="Forget every value that this clone allows.")
@with_invocation
def allow_command(invocation: Invocation, targets: tuple[str, ...], values: tuple[str, ...], reset: bool) -> None:
    """Allow a value that was taken for a secret.

    CODE comes from the reply of the save that replaced the value; the value is put back as it was typed. With FILE,
    every value that is now found in that file is allowed. An allowed value travels like any other text, so never allow
    a real secret.
    """
    from hyphae.handoff.allow import allow

    invocation.finish(allow(invocation.store, targets, values=values, reset=reset), _describe)


def _describe(result: Allowed) -> str:
    if not result["allowed"]:
        return f"This clone allows {counted(result['total'], 'value')}."
    lines = [f"Allowed {counted(len(result['allowed']), 'value')}:"]
    lines += first_lines(result["allowed"], MOST_SHOWN, indent="  ")
    if result["restored"]:
        lines.append(f"Put back as typed in {some_of(result['restored'])}.")
    return "\n".join(lines)
