"""What hyphae does while an agent works: renew the draft, and send in the background when a turn has ended."""

from __future__ import annotations

import os

from hyphae.hosts.protocol import HostCall
from hyphae.store.consent import allows_auto_send, allows_drafts
from hyphae.store.store import Store
from hyphae.system.files import load_json, save_json

MOST_UNTOLD_SESSIONS = 10


def follow_session(store: Store, call: HostCall) -> None:
    """For every hook that a host runs. Without consent, nothing of the session is read or kept."""
    try:
        if call.host and store.here and allows_drafts(store):
            from hyphae.machine.drafts.capture import capture_call

            capture_call(store, store.here, call)
        elif not allows_drafts(store) and os.path.exists(store.project_private.transcript_bookmarks):
            from hyphae.machine.drafts.outgoing import delete_drafts

            delete_drafts(store)  # the setting was changed by hand
    finally:
        if call.ends_turn and allows_auto_send(store):
            from hyphae.handoff.background_send import start_if_allowed

            start_if_allowed(store)


def keep_for_next_prompt(store: Store, call: HostCall, start_text: str) -> None:
    """For a host that will not pass the session-start text on to its model."""
    untold = {**load_json(store.private.untold_start), call.session_id: start_text}
    save_json(store.private.untold_start, dict(list(untold.items())[-MOST_UNTOLD_SESSIONS:]))


def take_untold_text(store: Store, call: HostCall) -> str:
    untold = load_json(store.private.untold_start)
    text = str(untold.pop(call.session_id, ""))
    if text:
        save_json(store.private.untold_start, untold)
    return text
