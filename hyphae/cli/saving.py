"""sporulate and senescence."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.options import PUSH, STDIN, text_of, thread_names
from hyphae.cli.terminal import paint
from hyphae.errors import HyphaeError, RecordError, UsageError
from hyphae.records import Record
from hyphae.records.capsule_fields import BOOKKEEPING, TEXT_FIELDS, USER_FIELDS
from hyphae.results.threads import ClosedShipped, Completed, Sporulated
from hyphae.store.store import Store
from hyphae.text.dropped import replaced_lines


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
    from hyphae.threads.arguments import ADDITIONS
    from hyphae.threads.sporulate import sporulate

    fields: dict[str, Any] = _fields_from_stdin() if from_stdin else {}
    fields |= {field: "\n".join(map(text_of, lines)) for field, lines in options.items() if lines}
    name = name if name is not None else fields.get("thread_name") or None
    if edit:
        from hyphae.threads.editing import edit_thread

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
    from hyphae.records.markdown.handoff import read_typed_fields
    from hyphae.system.streams import read_stdin

    try:
        return read_typed_fields(read_stdin())
    except RecordError as error:
        hint = "Give the fields as YAML or JSON, or as Markdown with headings."
        raise HyphaeError(f"Nothing was saved: stdin cannot be read ({error}).", hint) from None
