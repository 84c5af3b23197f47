"""sessions: who else is at work. Liveness is looked up when asked, so nothing runs in the background."""

import os
from typing import Any

from hyphae.knowledge.results import LiveSession, SeenElsewhere, Sessions
from hyphae.places.copies import all_notes
from hyphae.places.events import read_events
from hyphae.places.other_stores import reachable_stores
from hyphae.store.notes import EVENTS
from hyphae.store.sessions import given_session_id, known_sessions
from hyphae.store.store import Store
from hyphae.system import process_table
from hyphae.system.files import home_as_tilde
from hyphae.text.times import SECOND, now, parse_time

# How long a session whose process is unknown counts as live.
QUIET_FOR = 2 * 3600 * SECOND


def list_sessions(store: Store) -> Sessions:
    stores = reachable_stores(store)
    return {"status": "sessions", "sessions": live_sessions(stores), "elsewhere": _elsewhere(stores)}


def live_sessions(stores: list[Store]) -> list[LiveSession]:
    """The sessions on this machine that still run, last seen first. The first store is the caller's."""
    known = [
        (session_id, {"folder": store.repo.main_root, **facts})
        for store in stores
        for session_id, facts in known_sessions(store).items()
        if isinstance(facts, dict) and _is_live(facts)
    ]
    live = dict(sorted(known, key=lambda pair: str(pair[1].get("last_seen"))))
    current = given_session_id(stores[0]) or _started_this_process(live)
    sessions: list[LiveSession] = [
        {
            "id": session_id,
            "host": str(facts.get("host", "")),
            "folder": home_as_tilde(str(facts["folder"])),
            "thread": str(facts.get("thread", "")),
            "machine": stores[0].identity.machine,
            "started": str(facts.get("started", "")),
            "last_seen": str(facts.get("last_seen", "")),
            "current": session_id == current,
        }
        for session_id, facts in live.items()
    ]
    return sorted(sessions, key=lambda session: session["last_seen"], reverse=True)


def _is_live(facts: dict[str, Any]) -> bool:
    if str(facts.get("pid")).isdecimal():
        return process_table.is_running(int(facts["pid"]), str(facts.get("pid_started", "")))
    return now() - parse_time(str(facts.get("last_seen", ""))) < QUIET_FOR


def _started_this_process(live: dict[str, dict[str, Any]]) -> str:
    """The session whose host is an ancestor of this process. Some hosts tell their commands no session id."""
    by_pid = {str(facts.get("pid")): session_id for session_id, facts in live.items()}
    process = process_table.inspect(os.getpid()) if live else None
    while process and str(process.pid) not in by_pid:
        process = process_table.inspect(process.parent) if process.parent > 1 else None
    return by_pid[str(process.pid)] if process else ""


def _elsewhere(stores: list[Store]) -> list[SeenElsewhere]:
    """The last activity of each other machine, read from its latest month of events."""
    events = [
        event
        for store in stores
        for notes in all_notes(store)[1:]
        for event in read_events(store, [notes.path(name) for name in notes.names(EVENTS)[-1:]])
        if store.identity.is_elsewhere(event["machine"], event.get("author", ""))
    ]
    seen: dict[tuple[str, str], SeenElsewhere] = {}
    for event in sorted(events, key=lambda event: parse_time(event["at"])):
        machine, author = event["machine"], event.get("author", "")
        before = seen.pop((machine, author), None)
        seen[machine, author] = {
            "machine": machine,
            "author": author,
            "host": event.get("host") or (before["host"] if before else ""),
            "thread": event.get("thread") or (before["thread"] if before else ""),
            "last_seen": event["at"],
        }
    return list(reversed(seen.values()))
