"""The continue command."""

import os
import shlex
import signal

import click

from hyphae.cli.handover import arrived_text
from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import emit
from hyphae.errors import HyphaeError
from hyphae.hosts.table import HOSTS, title_of
from hyphae.results import Continued
from hyphae.text.lines import counted

NOTHING_TO_CONTINUE = (
    "Nothing of yours is waiting, and this branch has no conversation or thread. "
    "Conversations are kept after: git hyphae init --auto"
)


@click.command("continue")
@click.argument("host", type=click.Choice(sorted(HOSTS), case_sensitive=False), metavar="[HOST]", required=False)
@click.option("--print", "only_print", is_flag=True, help="Print the host's command, and do not start it.")
@with_invocation
def continue_command(invocation: Invocation, host: str | None, only_print: bool) -> None:
    """Go on with your other machine's code and conversation.

    It arrives, and opens the branch's conversation in HOST: by default the one that it came from, else one that is
    installed. On one machine it changes hosts. claude, codex, gemini and opencode get every turn; copilot, cursor and
    goose start with the brief. --json starts nothing either.
    """
    from hyphae.handoff.continuing import continue_work

    to_start = not (only_print or invocation.as_json)
    result = continue_work(invocation.store, host, to_start=to_start)
    if result["status"] != "ready":
        invocation.finish(result, _not_ready_text, failed=result["status"] == "blocked", read=True)
    elif to_start:
        invocation.finish(result, _ready_text)
        _become_host(result)
    else:
        if not (invocation.as_json or invocation.quiet):
            emit(_ready_text(result), err=True)  # stdout holds only the command, for a shell
        invocation.finish(result, _command_line, read=True)


def _become_host(result: Continued) -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.chdir(result["folder"])
        os.execvpe(result["command"][0], result["command"], {**os.environ, "PWD": result["folder"]})
    except OSError as error:
        raise HyphaeError(
            f"{title_of(result['host'])} did not start: {error.strerror}.",
            f"Check that `{result['command'][0]}` runs, then run this again.",
        ) from error


def _not_ready_text(result: Continued) -> str:
    if result["status"] != "blocked":
        return NOTHING_TO_CONTINUE
    return f"{arrived_text(result['arrival'])}\nThen, in the folder where it has arrived: git hyphae continue"


def _ready_text(result: Continued) -> str:
    arrival, title = result["arrival"], title_of(result["host"])
    lines = [] if arrival["status"] == "empty" else [arrived_text({**arrival, "brief": ""})]
    if result["session"]:
        lines.append(f"The conversation goes on in {title}, with {counted(result['turns'], 'turn')}.")
    else:
        lines.append(f"{title} starts {'with the brief' if result['command'][1:] else 'a new conversation'}.")
    return "\n".join(lines)


def _command_line(result: Continued) -> str:
    is_there = os.path.isdir(".") and os.path.samefile(".", result["folder"])
    return ("" if is_there else f"cd {shlex.quote(result['folder'])} && ") + shlex.join(result["command"])
