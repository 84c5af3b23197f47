"""allow."""

from __future__ import annotations

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.results.secrets import Allowed
from hyphae.text.lines import counted, first_lines, some_of

MOST_SHOWN = 10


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
