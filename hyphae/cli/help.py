"""Finding a command: help, and tab completion."""

from pathlib import Path

import click

from hyphae.cli.app import root
from hyphae.cli.commands import (
    PROGRAM,
    SECTIONS,
    aliases,
    first_page,
    load_command,
    other_names,
    overview,
    spell_out,
    summary,
)
from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import plain
from hyphae.errors import UsageError
from hyphae.phrases import ALIASES, PHRASES


@click.command("help")
@click.argument("topic", nargs=-1, metavar="[COMMAND or PHRASE]")
@click.option(
    "-a", "--all", "everything", is_flag=True, help="List every command, and the phrases that stand for them."
)
@with_invocation
def help_command(invocation: Invocation, topic: tuple[str, ...], everything: bool) -> None:
    """Show the commands, or the reference of one."""
    if not topic:
        text = overview() if everything else first_page()
        commands = [describe(name) for names in SECTIONS.values() for name in names]
        invocation.finish({"status": "help", "commands": commands, "text": plain(text)}, lambda _: text, read=True)
        return
    name, *rest = spell_out(list(topic))
    context = click.Context(root, info_name=PROGRAM, **root.context_settings)
    if not (command := root.get_command(context, name)):
        raise UsageError(f"'{name}' is not a command.", f"To see them all: {PROGRAM} help --all")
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


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.option("--word", "words", multiple=True, hidden=True)
@with_invocation
def completion_command(invocation: Invocation, shell: str, words: tuple[str, ...]) -> None:
    """Print the script that completes commands, flags and thread names.

    For bash or zsh, add this to your start-up file (in zsh, after compinit): eval "$(git hyphae completion bash)".
    For fish: git hyphae completion fish | source
    """
    text = "\n".join(_candidates(*words)) if words else (Path(__file__).parent / f"data/completion.{shell}").read_text()
    invocation.finish({"status": "completion", "text": text}, lambda _: text.rstrip("\n"), read=True)


def _candidates(*words: str) -> list[str]:
    """`words` follow the program's name, and the last is the one being typed."""
    from click.shell_completion import ShellComplete, split_arg_string

    *before, typed = (" ".join(split_arg_string(word)) for word in words)  # without the shell's quotes
    found = ShellComplete(root, {}, PROGRAM, "").get_completions(before, typed)
    aliases = [alias for alias in ALIASES if alias.startswith(typed) and before in ([], ["help"])]
    commands = [
        name for name in root.list_commands(click.Context(root)) if name.startswith(typed) and before == ["help"]
    ]
    return [item.value for item in found if item.type == "plain"] + commands + aliases
