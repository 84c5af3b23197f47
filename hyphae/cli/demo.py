"""The demo command."""

from __future__ import annotations

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import emit, paint, wrap


@click.command("demo")
@with_invocation
def demo_command(invocation: Invocation) -> None:
    """Watch half-done work go from one machine to another.

    It runs real git in a temporary folder with a scratch HOME, and touches nothing of yours.
    """
    from hyphae.install.demo import run_demo

    steps = []
    if not (invocation.as_json or invocation.quiet):
        emit(
            wrap("Two clones have run git hyphae init --code. The desk has an unpushed commit and two changed files.")
            + "\n"
        )
    for step in run_demo():
        steps.append(step)
        if not (invocation.as_json or invocation.quiet):
            emit(f"{paint(step['machine'] + '$', 'cyan')} {paint(step['command'], 'bold')}\n{step['output']}")
    closing = "To do this yourself, run git hyphae init --code in a clone on each machine."
    invocation.finish({"status": "demonstrated", "steps": steps}, lambda _: closing)
