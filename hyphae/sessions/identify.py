"""Which agent session is calling. The hook and the server each see it, in either order, and it must count once."""

from typing import Any

from hyphae.store.notes import EVENTS
from hyphae.store.sessions import given_session_id, known_sessions, new_session_id, session_id, touch_session
from hyphae.store.store import Store
from hyphae.system import process_table
from hyphae.text.times import SECOND, now

Facts = dict[str, Any]

# How long a server may take a session for its own when nothing but the host's name links them.
LINKED_FOR = 12 * 3600 * SECOND


def host_process() -> Facts:
    process = process_table.agent_host()
    return {"pid": process.pid, "pid_started": process.started} if process else {}


def sessions_of(store: Store) -> dict[str, Facts]:
    return {session: facts for session, facts in known_sessions(store).items() if isinstance(facts, dict)}


def join_from_hook(store: Store, host_id: str, process: Facts) -> tuple[str, Facts]:
    """Returns the id of the session that a hook runs for, and what was known of that session.

    If the server saw the session first, it made up an id. The session then keeps that id, and `host_id` points to it.
    """
    store.caller.host_session = host_id
    sessions, session = sessions_of(store), given_session_id(store)
    if session not in sessions:
        already_linked = [name for name, facts in sessions.items() if session and facts.get("host_id") == session]
        begun_by_server = [
            name
            for name, facts in sessions.items()
            if facts.get("unnamed") and not facts.get("host_id") and _same_process(facts, process)
        ]
        store.caller.host_session = (already_linked or begun_by_server or [session or new_session_id()])[-1]
        session = given_session_id(store)
    return session, sessions.get(session, {})


class ServerSession:
    """The session that a running server belongs to. Most hosts tell it no id, or one that goes stale."""

    def __init__(self) -> None:
        self.process = host_process()
        self._started = now()
        self._own_id = new_session_id()

    def join(self, store: Store, host: str, host_id: str) -> Facts:
        """Give `store` the session's id, and return what is known of it. `host_id` came with the call, if at all."""
        store.caller.host_session = host_id
        sessions = sessions_of(store)
        if not host_id:
            store.caller.host_session = self._seen_by_hook(store, sessions, host)
        if not given_session_id(store):
            store.caller.host_session = self._own_id
        return sessions.get(given_session_id(store), {})

    def touch(self, store: Store, host: str, thread: str = "") -> None:
        session = given_session_id(store)
        facts = {"host": host, "folder": store.cwd, "thread": thread, "unnamed": session == self._own_id}
        touch_session(store, session, **facts, **self.process)

    def _seen_by_hook(self, store: Store, sessions: dict[str, Facts], host: str) -> str:
        """The id of the session, among those whose start hook has run, that is this server's; empty if none is."""
        hook_times = {name: facts["hook_at"] for name, facts in sessions.items() if facts.get("hook_at")}
        latest_first = sorted(hook_times, key=lambda name: (hook_times[name], name), reverse=True)
        of_this_process = [name for name in latest_first if _same_process(sessions[name], self.process)]
        if given_session_id(store):  # the id in the environment holds until the host begins another session
            return next((name for name in of_this_process if hook_times[name] > self._started), "")
        in_this_tree = [name for name in latest_first if sessions[name].get("began_in") == work_tree(store)]
        if of_this_process:  # one process may run a session in each of several work trees
            return next((name for name in of_this_process if name in in_this_tree), of_this_process[0])
        if self._own_id in sessions:
            return ""
        # An editor starts hooks and servers from different processes.
        recent = [name for name in in_this_tree if hook_times[name] > now() - LINKED_FOR]
        return next((name for name in recent if host in ("", sessions[name].get("host"))), "")


def work_tree(store: Store) -> str:
    return store.here.root if store.here else store.cwd


def tag_of(germinated: bool, cross_machine: bool) -> dict[str, str]:
    return {
        "HYPHAE_GERMINATED": str(germinated).lower(),
        "HYPHAE_GERMINATED_CROSS_MACHINE": str(cross_machine).lower(),
    }


def session_tag(store: Store, session: str) -> dict[str, str]:
    """The tag of a resumed session, from its events. Another session may have written the tag file since."""
    from hyphae.places.events import read_events

    germinations = [
        event
        for event in read_events(store, [store.notes.path(name) for name in store.notes.names(EVENTS)[-2:]])
        if event["kind"] == "germinated" and event.get("session") == session
    ]
    return tag_of(bool(germinations), any(event.get("origin") for event in germinations))


def export_tag(store: Store, tag: dict[str, str]) -> None:
    """Update the tag's variables in the agent's shell, where the session-start hook exported them."""
    if path := sessions_of(store).get(session_id(store), {}).get("variables_file"):
        from hyphae.hosts.variables import update_variables

        update_variables(path, tag)


def _same_process(facts: Facts, process: Facts) -> bool:
    return bool(process) and all(facts.get(key) == value for key, value in process.items())
