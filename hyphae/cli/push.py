"""The push command."""

from __future__ import annotations

import click

from hyphae.cli.invocation import Invocation, with_invocation


class Passthrough(click.Command):
    """Hands its arguments on exactly as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        options, names = args[:end], args[end:]
        own = [word for word in options if word in ("--json", "-h", "--help")]
        quiet = ["--quiet"] if {"-q", "--quiet"} & set(options) else []
        return super().parse_args(ctx, [*own, *quiet, "--", *(word for word in options if word not in own), *names])


@click.command("push", cls=Passthrough)
@click.argument("arguments", nargs=-1, metavar="[ARGS]...")
@with_invocation
def push_command(invocation: Invocation, arguments: tuple[str, ...]) -> None:
    """Commit the capsules, run git push ARGS, and send the state ref.

    The branch moves once, so CI runs once. It also works where a plain push cannot carry state. The output and the
    exit status are git's.
    """
    result = invocation.push(arguments)
    invocation.finish(result, lambda _: "")
    raise click.exceptions.Exit(result["exit_code"])
