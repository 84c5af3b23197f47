"""The help command."""

from __future__ import annotations

import click

from hyphae.cli.app import root
from hyphae.cli.commands import PROGRAM, SECTIONS, load_command, spell_out
from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.overview import aliases, other_names, overview, summary
from hyphae.cli.terminal import plain
from hyphae.errors import UsageError
from hyphae.phrases import PHRASES


@click.command("help")
@click.argument("topic", nargs=-1, metavar="[COMMAND or PHRASE]")
@with_invocation
def help_command(invocation: Invocation, topic: tuple[str, ...]) -> None:
    """Show the commands, or the reference of one."""
    if not topic:
        text = overview()
        commands = [describe(name) for names in SECTIONS.values() for name in names]
        invocation.finish({"status": "help", "commands": commands, "text": plain(text)}, lambda _: text, read=True)
        return
    name, *rest = spell_out(list(topic))
    context = click.Context(root, info_name=PROGRAM, **root.context_settings)
    if not (command := root.get_command(context, name)):
        raise UsageError(f"'{name}' is not a command.", f"To see them all: {PROGRAM} help")
    entry = describe(command.name or name)
    context = click.Context(command, context, command.name)
    if rest and isinstance(command, click.Group) and (inner := command.get_command(context, rest[0])):
        context = click.Context(inner, context, inner.name)
    text = context.get_help() + "".join(f"\n\n{line}" for line in other_names(command.name or name))
    invocation.finish({"status": "help", **entry, "text": text}, lambda _: text, read=True)


def describe(name: str) -> dict[str, object]:
    return {
        "command": name,
        "aliases": aliases(name),
        "summary": summary(load_command(name)),
        "phrases": list(PHRASES.get(name, ())),
    }
