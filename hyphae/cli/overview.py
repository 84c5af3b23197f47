"""The page that lists every command."""

from __future__ import annotations

import click

from hyphae.cli.commands import PROGRAM, PURPOSE, SECTIONS, load_command
from hyphae.cli.terminal import paint, wrap
from hyphae.phrases import ALIASES, PHRASES

STORY = """\
  once in each clone   git hyphae init --code
  before you go        git hyphae leave
  on the next machine  git hyphae arrive"""


def overview() -> str:
    parts = [f"usage: {PROGRAM} COMMAND [--json] [--quiet] ...", wrap(PURPOSE), STORY]
    for heading, names in SECTIONS.items():
        rows = [[label(name), summary(load_command(name))] for name in names]
        parts.append(f"{paint(heading, 'cyan')}\n{columns_of(rows)}")
    said = [[label(name), ", ".join(f'"{phrase}"' for phrase in phrases)] for name, phrases in PHRASES.items()]
    parts.append(f"{paint('Or say it', 'cyan')}\n{columns_of(said)}")
    return "\n\n".join([*parts, f"More on one: {PROGRAM} help COMMAND"])


def summary(command: click.Command) -> str:
    return " ".join((command.help or "").partition("\n\n")[0].split())


def aliases(name: str) -> list[str]:
    return [alias for alias, command in ALIASES.items() if command == name]


def label(name: str) -> str:
    """A command under its plain name, if it has one: `save (sporulate)`."""
    return "".join(f"{alias} ({name})" for alias in aliases(name)) or name


def other_names(name: str) -> list[str]:
    spoken = [f'"{phrase}"' for phrase in PHRASES.get(name, ()) if phrase not in (name, *aliases(name))]
    return [f"Also: {', '.join(aliases(name) + spoken)}"] if aliases(name) or spoken else []


def columns_of(rows: list[list[str]]) -> str:
    return "\n".join(wrap(text, f"  {name:<20}", " " * 22) for name, text in rows)
