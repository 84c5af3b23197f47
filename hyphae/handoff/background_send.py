"""`leave` in the background, after an agent's turn or a save.

Whoever wants a send creates a file and starts a sender, unless one is running. The sender removes that file, sends,
and goes on for as long as the file is there again. So there is one process at most, and the last change always goes.
"""

from __future__ import annotations

import os
import sys
import time

from hyphae.errors import HyphaeError, explain
from hyphae.handoff.background_state import note_failure, note_held_back
from hyphae.store.consent import allows_auto_send
from hyphae.store.private_files import PrivateFiles
from hyphae.store.store import Store, open_store
from hyphae.system.child_process import Process
from hyphae.system.files import remove_file, write_file
from hyphae.system.lock import Lock

COMMAND = "send-in-background"
SECONDS_BETWEEN_SENDS = 30
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
# The shell ends at once, so a server that lives for hours is left with no child to wait for.
_DETACH = ["/bin/sh", "-c", '"$@" </dev/null >/dev/null 2>&1 &', "sh"]


def start_if_allowed(store: Store) -> None:
    """Returns at once, and never raises."""
    try:
        if not (allows_auto_send(store) and store.config.flag("hyphae.enabled", True)):
            return
        private = store.project_private
        write_file(private.send_wanted, b"", durable=False)
        if _is_free(private):
            program = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__main__.py")
            folder = store.here.root if store.here else store.repo.root
            words = [*_DETACH, sys.executable, "-P", program, COMMAND, folder]
            Process(words, {**os.environ, **_NO_PROMPTS}, detached=True).finish(5)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The background send did not start. {explain(error)}")


def run_sender() -> int:
    """The background process itself. Its argument is the project's folder."""
    os.closerange(3, 1024)  # a host waits until every copy of its pipes is closed
    folder = sys.argv[-1]
    try:
        private = open_store(folder).project_private
        # Looked at again after the lock is released: whoever asked just before then started no sender.
        while os.path.exists(private.send_wanted):
            with Lock(private.sender_lock, 0.05):
                while _wait_for_turn(private):
                    _send(folder, private)
    except (HyphaeError, OSError):
        pass  # another sender is running, or the clone is gone
    return 0


def _is_free(private: PrivateFiles) -> bool:
    try:
        with Lock(private.sender_lock, 0.02):
            return True
    except HyphaeError:
        return False


def _wait_for_turn(private: PrivateFiles) -> bool:
    """Whether a send is still wanted, once enough time has passed since the last one began."""
    while os.path.exists(private.send_wanted):
        last_send = os.path.getmtime(private.send_started) if os.path.exists(private.send_started) else 0
        if abs(time.time() - last_send) >= SECONDS_BETWEEN_SENDS:
            return True
        time.sleep(0.25)
    return False


def _send(folder: str, private: PrivateFiles) -> None:
    remove_file(private.send_wanted)
    write_file(private.send_started, b"", durable=False)
    store = open_store(folder)
    if not allows_auto_send(store):  # it was withdrawn during the wait
        return
    store.caller.via = "hook:background"
    try:
        from hyphae.handoff.leave import leave

        left = leave(store)
        if not left["reached_remote"]:
            note_failure(store, left["stays"][0]["cause"])
        elif left["status"] == "partial":
            note_held_back(store, left["stays"][0]["cause"])
    except Exception as error:
        note_failure(store, explain(error).message)
