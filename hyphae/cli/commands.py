"""The table of commands, how the words on a command line choose one, and the page that lists them."""

import importlib

import click

from hyphae.cli.terminal import paint, wrap
from hyphae.errors import UsageError
from hyphae.phrases import ALIASES, PHRASES, read_phrase

PROGRAM = "git hyphae"
PURPOSE = "Carry your work with an AI coding agent between machines, over plain git."

USAGE = f"usage: {PROGRAM} COMMAND [--json] [--quiet] ..."
FOR_HOSTS = "Run by agent hosts"

# Each command's module, under the heading and in the order that help shows them.
SECTIONS = {
    "Every day": {
        "leave": "handover",
        "arrive": "handover",
        "continue": "handover",
        "status": "status",
        "conversation": "conversation",
        "sporulate": "saving",
        "germinate": "resuming",
        "primordia": "resuming",
        "senescence": "saving",
    },
    "Set-up": {
        "init": "installing",
        "setup": "agents",
        "join": "installing",
        "key": "keys",
        "doctor": "installing",
        "uninstall": "installing",
        "completion": "help",
        "demo": "installing",
        "help": "help",
    },
    "Threads": {
        "log": "saving",
        "restore": "saving",
        "resolve": "saving",
        "allow": "saving",
        "metrics": "coordinate",
    },
    "Machines": {
        "carry": "handover",
        "push": "machine",
        "sync": "machine",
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
    FOR_HOSTS: {
        "mcp": "agents",
        "session-start": "agents",
        "session-stop": "agents",
        "turn-end": "agents",
        "turn-step": "agents",
    },
}
MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()}
# Help and completion leave these out. The manual has them.
HIDDEN = SECTIONS[FOR_HOSTS]
# All that plain `help` shows. It must fit 24 lines of 80 columns.
FIRST_PAGE = {
    "Every day": {
        "continue": "Go on with your other machine's code and conversation.",
        "leave": "Send your work now, and see what stays here.",
        "arrive": "Bring your other machine's work here.",
        "status": "See what is waiting, and what would stay behind.",
        "sporulate": "Save where a piece of work stands, as a thread.",
        "germinate": "Pick a thread up again.",
        "primordia": "List the open threads.",
        "senescence": "Close a thread.",
        "know": "Write down and find what you have learned.",
    },
    "Set-up": {
        "init": "First machine: set up this clone.",
        "setup": "First machine: connect your agents.",
        "join": "Other machines: do as on the first, and arrive.",
        "key": "Show the key that your other machines ask for.",
        "doctor": "Find what keeps work from travelling.",
    },
}
STORY = """\
  on your first machine  git hyphae init --auto --code; git hyphae setup
  on each other one      git hyphae join URL
  to go on there         git hyphae continue"""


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

    near = difflib.get_close_matches(name, [*(MODULES.keys() - HIDDEN), *ALIASES], n=1)
    hint = f"Did you mean '{near[0]}'?" if near else f"To see them all: {PROGRAM} help --all"
    raise UsageError(f"'{name}' is not a command.", hint)


def first_page() -> str:
    parts = [f"{USAGE}\n{wrap(PURPOSE)}"]
    for heading, lines in FIRST_PAGE.items():
        parts.append(f"{paint(heading, 'cyan')}\n{columns_of([[label(name), text] for name, text in lines.items()])}")
    return "\n\n".join([*parts, wrap(f"All commands: {PROGRAM} help --all. More on one: {PROGRAM} help COMMAND")])


def overview() -> str:
    parts = [USAGE, wrap(PURPOSE), STORY]
    for heading, names in SECTIONS.items():
        if rows := [[label(name), summary(load_command(name))] for name in names if name not in HIDDEN]:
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
