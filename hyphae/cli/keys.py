"""key, key add and key new, and the prompts for the key that init, setup and join share."""

import getpass
import os
import sys

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import emit, is_interactive, paint, wrap
from hyphae.errors import HyphaeError
from hyphae.hosts.table import HOSTS
from hyphae.install import keys
from hyphae.parcel.key import Key, current_key, encode, require_key
from hyphae.results import KeyChanged
from hyphae.store.store import Store
from hyphae.system.files import read_stdin
from hyphae.text.lines import some_of

NOT_SHOWN = "The key is shown only on a terminal of your own."
OPEN_A_TERMINAL = "Open one outside your agent, and run git hyphae key there."
PRINT_IT = "To print it anyway: git hyphae key --print"


class Terminal:
    """The person at the terminal."""

    def ask_unseen(self, question: str) -> str:
        try:
            return getpass.getpass(question)
        except (EOFError, KeyboardInterrupt):
            raise click.Abort from None  # Ctrl-D is not the Enter that makes a key
        except UnicodeDecodeError:
            return "?"  # no key, which the caller says

    def confirm(self, question: str) -> bool:
        return click.confirm(question, default=True)

    def tell(self, text: str) -> None:
        emit(wrap(text))

    def show_new_key(self, key: Key) -> None:
        shown = (
            f"Your key:\n\n    {paint(encode(key), 'bold')}\n" if _may_show_key() else "To see your key: git hyphae key"
        )
        emit(f"Your code, conversations and machine details are encrypted. {shown}")
        emit("Save it in your password manager. Each of your other machines asks for it once.\n")


def person_at(invocation: Invocation) -> Terminal | None:
    """None where nothing may be asked."""
    return Terminal() if is_interactive() and not invocation.as_json else None


def settle_key(invocation: Invocation) -> None:
    """For `setup`, which may run outside any repo."""
    if not current_key():
        stores = [store for store in _clones(invocation) if store.exists]
        if keys.settle_key(stores, invocation.report, person_at(invocation)):
            keys.seal_anew(stores)


@click.group("key", subcommand_metavar="[COMMAND] [ARGS]...", invoke_without_command=True)
@click.option("--print", "alone", is_flag=True, help="Print the key alone, also into a pipe.")
@with_invocation
def key_command(invocation: Invocation, alone: bool) -> None:
    """Show the key that encrypts your code, conversations and machine details.

    You have one key, and each of your machines needs it once. HYPHAE_KEY comes before the stored key.
    """
    if click.get_current_context().invoked_subcommand:
        return
    info, text = keys.key_info(), encode(require_key())
    if alone:
        invocation.finish({**info, "key": text}, lambda _: text, read=True)
    elif invocation.as_json or _may_show_key():
        advice = "Keep it in your password manager. On another machine: git hyphae join URL"
        invocation.finish(info, lambda _: f"\n    {paint(text, 'bold')}\n\n{advice}", read=True)
    else:
        raise HyphaeError(NOT_SHOWN, OPEN_A_TERMINAL if _is_in_agent() else PRINT_IT)


@key_command.command("add")
@click.option("--force", is_flag=True, help="Also when it opens nothing that was sent under your name.")
@with_invocation
def add_command(invocation: Invocation, force: bool) -> None:
    """Give this machine your key, at a hidden prompt or on stdin.

    Each clone that is set up here sends its work anew with it. An earlier key is kept for reading.
    """
    is_typed = sys.stdin is not None and sys.stdin.isatty()
    text = Terminal().ask_unseen(keys.OTHER_MACHINE) if is_typed else read_stdin().decode("utf-8-sig", "replace")
    result = keys.add_key(text, _clones(invocation), invocation.report, force=force)
    then = f"To bring your work here: git hyphae {'arrive' if result['sealed'] else 'join'}"
    stored = f"That key fits. {then}" if result["fits"] else "Your key is stored."
    invocation.finish(result, lambda _: "\n".join(filter(None, (_sealed_text(result), stored))))


@key_command.command("new")
@click.option("--force", is_flag=True, help="Also while work from another machine is waiting, which is then dropped.")
@with_invocation
def new_command(invocation: Invocation, force: bool) -> None:
    """Make a key, or replace one that is lost or has leaked.

    What the old key encrypted leaves the remotes of this machine's clones. Your other machines then need `key add`.
    """
    result = keys.new_key(_clones(invocation), invocation.report, person_at(invocation), force=force)
    invocation.finish(result, _sealed_text)


def _clones(invocation: Invocation) -> list[Store]:
    return keys.clones_here("", invocation.report, terminal=is_interactive())


def _sealed_text(result: KeyChanged) -> str:
    return f"Sent with this key: {some_of(result['sealed'])}" if result["sealed"] else ""


def _may_show_key() -> bool:
    return is_interactive() and not _is_in_agent()


def _is_in_agent() -> bool:
    """Some agent hosts run commands on a pseudo-terminal, and what is shown there goes to the model."""
    return any(os.environ.get(host.marker_variable) for host in HOSTS.values() if host.marker_variable)
