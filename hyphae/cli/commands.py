"""The table of commands, and how the words on a command line choose one."""

from __future__ import annotations

import importlib

import click

from hyphae.errors import UsageError
from hyphae.phrases import ALIASES, read_phrase

PROGRAM = "git hyphae"
PURPOSE = "Carry your work with an AI coding agent from one machine to the next, over plain git."


# Each command's module, under the heading and in the order that help shows them.
SECTIONS = {
    "Every day": {
        "leave": "handover",
        "arrive": "handover",
        "status": "status",
        "sporulate": "saving",
        "germinate": "resuming",
        "primordia": "listing",
        "senescence": "saving",
    },
    "Set-up": {
        "init": "installing",
        "setup": "agents",
        "doctor": "installing",
        "uninstall": "installing",
        "completion": "completion",
        "demo": "demo",
        "help": "help",
    },
    "Threads": {
        "log": "recovering",
        "restore": "recovering",
        "resolve": "recovering",
        "allow": "secrets",
        "metrics": "metrics",
    },
    "Machines": {
        "push": "push",
        "sync": "sync",
        "repos": "machine",
        "fruit": "machine",
        "apply": "machine",
        "forget": "handover",
    },
    "Knowledge": {"know": "know", "import": "importing", "project": "project"},
    "Agents' sessions": {
        "sessions": "coordinate",
        "remind": "coordinate",
        "activity": "coordinate",
        "protocol": "coordinate",
    },
    "Run by agent hosts": {
        "mcp": "agents",
        "session-start": "agents",
        "session-stop": "agents",
        "turn-end": "agents",
        "turn-step": "agents",
    },
}
MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()}


def load_command(name: str) -> click.Command:
    """A module holds each of its commands as NAME_command."""
    module = importlib.import_module(f"hyphae.cli.{MODULES[name]}")
    command: click.Command = getattr(module, f"{name.replace('-', '_')}_command")
    return command


def spell_out(arguments: list[str]) -> list[str]:
    """`arguments` with a phrase replaced by its command."""
    name = arguments[0]
    if name in MODULES or name in ALIASES or name.startswith("-"):
        return read_phrase(arguments) or arguments if name == "save" else arguments
    if spelled := read_phrase(arguments):
        return spelled
    import difflib

    near = difflib.get_close_matches(name, [*MODULES, *ALIASES], n=1)
    hint = f"Did you mean '{near[0]}'?" if near else f"To see them all: {PROGRAM} help"
    raise UsageError(f"'{name}' is not a command.", hint)
