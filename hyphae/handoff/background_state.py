"""What `leave` and the background send share: one lock, and word of the last failure."""

from __future__ import annotations

from hyphae.machine.drafts.folder import project_files
from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file, write_file
from hyphae.system.lock import Lock

# Longer than a send takes to give up on the network.
LEAVE_WAIT_SECONDS = 120


def leave_lock(store: Store) -> Lock:
    """Every `leave` holds it, so one that the user typed waits for a background send that is under way."""
    return Lock(project_files(store).leave_lock, LEAVE_WAIT_SECONDS)


def note_failure(store: Store, cause: str) -> None:
    write_file(project_files(store).send_failed, cause, durable=False)


def forget_failure(store: Store) -> None:
    remove_file(project_files(store).send_failed)


def failure(store: Store) -> str:
    """A sentence on the last background send, if it failed and the user has not been told."""
    cause = read_text(project_files(store).send_failed).strip().rstrip(".")
    return f"The last background send failed: {cause}. To send now: git hyphae leave" if cause else ""


def report_failed_send(store: Store) -> None:
    """Tell the user once."""
    if sentence := failure(store):
        store.report.notify(sentence)
        try:
            forget_failure(store)
        except OSError:
            pass  # in a read-only sandbox it is told again
