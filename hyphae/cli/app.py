"""The command line: find the command, load only its module, and turn usage errors into messages."""

import sys

import click

from hyphae import __version__
from hyphae.cli.commands import HIDDEN, MODULES, PROGRAM, PURPOSE, first_page, load_command, spell_out
from hyphae.cli.invocation import KEY_HINT, Invocation
from hyphae.cli.terminal import output_errors, plain, stop_writing
from hyphae.errors import INTERRUPTED, HyphaeError, UsageError, explain
from hyphae.phrases import ALIASES


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in MODULES if name not in HIDDEN]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        return load_command(name) if name in MODULES else None

    def get_help(self, ctx: click.Context) -> str:
        return plain(first_page())


@click.group(
    cls=Commands, help=PURPOSE, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="git hyphae %(version)s")
def root() -> None:
    """The group that holds every command."""


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        status = _invoke(arguments)
    except (click.ClickException, UsageError) as error:
        return Invocation(as_json="--json" in arguments).fail(_as_usage_error(error, arguments))
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except Exception as error:
        return Invocation().fail(explain(error))
    if output_errors:
        cause = output_errors.pop().strerror
        hint = "The command itself has run. Make room, or send the output elsewhere."
        return Invocation().fail(HyphaeError(f"The output could not be written: {cause}.", hint))
    return status


def _invoke(arguments: list[str]) -> int:
    try:
        with root.make_context(PROGRAM, spell_out(arguments or ["help"])) as context:
            root.invoke(context)
    except click.exceptions.Exit as leaving:
        return leaving.exit_code
    except BrokenPipeError:  # from click's own help text
        stop_writing(sys.stdout)
    return 0


def _as_usage_error(error: click.ClickException | UsageError, arguments: list[str]) -> UsageError:
    if isinstance(error, UsageError):
        return error
    if arguments[:1] == ["key"]:  # click would repeat the word that it did not expect
        return UsageError("The forms are: key [--print], key add [--force] and key new [--force].", KEY_HINT)
    context, message = getattr(error, "ctx", None), error.format_message()
    hint = f"See: {context.command_path if context else PROGRAM} -h"
    return UsageError(message, hint)
