"""The agent sessions that this clone has seen."""

import os
import zlib
from typing import Any

from hyphae.hosts.table import HOSTS, LONGEST_SESSION_ID
from hyphae.store.store import Store
from hyphae.system.files import load_json, read_text, save_json, write_file
from hyphae.text.times import format_time, now

MOST_SESSIONS = 200


def given_session_id(store: Store) -> str:
    """The id that the user or the agent host gave this session, if any."""
    from_hosts = [os.environ.get(host.session_variable) for host in HOSTS.values() if host.session_variable]
    given = [os.environ.get("SPORE_SESSION_ID"), store.caller.host_session, *from_hosts]
    session = next((value.strip()[:LONGEST_SESSION_ID] for value in given if value and value.strip()), "")
    return _without_secret(store, session)


def _without_secret(store: Store, session: str) -> str:
    """The id goes into files that travel. One that holds a key is replaced, always by the same digits."""
    if len(session) < 16 or (len(session) == 36 and not session.strip("0123456789abcdef-")):
        return session  # too short, or a UUID: hooks are spared the scanner's import
    from hyphae.store.allowed_secrets import text_holds_secret

    return f"{zlib.crc32(session.encode('utf-8', 'replace')):08x}" if text_holds_secret(store, session) else session


def session_id(store: Store) -> str:
    return given_session_id(store) or read_text(store.private.latest_session) or new_session_id()


def new_session_id() -> str:
    return os.urandom(4).hex()


def known_sessions(store: Store) -> dict[str, dict[str, Any]]:
    """By id, the last seen last. Each has `started` and `last_seen`, and what `touch_session` was told."""
    return load_json(store.private.sessions)


def touch_session(store: Store, session: str, **facts: object) -> None:
    """Note that a session is alive. The first time, it is counted for the germination rate."""
    with store.lock:
        sessions, at = known_sessions(store), format_time(now())
        if session not in sessions:
            from hyphae.store.events import record_event

            record_event(store, "session", session=session, host=str(facts.get("host", "")))
            write_file(store.private.latest_session, session, durable=False)
        known = sessions.pop(session, {"started": at})
        sessions[session] = {**known, "last_seen": at, **{key: value for key, value in facts.items() if value}}
        save_json(store.private.sessions, dict(list(sessions.items())[-MOST_SESSIONS:]))


def note_thread(store: Store, thread: str) -> None:
    """Remember the thread in hand, for the session that is known to be running."""
    if (session := session_id(store)) in known_sessions(store):
        touch_session(store, session, thread=thread)
