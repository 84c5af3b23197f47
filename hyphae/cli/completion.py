"""Tab completion. Each shell's script asks this command what may come next."""

from __future__ import annotations

from pathlib import Path

import click

from hyphae.cli.app import root
from hyphae.cli.commands import PROGRAM
from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.phrases import ALIASES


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
