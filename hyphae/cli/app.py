"""The command line: find the command, load only its module, and turn usage errors into messages."""

from __future__ import annotations

import importlib
import sys

import click

from hyphae import __version__
from hyphae.cli.invocation import Invocation
from hyphae.cli.terminal import plain, stop_writing
from hyphae.errors import UsageError
from hyphae.phrases import ALIASES, read_phrase

PROGRAM = "git hyphae"
# Each command's module, under the heading and in the order that help shows them.
SECTIONS = {
    "Threads": {
        "sporulate": "saving",
        "germinate": "resuming",
        "primordia": "listing",
        "senescence": "saving",
        "log": "recovering",
        "restore": "recovering",
        "resolve": "recovering",
        "metrics": "metrics",
    },
    "Machines": {"fruit": "travel", "push": "travel", "sync": "travel", "repos": "travel", "apply": "travel"},
    "Knowledge": {
        "know": "know",
        "project": "project",
        "sessions": "coordinate",
        "remind": "coordinate",
        "activity": "coordinate",
        "protocol": "coordinate",
    },
    "Agents": {"setup": "agents", "mcp": "agents", "session-start": "agents", "session-stop": "agents"},
    "Set-up and help": {
        "init": "installing",
        "doctor": "installing",
        "uninstall": "installing",
        "completion": "completion",
        "demo": "demo",
        "help": "help",
    },
}
MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        return load_command(name) if name in MODULES else None

    def get_help(self, ctx: click.Context) -> str:
        from hyphae.cli.help import overview

        return plain(overview())


def load_command(name: str) -> click.Command:
    """A module holds each of its commands as NAME_command."""
    module = importlib.import_module(f"hyphae.cli.{MODULES[name]}")
    command: click.Command = getattr(module, f"{name.replace('-', '_')}_command")
    return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="git hyphae %(version)s")
def root() -> None:
    """Carry an AI coding agent's threads of work between machines with git push and git pull."""


def run(arguments: list[str]) -> int:
    try:
        with root.make_context(PROGRAM, spell_out(arguments or ["help"])) as context:
            root.invoke(context)
    except click.exceptions.Exit as leaving:
        return leaving.exit_code
    except (click.ClickException, UsageError) as error:
        return Invocation(as_json="--json" in arguments).fail(_as_usage_error(error))
    except BrokenPipeError:
        stop_writing(sys.stdout)
    except (click.Abort, KeyboardInterrupt):
        return 130
    return 0


def _as_usage_error(error: click.ClickException | UsageError) -> UsageError:
    if isinstance(error, UsageError):
        return error
    context, message = getattr(error, "ctx", None), error.format_message()
    hint = f"See: {context.command_path if context else PROGRAM} -h"
    return UsageError("A subcommand is missing." if message.startswith("Usage:") else message, hint)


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
