"""What `leave` and the background send share: one lock, and word of the last failure."""

import os

from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file, write_file
from hyphae.system.lock import Lock

# Longer than a send takes to give up on the network.
LEAVE_WAIT_SECONDS = 120
_TOLD = ".told"  # what the file of a failure is renamed to


def leave_lock(store: Store) -> Lock:
    """Every `leave` holds it, so one that the user typed waits for a background send that is under way."""
    return Lock(store.project_private.leave_lock, LEAVE_WAIT_SECONDS)


def note_failure(store: Store, cause: str) -> None:
    sentence = f"The last background send failed: {cause.rstrip('.')}. To send now: git hyphae leave"
    write_file(store.project_private.send_failed, sentence, durable=False)


def note_held_back(store: Store, cause: str) -> None:
    """Such as a file that may hold a secret. It stays at every turn, and the user hears of it once."""
    path = store.project_private.send_failed
    sentence = f"The last background send left something behind: {cause.rstrip('.')}. See: git hyphae status"
    if sentence != read_text(path + _TOLD):
        write_file(path, sentence, durable=False)


def forget_failure(store: Store) -> None:
    remove_file(store.project_private.send_failed)
    remove_file(store.project_private.send_owed)


def failure(store: Store) -> str:
    """A sentence on the last background send, if it did not send everything and the user has not been told."""
    return read_text(store.project_private.send_failed)


def report_failed_send(store: Store) -> None:
    """Tell the user once."""
    if sentence := failure(store):
        store.report.notify(sentence)
        try:
            os.replace(path := store.project_private.send_failed, path + _TOLD)
        except OSError:
            pass  # in a read-only sandbox it is told again
