"""What commands share: the store, common options, and how a result or a failure is printed."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hyphae.cli.commands import PROGRAM
from hyphae.cli.terminal import emit, paint
from hyphae.errors import HyphaeError, ReadOnlyError, UsageError, explain
from hyphae.git.repo import NoRepoError
from hyphae.handoff.background_state import report_failed_send
from hyphae.machine.upgrade import take_in
from hyphae.phrases import ALIASES, TOOLS, in_plain_words
from hyphae.store.store import Report, Store, open_store

if TYPE_CHECKING:
    from hyphae.results import Pushed


KEY_HINT = "Paste it into: git hyphae key add"
Reply = TypeVar("Reply", bound=Mapping[str, Any])
STDIN = "-"

PUSH = click.option("--push", "then_push", is_flag=True, help="Go on to git hyphae push.")


class Invocation:
    def __init__(self, *, as_json: bool = False, quiet: bool = False, command: str = "") -> None:
        """`command` is the command's name as it was typed, with its subcommand if it has one."""
        self.as_json, self.quiet, self.command = as_json, quiet, command
        self.checks_hooks = True  # commands that set hooks up, or report on them, turn this off
        self.report = Report()  # the store's, once there is one
        self._store: Store | None = None

    @property
    def store(self) -> Store:
        if self._store is None:
            self.store = open_store()
            self.store.repo.read_refs_ahead()
            take_in(self.store)
        assert self._store
        return self._store

    @store.setter
    def store(self, store: Store) -> None:
        self._store, self.report = store, store.report
        store.caller.terminal = sys.stdin is not None and sys.stdin.isatty()
        store.caller.plain_words = self.command in ALIASES

    def worded(self, hint: str) -> str:
        """One of hyphae's own hints, in plain words if the user typed a plain word. Not for the user's text."""
        return in_plain_words(hint) if self.command in ALIASES else hint

    def finish(
        self,
        result: Reply,
        render: Callable[[Reply], str],
        *,
        failed: bool = False,
        read: bool = False,
        then_push: bool = False,
    ) -> None:
        """Print a result. `--quiet` drops its text, unless the command `failed` or the text is what was `read`."""
        if not self.as_json and (failed or read or not self.quiet) and (text := render(result)):
            emit(text)
        push_failed = then_push and not self._push_what_was_saved()
        reply = self._with_notices({**result, "pushed": not push_failed} if then_push else result)
        if self.as_json:
            _emit_json(reply)
        self.show_notices()
        if failed or push_failed:
            raise click.exceptions.Exit(1)

    def push(self, arguments: Sequence[str], *, for_save: bool = False) -> Pushed:
        from hyphae.travel.push_command import push

        return push(self.store, arguments, stdout_to_stderr=self.as_json, for_save=for_save)

    def _push_what_was_saved(self) -> bool:
        """For `--push`. Returns whether both the branch and the threads reached the remote."""
        pushed = self.push(["--quiet"] if self.quiet else [], for_save=True)
        return pushed["exit_code"] == 0 and pushed["threads_sent"]

    def fail(self, error: HyphaeError) -> int:
        from hyphae.parcel.key import has_key_form

        self.checks_hooks = False
        if isinstance(error, ReadOnlyError):
            error = ReadOnlyError(error.message, TOOLS.get(ALIASES.get(self.command, self.command), ""))
        if has_key_form(str(error)):  # an error may repeat what was typed
            error = UsageError("A key is never given as an argument, where others can see it.", KEY_HINT)
        if self.as_json:
            _emit_json(self._with_notices(error.reply()))
        self.show_notices()
        if not self.as_json:
            emit(f"{paint('error:', 'red')} {error.message}", err=True)
            if error.hint:
                emit(f"{paint('hint:', 'yellow')} {self.worded(error.hint)}", err=True)
        return error.exit_code

    def show_notices(self) -> None:
        """Even `--quiet` names a file that was not read and state that stays behind."""
        for line in self.report.drain(routine=not self.quiet):
            emit(self.worded(line), err=True)

    def _with_notices(self, result: Mapping[str, Any]) -> dict[str, Any]:
        if self._store is None:
            return self.report.added_to(result)
        if self.checks_hooks:
            from hyphae.install.wiring import warn_if_not_live

            warn_if_not_live(self._store)
        report_failed_send(self._store)
        return self.report.added_to(result)


def with_invocation(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--json` and `--quiet`, and an Invocation as its first argument."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
    @click.option("-q", "--quiet", is_flag=True, help="Print only what was asked for, warnings and errors.")
    @functools.wraps(function)
    def run(as_json: bool, quiet: bool, **arguments: Any) -> None:
        command = click.get_current_context().command_path.removeprefix(f"{PROGRAM} ")
        invocation = Invocation(as_json=as_json, quiet=quiet, command=command)
        try:
            function(invocation, **arguments)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            raise click.exceptions.Exit(invocation.fail(explain(error))) from None

    return run


def _emit_json(reply: Mapping[str, Any]) -> None:
    import json

    # Escaped to ASCII, it is safe for every terminal and locale.
    emit(json.dumps(reply, indent=2 if sys.stdout.isatty() else None))


def thread_names(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    """For tab completion: the open threads."""
    from hyphae.records.names import name_key
    from hyphae.threads.catalog import Catalog

    try:
        threads = Catalog(open_store()).open_threads()
    except HyphaeError:
        return []
    return [thread.name for thread in threads if thread.key.startswith(name_key(typed)) and thread.name.isprintable()]


def text_of(value: str) -> str:
    """An option's text, which is read from stdin if it is `-`."""
    if value != STDIN:
        return value
    from hyphae.system.files import read_stdin
    from hyphae.text.decoding import decode

    # A command before the pipe that failed gives nothing, and that must not clear the field.
    if not (text := decode(read_stdin()).strip("\n")).strip():
        raise HyphaeError("Nothing was saved: stdin is empty.", 'Pipe the text in. To clear a field, give it "".')
    return text


def nearest_store(invocation: Invocation, path: str = "") -> Store:
    """This folder's; else that of `path`, if one is given; else any."""
    from hyphae.places.other_stores import any_store

    try:
        return invocation.store
    except NoRepoError:
        store = Store(open_store(path).repo, None, os.getcwd()) if path else any_store(os.getcwd())
        if store is None:
            raise
    invocation.store, invocation.checks_hooks = store, False
    return store
