"""The man page and the command reference, made from the commands. To renew both: python -m hyphae.cli.manual"""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click

from hyphae.cli.app import root
from hyphae.cli.commands import PROGRAM, SECTIONS, STORY, load_command, other_names

COMMON = ("as_json", "quiet")
CONVENTIONS = (
    "Results go to stdout and notices to stderr. The exit status is 0 for done, 1 for failed or not found, and 2 for "
    "wrong usage. Every command takes -h, --quiet and --json. With --json, stdout is one object, also on failure; "
    "files that could not be read are under problems, and what would go to stderr is under notices."
)
SETTINGS = {
    "hyphae.enabled": "false turns every hook off.",
    "hyphae.home": "The work tree that holds the store. A dot in a repo overrides a global one.",
    "hyphae.side": "Threads go on the state ref. Change it with init --side or init --in-repo.",
    "hyphae.inRepo": "Set by init --in-repo: a push gets hyphae's commit even where other people work.",
    "hyphae.ephemeral": "Set by join --ephemeral: each send ends before the hook returns.",
    "hyphae.remote": "The remote that hyphae sends to. Default: remote.pushDefault, else origin, else the only one.",
    "hyphae.ref": "Where --side keeps threads: refs/hyphae/state by default. A branch will do. Set it in each clone.",
    "hyphae.repo": "One more repo for fruit and sync. It may be given many times.",
    "hyphae.announce": "all (the default), mine for your own work only, or none.",
    "hyphae.message": "The subject of hyphae's commits.",
    "hyphae.commitOnSave": "sporulate and senescence commit at once.",
    "hyphae.commitAll": "sync commits your other changes in this repo too.",
    "hyphae.everyPull": "false takes the listener out of a clone with --side or a home.",
    "hyphae.drafts": "Consent to keeping your conversations with agents. Change it with init --auto or --no-auto.",
    "hyphae.autoSend": "Leave in the background after an agent's turn, a save or an arrival. Fetch at session start.",
    "hyphae.code": "Consent that unpushed and uncommitted work travels. Change it with init --code or --no-code.",
    "hyphae.carry": "A pattern of ignored files that travel sealed. Change it with carry. Only the clone's own counts.",
}
VARIABLES = {
    "AGENT_MACHINE": "This machine's name. Without it: ~/.agent-machine, else the short host name.",
    "HYPHAE_REPO_ROOT": "The work tree that holds the store. It comes before hyphae.home.",
    "HYPHAE_REPOS, HYPHAE_EXTRA_REPOS": "More repos for fruit and sync, with colons between them.",
    "HYPHAE_KEY": "Your key. It comes before the stored one.",
    "HYPHAE_SKIP": "1 turns every hook off.",
    "HYPHAE_TRACE": "1 shows each git call and its time.",
    "HYPHAE_FORCE_BANNER": "1 makes session-start speak under goose, even beside a banner provider.",
    "SPORE_SESSION_ID": "The session id to record, before the agent host's.",
    "NO_COLOR": "Turns colour off.",
}


class Entry:
    """One command, or one subcommand of a group."""

    def __init__(self, command: click.Command, parent: click.Context) -> None:
        self.context = context = click.Context(command, parent, command.name)
        self.name = context.command_path.removeprefix(PROGRAM + " ")
        self.usage = " ".join([PROGRAM, self.name, *command.collect_usage_pieces(context)])
        self.paragraphs = [" ".join(text.split()) for text in inspect.cleandoc(command.help or "").split("\n\n")]
        self.paragraphs += other_names(self.name)
        options = (option for option in command.params if isinstance(option, click.Option))
        self.options = {
            _flags(option): option.help or "" for option in options if option.name not in COMMON and not option.hidden
        }


def entries(names: dict[str, str]) -> Iterator[Entry]:
    for command in map(load_command, names):
        yield (entry := Entry(command, click.Context(root, info_name=PROGRAM)))
        if isinstance(command, click.Group):
            yield from (Entry(inner, entry.context) for inner in command.commands.values())


def reference() -> str:
    lines = ["# Commands", "", "<!-- Made by `python -m hyphae.cli.manual`. -->", "", CONVENTIONS]
    for heading, names in SECTIONS.items():
        lines += ["", f"## {heading}"]
        for entry in entries(names):
            lines += ["", f"### {entry.name}", "", f"`{entry.usage}`", "", "\n\n".join(entry.paragraphs)]
            lines += _table("option", entry.options)
    lines += ["", "## Git config", *_table("key", SETTINGS), "", "## Environment", *_table("variable", VARIABLES)]
    return "\n".join(lines) + "\n"


def man_page() -> str:
    lines = [
        '.TH GIT-HYPHAE 1 "" "git hyphae" "Git Manual"',
        ".SH NAME",
        f"git-hyphae \\- {(root.help or '').rstrip('.')}",
    ]
    lines += [".SH SYNOPSIS", f"\\fB{PROGRAM}\\fR COMMAND [OPTIONS]", ".SH DESCRIPTION", ".nf", _roff(STORY), ".fi"]
    lines += [".PP", _roff(CONVENTIONS)]
    for heading, names in SECTIONS.items():
        lines.append(f".SH {heading.upper()}")
        for entry in entries(names):
            lines += [
                f".SS {_roff(entry.usage)}",
                "\n.PP\n".join(map(_roff, entry.paragraphs)),
                *_tagged(entry.options),
            ]
    lines += [".SH CONFIGURATION", *_tagged(SETTINGS), ".SH ENVIRONMENT", *_tagged(VARIABLES)]
    return "\n".join(lines) + "\n"


def pages(checkout: Path) -> dict[Path, str]:
    return {checkout / "docs/reference/commands.md": reference(), checkout / "hyphae/cli/data/git-hyphae.1": man_page()}


def _flags(option: click.Option) -> str:
    choices = "|".join(map(str, option.type.choices)) if isinstance(option.type, click.Choice) else ""
    value = "" if option.is_flag else f" {option.metavar or choices or option.type.name.split()[0].upper()}"
    return ", ".join(option.opts) + value


def _table(kind: str, rows: dict[str, str]) -> list[str]:
    cells = [f"`{name}` \0 {text}".replace("|", "\\|").replace("\0", "|") for name, text in rows.items()]
    return ["", f"| {kind} | meaning |", "| --- | --- |", *(f"| {row} |" for row in cells)] if rows else []


def _tagged(rows: dict[str, str]) -> list[str]:
    return [line for name, text in rows.items() for line in (".TP", f"\\fB{_roff(name)}\\fR", _roff(text))]


def _roff(text: str) -> str:
    escaped = text.replace("\\", "\\e").replace("-", "\\-").replace('"', "\\(dq").replace("~", "\\(ti")
    escaped = "".join(char if char.isascii() else f"\\[u{ord(char):04X}]" for char in escaped)
    return "\n".join(f"\\&{line}" if line.startswith((".", "'")) else line for line in escaped.split("\n"))


if __name__ == "__main__":
    for path, page in pages(Path(__file__).parents[2]).items():
        path.write_text(page, "utf-8")
