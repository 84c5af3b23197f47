"""`leave` in the background: after an agent's turn, during a long one, and after a save or a commit.

Whoever wants a send creates a file and starts a sender, unless one is running. The sender removes that file, sends,
and goes on for as long as the file is there again. So there is one sender at most, and the last change always goes.

Some hosts run no hook when a turn is interrupted. So from a prompt until its turn ends, a watcher looks at the
transcript once a second. Neither process stays once it has nothing to do.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import TYPE_CHECKING

from hyphae.errors import HyphaeError, explain
from hyphae.handoff.background_state import LEAVE_WAIT_SECONDS, note_failure, note_held_back
from hyphae.store.consent import allows_auto_send
from hyphae.store.store import Store, open_store
from hyphae.system import process_table
from hyphae.system.child_process import Process
from hyphae.system.files import read_text, remove_file, write_file
from hyphae.system.lock import Lock
from hyphae.text.times import SECOND, now

if TYPE_CHECKING:
    from hyphae.conversation.following import Bookmark

COMMAND, WATCH = "send-in-background", "--watch"
# Forges advise at most six pushes a minute. Only a burst that keeps above that rate is slowed down to it.
BURST_SENDS, SECONDS_IN_A_BURST = 20, 10
MID_TURN_SECONDS = 30  # leaves the send half a minute, so that what is a minute old has gone
POLL_SECONDS = 1
# The watcher gives up on a silent turn after this long: while its host runs, and once that is gone or unknown.
PATIENT_SECONDS, IMPATIENT_SECONDS = 30 * 60, 90
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
# The shell ends at once, so a server that lives for hours is left with no child to wait for.
_DETACH = ["/bin/sh", "-c", '"$@" </dev/null >/dev/null 2>&1 &', "sh"]


def start_if_allowed(store: Store) -> None:
    """Never raises. It returns at once, but on an ephemeral machine only when the send has ended."""
    try:
        if _is_allowed(store):
            write_file(store.project_private.send_wanted, b"", durable=False)
            if _is_ephemeral(store):
                Process(_command_line(store), {**os.environ, **_NO_PROMPTS}, detached=True).finish()
            else:
                _start_unless_running(store, store.project_private.sender_lock)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The background send did not start. {explain(error)}")


def retry_if_owed(store: Store) -> None:
    """For each contact after a send that failed."""
    if os.path.exists(store.project_private.send_owed):
        start_if_allowed(store)


def start_watching(store: Store) -> None:
    if _is_allowed(store):
        _start_unless_running(store, store.project_private.watcher_lock, WATCH)


def run_in_background() -> int:
    """The background process itself. Its last argument is the project's folder."""
    os.closerange(3, 1024)  # a host waits until every copy of its pipes is closed
    with contextlib.suppress(HyphaeError, OSError):  # another is running, or the clone is gone
        (watch if WATCH in sys.argv[:-1] else _send_while_wanted)(sys.argv[-1])
    return 0


def watch(folder: str) -> None:
    """Asks for a send when a turn ends without a hook, and every half minute while one adds something."""
    store = open_store(folder)
    while _running_turns(store):  # looked at again after the lock is released: a prompt just then started no watcher
        with Lock(store.project_private.watcher_lock, 0.05):
            asked_at = now()
            news_since = 0  # the prompt itself is news
            while before := _running_turns(store):
                time.sleep(POLL_SECONDS)
                if was_cut_short := any(bookmark.has_grown() for bookmark in before.values()):
                    was_cut_short = _ends_in_transcript(open_store(folder))
                has_news = any(bookmark.heard_at > news_since for bookmark in _running_turns(store).values())
                if was_cut_short or (has_news and now() - asked_at >= MID_TURN_SECONDS * SECOND):
                    asked_at = news_since = now()
                    start_if_allowed(open_store(folder))


def _ends_in_transcript(store: Store) -> bool:
    """Reads the new rows, and says whether they ended a turn."""
    from hyphae.conversation.catalog import read_latest

    before = _running_turns(store).keys()
    read_latest(store)
    return bool(before - _running_turns(store).keys())


def _running_turns(store: Store) -> dict[str, Bookmark]:
    from hyphae.conversation.following import load_bookmarks

    def is_alive(bookmark: Bookmark) -> bool:
        silence, host = abs(now() - bookmark.heard_at) / SECOND, bookmark.process
        return silence < IMPATIENT_SECONDS or (
            silence < PATIENT_SECONDS and bool(host) and process_table.is_running(host["pid"], host["at"])
        )

    return {key: one for key, one in load_bookmarks(store).items() if one.running and is_alive(one)}


def _send_while_wanted(folder: str) -> None:
    store = open_store(folder)
    private, is_ephemeral = store.project_private, _is_ephemeral(store)
    while True:
        with Lock(private.sender_lock, LEAVE_WAIT_SECONDS if is_ephemeral else 0.05):
            while os.path.exists(private.send_wanted):
                recent = [int(word) for word in read_text(private.send_started).split() if word.isdecimal()]
                time.sleep(0 if is_ephemeral else pause_before_send(recent, now()))
                remove_file(private.send_wanted)
                write_file(private.send_started, " ".join(map(str, [*recent, now()][-BURST_SENDS:])), durable=False)
                _send(open_store(folder))
        if not os.path.exists(private.send_wanted):  # whoever asked just before the lock was released started no sender
            return


def pause_before_send(recent: list[int], at: int) -> float:
    """In seconds. `recent` are the times at which the latest sends began."""
    is_burst = len(recent) >= BURST_SENDS and 0 <= at - recent[0] <= BURST_SENDS * SECONDS_IN_A_BURST * SECOND
    return max(0, SECONDS_IN_A_BURST - abs(at - recent[-1]) / SECOND) if is_burst else 0


def _send(store: Store) -> None:
    if not allows_auto_send(store):  # it was withdrawn meanwhile
        return
    store.caller.via = "hook:background"
    write_file(store.project_private.send_owed, b"", durable=False)  # stays if this process is killed
    try:
        from hyphae.handoff.leave import leave

        left = leave(store)
        if not left["reached_remote"]:
            note_failure(store, left["stays"][0]["cause"])
        elif left["status"] == "partial":
            note_held_back(store, left["stays"][0]["cause"])
    except Exception as error:
        note_failure(store, explain(error).message)


def _is_allowed(store: Store) -> bool:
    return allows_auto_send(store) and store.config.flag("hyphae.enabled", True)


def _is_ephemeral(store: Store) -> bool:
    """Such a machine may be destroyed the moment that a hook returns."""
    return store.config.flag("hyphae.ephemeral")


def _command_line(store: Store, *options: str) -> list[str]:
    program = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__main__.py")
    return [sys.executable, "-P", program, COMMAND, *options, (store.here or store.repo).root]


def _start_unless_running(store: Store, lock: str, *options: str) -> None:
    try:
        with Lock(lock, 0):
            pass
    except HyphaeError:
        return
    Process([*_DETACH, *_command_line(store, *options)], {**os.environ, **_NO_PROMPTS}, detached=True).finish(5)
