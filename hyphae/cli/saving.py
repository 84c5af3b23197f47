"""sporulate and senescence."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.options import PUSH, thread_names
from hyphae.cli.terminal import paint
from hyphae.errors import HyphaeError, RecordError, UsageError

if TYPE_CHECKING:
    from hyphae.records import Record


@click.command("sporulate")
@click.argument("name", required=False, shell_complete=thread_names)
@click.option("--task", multiple=True, help="What the work is for. A new thread needs one.")
@click.option("--decisions", multiple=True, help="What was decided and why, and what was tried and failed.")
@click.option("--open-questions", multiple=True, help="What is still undecided.")
@click.option("--next-steps", multiple=True, help="What to do first on coming back.")
@click.option("--relevant-files", multiple=True, help="Paths, with commas between them.")
@click.option("--context", multiple=True, help="Anything else that a cold reader needs.")
@click.option("--handoff-effort", multiple=True, help="The larger effort that the thread is part of.")
@click.option("--append", is_flag=True, help="Add to the given fields as new lines.")
@click.option("--reopen", is_flag=True, help="Go on with a closed thread.")
@click.option("--edit", is_flag=True, help="Write the fields in git's editor.")
@click.option("--stdin", "from_stdin", is_flag=True, help="Read the fields as YAML or JSON.")
@PUSH
@with_invocation
def sporulate_command(
    invocation: Invocation,
    name: str | None,
    append: bool,
    reopen: bool,
    edit: bool,
    from_stdin: bool,
    then_push: bool,
    **options: tuple[str, ...],
) -> None:
    """Save a thread of work.

    Only the given fields change. An empty value clears one, and a repeated option gives several lines. Without NAME it
    is the thread of this project and branch. The file is written and no commit is made: the next push carries it.
    """
    from hyphae.records import COMMENTS
    from hyphae.records.capsule_fields import TEXT_FIELDS
    from hyphae.threads.sporulate import BOOKKEEPING, sporulate

    if edit and (from_stdin or append):
        raise UsageError("--edit goes with neither --stdin nor --append.", "Leave one out.")
    store = invocation.store
    fields: dict[str, Any] = _read_stdin() if from_stdin else {}
    fields |= {field: "\n".join(lines) for field, lines in options.items() if lines}
    name = name if name is not None else fields.get("thread_name") or None
    if edit:
        from hyphae.threads.editing import edit_thread

        result = edit_thread(store, name, fields, reopen=reopen)
    else:
        result = sporulate(store, name, fields, append=append, reopen=reopen)
    if unknown := [key for key in fields if key not in (*TEXT_FIELDS, *BOOKKEEPING, COMMENTS)]:
        store.report.notify(
            f"Kept, but no brief shows: {', '.join(unknown)}. The fields are: {', '.join(TEXT_FIELDS)}."
        )
    invocation.tell_of_secrets(result["redacted"])
    invocation.finish(
        result,
        lambda saved: f"Saved {paint(saved['thread'], 'bold')} in {store.display(saved['path'])}",
        then_push=then_push,
    )


@click.command("senescence")
@click.argument("name", required=False, shell_complete=thread_names)
@click.option("--summary", default="", help="How it ended. In a registered project this is kept as knowledge too.")
@with_invocation
def senescence_command(invocation: Invocation, name: str | None, summary: str) -> None:
    """Close a thread.

    It moves to history/, where it can still be read, searched and reopened. Without NAME it is the thread of this
    project and branch.
    """
    from hyphae.threads.senescence import senescence

    store = invocation.store
    result = senescence(store, name, summary)
    invocation.tell_of_secrets(result["redacted"])
    kept = f"\nIts summary is kept as knowledge: {result['node']}" if "node" in result else ""
    closed = f"Closed {paint(result['thread'], 'bold')}: {store.display(result['moved_to'])}"
    invocation.finish(result, lambda _: closed + kept)


def _read_stdin() -> Record:
    from hyphae.records.capsule import read_fields
    from hyphae.system.files import MIB

    try:
        return read_fields(sys.stdin.buffer.read(MIB + 1) if sys.stdin else b"")
    except RecordError as error:
        raise HyphaeError(f"Nothing was saved: stdin cannot be read ({error}).", "Give YAML or JSON fields.") from None
