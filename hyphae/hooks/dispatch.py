"""What the scripts of githooks/ call: `git hyphae hook EVENT ...`. Nothing here may fail git or write to stdout."""

from __future__ import annotations

import sys

from hyphae.errors import RecordError, explain
from hyphae.git.repo import NoRepoError
from hyphae.install.self_repair import refresh_installation
from hyphae.store.firings import record_firing
from hyphae.store.report import PREFIX
from hyphae.store.store import Store, open_store
from hyphae.system.lock import HOOK_SECONDS
from hyphae.text.decoding import printable

PUSH_EVENTS = ("pre-push", "second-step")
# These scripts fall back: to git's text merge, and to removing the armed hook.
FAILED = {"merge-driver": 1, "second-step": 127}


def run_hook(arguments: list[str]) -> int:
    event, *rest = arguments or [""]
    store, status = None, FAILED.get(event, 0)
    try:
        if event == "merge-driver":
            return _merge(*rest)
        store = open_store(lock_seconds=HOOK_SECONDS)
        if store.config.flag("hyphae.enabled", True):
            _run(store, event, rest)
            status = 0
    except (KeyboardInterrupt, NoRepoError):  # a bare repo has no work tree, and so nothing to carry
        pass
    except Exception as error:
        _explain(event, error)
    if store:
        _say("\n".join(store.report.drain()))
    return status


def _run(store: Store, event: str, arguments: list[str]) -> None:
    store.caller.via = f"hook:{'pre-push' if event in PUSH_EVENTS else event}"
    store.caller.terminal = True  # git may ask again for credentials or a signature
    if event == "second-step":
        from hyphae.travel.before_push import follow_through

        follow_through(store, int(arguments[0]), _stdin())
        return
    refresh_installation(store)
    record_firing(store)
    if event == "pre-push":
        from hyphae.travel.before_push import prepare

        prepare(store, arguments[0], arguments[1], _stdin())
    else:
        from hyphae.travel.announce import announce

        if "--fetch" in arguments and store.is_home:
            from hyphae.travel.home import pull_home

            pull_home(store)
        _say(announce(store))


def _merge(base: str, ours: str, theirs: str, path: str) -> int:
    from hyphae.threads.resolve import run_merge_driver

    try:
        run_merge_driver(base, ours, theirs, path)
    except RecordError as error:
        _say(f"{PREFIX} {path} is merged as plain text ({error}). If that conflicts, run: git hyphae resolve")
        return 1
    return 0


def _explain(event: str, error: Exception) -> None:
    outcome = "State stays behind, and git goes on" if event in PUSH_EVENTS else f"The {event} hook gave up"
    _say(f"{PREFIX} {outcome}: {' '.join(str(explain(error)).split())}")


def _stdin() -> str:
    """Empty where it cannot be read, as in a submodule that --recurse-submodules pushes."""
    try:
        return sys.stdin.buffer.read().decode("utf-8", "surrogateescape")
    except (OSError, AttributeError):
        return ""


def _say(text: str) -> None:
    try:
        if text and sys.stderr:
            print(printable(text), file=sys.stderr)
    except OSError:
        pass
