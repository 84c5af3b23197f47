"""help."""

from __future__ import annotations

import click

from hyphae.cli.app import PROGRAM, SECTIONS, load_command, root, spell_out
from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import paint, plain, wrap
from hyphae.errors import UsageError
from hyphae.phrases import ALIASES, PHRASES

STORY = """\
  here   git hyphae init    (once in each clone)
         git hyphae sporulate NAME --task "..."
         git push
  there  git pull           (announces the thread)
         git hyphae germinate NAME"""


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


def overview() -> str:
    parts = [f"usage: {PROGRAM} COMMAND [--json] [--quiet] ...", wrap(root.help or ""), STORY]
    for heading, names in SECTIONS.items():
        rows = [[label(name), summary(load_command(name))] for name in names]
        parts.append(f"{paint(heading, 'cyan')}\n{_columns(rows)}")
    said = [[name, ", ".join(f'"{phrase}"' for phrase in phrases)] for name, phrases in PHRASES.items()]
    parts.append(f"{paint('Or say it', 'cyan')}\n{_columns(said)}")
    return "\n\n".join([*parts, f"More on one: {PROGRAM} help COMMAND"])


def describe(name: str) -> dict[str, object]:
    return {
        "command": name,
        "aliases": aliases(name),
        "summary": summary(load_command(name)),
        "phrases": list(PHRASES.get(name, ())),
    }


def summary(command: click.Command) -> str:
    return " ".join((command.help or "").partition("\n\n")[0].split())


def aliases(name: str) -> list[str]:
    return [alias for alias, command in ALIASES.items() if command == name]


def label(name: str) -> str:
    return name + "".join(f" ({alias})" for alias in aliases(name))


def other_names(name: str) -> list[str]:
    spoken = [f'"{phrase}"' for phrase in PHRASES.get(name, ()) if phrase not in (name, *aliases(name))]
    return [f"Also: {', '.join(aliases(name) + spoken)}"] if aliases(name) or spoken else []


def _columns(rows: list[list[str]]) -> str:
    return "\n".join(wrap(text, f"  {name:<20}", " " * 22) for name, text in rows)
