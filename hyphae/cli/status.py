"""The status command, and its one screen."""

from __future__ import annotations

import os

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.status_text import status_text
from hyphae.git.repo import NoRepoError
from hyphae.store.report import Report


@click.command("status")
@click.option("--no-fetch", is_flag=True, help="Do not fetch first.")
@with_invocation
def status_command(invocation: Invocation, no_fetch: bool) -> None:
    """Show what is waiting for you, and what would stay behind on this machine.

    Outside a repo it covers all of this machine's stores.
    """
    from hyphae.handoff.status.action import status

    try:
        store = invocation.store
    except NoRepoError as error:
        if not error.is_outside:
            raise
        _status_of_machine(invocation, fetch=not no_fetch)
    else:
        invocation.finish(status(store, fetch=not no_fetch), status_text, read=True)


def _status_of_machine(invocation: Invocation, *, fetch: bool) -> None:
    from hyphae.cli.terminal import emit
    from hyphae.handoff.status.action import status_of_machine

    report = Report()
    result = status_of_machine(os.getcwd(), report, fetch=fetch)
    invocation.finish(report.added_to(result), lambda _: status_text(result), read=True)
    for line in report.drain(routine=not invocation.quiet):
        emit(line, err=True)
