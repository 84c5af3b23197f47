"""What the scripts of githooks/ call: `git hyphae hook EVENT ...`. Nothing here may fail git or write to stdout."""

import os
import sys
import time

from hyphae.errors import RecordError, explain
from hyphae.git.repo import NoRepoError
from hyphae.install.wiring import refresh_installation
from hyphae.machine.upgrade import take_in
from hyphae.store.events import record_firing
from hyphae.store.store import PREFIX, Store, open_store
from hyphae.system import process_table
from hyphae.system.lock import HOOK_SECONDS
from hyphae.text.decoding import printable

PUSH_EVENTS = ("pre-push", "second-step")
MOST_UNREADABLE_NAMED = 3
MOST_SECONDS_FOR_GIT = 30


def run_hook(arguments: list[str]) -> int:
    """The exit status is 0, but for a merge driver that leaves the file to git's text merge."""
    event, *rest = arguments or [""]
    store = None
    try:
        if event == "merge-driver":
            return _merge(*rest)
        store = open_store(lock_seconds=HOOK_SECONDS)
        store.caller.via = f"hook:{'pre-push' if event in PUSH_EVENTS else event}"
        store.caller.terminal = True  # git may ask again for credentials or a signature
        if event == "other-git":
            from hyphae.hooks.other_git import meet_other_git

            meet_other_git(store, int(rest[0]))
        elif store.config.flag("hyphae.enabled", True):
            _run(store, event, rest)
    except (KeyboardInterrupt, NoRepoError):  # a bare repo has no work tree, and so nothing to carry
        pass
    except Exception as error:
        _explain(event, error)
    if store:
        _say("\n".join(store.report.drain(most_problems=MOST_UNREADABLE_NAMED)))
    return 1 if event == "merge-driver" else 0


def _run(store: Store, event: str, arguments: list[str]) -> None:
    if event in ("committed", "post-commit"):
        from hyphae.handoff.background_send import start_if_allowed
        from hyphae.handoff.background_state import report_failed_send

        if event == "committed":
            _wait_for_git(int(arguments[0]))
        start_if_allowed(store)
        if event == "post-commit":  # it has waited for the send, and this machine may see no later command
            report_failed_send(store)
        return
    store.repo.read_refs_ahead()
    if event == "second-step":
        from hyphae.travel.push import after_push

        after_push(store, int(arguments[0]), _stdin())
        return
    if event == "switched":
        from hyphae.store.commit import after_switch

        after_switch(store)
        return
    take_in(store)
    refresh_installation(store)
    record_firing(store)
    if event == "pre-push":
        from hyphae.travel.push import before_push

        before_push(store, arguments[0], arguments[1], _stdin())
    else:
        _announce(store, fetch="--fetch" in arguments)


def _wait_for_git(pid: int) -> None:
    """This runs in the background. Git moves the branch first, and only then writes the index."""
    os.closerange(3, 1024)  # whoever waits for git waits until every copy of its pipes is closed
    deadline = time.monotonic() + MOST_SECONDS_FOR_GIT
    while process_table.inspect(pid) and time.monotonic() < deadline:
        time.sleep(0.02)


def _announce(store: Store, *, fetch: bool) -> None:
    """With `fetch`, sh has left fetching to Python: for a home repo, or a remote with no refspec of hyphae's."""
    if fetch and store.is_home:
        from hyphae.travel.fetch import pull_home

        pull_home(store)
    elif fetch:
        from hyphae.git.remotes import state_remote
        from hyphae.travel.fetch import fetch_state

        if state_remote(store.repo) and not (outcome := fetch_state(store, branches=False)).ok:
            store.report.notify(f"Could not fetch your other machines' news ({outcome.reason}). Run: git hyphae status")
    from hyphae.travel.waiting.announce import announce

    _say(announce(store))
    if os.path.exists(store.project_private.send_owed):
        from hyphae.handoff.background_send import start_if_allowed

        start_if_allowed(store)


def _merge(base: str, ours: str, theirs: str, path: str) -> int:
    from hyphae.threads.resolve import run_merge_driver

    try:
        if notice := run_merge_driver(base, ours, theirs, path):
            _say(f"{PREFIX} {notice}")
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
