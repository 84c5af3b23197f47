"""session-stop: ask once a session for a save, when the repo has changed and neither a capsule nor a draft has."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from hyphae.conversation.marks import as_own
from hyphae.git.repo import Repo
from hyphae.git.status import STATUS_SECONDS, Status
from hyphae.hosts.protocol import HostCall
from hyphae.sessions.identify import host_process, join_from_hook, sessions_of
from hyphae.store.consent import allows_drafts
from hyphae.store.journal import Journal
from hyphae.store.layout import ACTIVE, HISTORY, STORE, in_store
from hyphae.store.sessions import session_id, touch_session
from hyphae.store.store import Store
from hyphae.text.lines import one_line
from hyphae.text.times import now

if TYPE_CHECKING:
    from hyphae.results import Nudge


# Codex and Gemini CLI show any request for one more turn to the user as a block, so it first says what it is.
REQUEST = (
    "A reminder, not an error: the repo has changed in this session, and no thread was saved. If the work will go "
    "on, save {} with the tool hyphae_sporulate: decisions with their reasons, what failed, and the next step. If not, "
    "just finish. This is asked only once."
)


def silence() -> Nudge:
    return {"status": "empty", "headline": "", "text": "", "variables": {}}


def starting_point(store: Store) -> dict[str, object]:
    """Where the work stands, for `session_stop` to compare with."""
    return {"since": now(), "head": (store.here and store.here.head) or "unborn"}


def session_stop(store: Store, call: HostCall) -> Nudge:
    if not store.exists or not store.here:
        return silence()
    store.here.stay_offline()
    store.repo.stay_offline()
    with store.lock:
        process = host_process()
        session, known = join_from_hook(store, call.session_id or session_id(store), process)
        if not known and not call.session_id:
            return silence()
        # Where the start was not seen, the session is watched from now on.
        stood = {} if "since" in known else starting_point(store)
        facts = {"host": call.host, "host_id": call.session_id, "folder": store.cwd, **process} if call.host else {}
        touch_session(store, session, **facts, **stood)
    if stood or known.get("asked") or call.continuing or call.interrupted or _is_drafted(store, call):
        return silence()
    if not _is_unsaved(store, store.here, known["since"], known["head"]):
        return silence()
    with store.lock:  # Cursor runs Claude Code's hooks beside its own
        if sessions_of(store).get(session, {}).get("asked"):
            return silence()
        touch_session(store, session, asked=True)
    thread = f"the thread '{one_line(known['thread'], 100)}'" if known.get("thread") else "it"
    return {**silence(), "status": "nudged", "text": as_own(REQUEST.format(thread))}


def _is_drafted(store: Store, call: HostCall) -> bool:
    if not (allows_drafts(store) and call.host):
        return False
    from hyphae.conversation.following import troubles

    return call.host not in troubles(store)


def _is_unsaved(store: Store, repo: Repo, since: int, head: str) -> bool:
    if any(int(saved_at) > since for _, saved_at, _ in Journal(store.private, "threads").latest().values()):
        return False
    changed = [
        path
        for path in Status(repo, timeout=STATUS_SECONDS).dirty
        if _changed_at(os.path.join(repo.root, path)) > since
    ]
    if any(path.startswith((f"{STORE}/{ACTIVE}/", f"{STORE}/{HISTORY}/")) for path in changed):
        return False  # a capsule was edited by hand
    if not all(map(in_store, changed)):
        return True
    if not repo.head or repo.head == head:
        return False
    return not repo.run("diff-tree", "--quiet", "-r", head, repo.head, "--", ".", f":!{STORE}", timeout=5).ok


def _changed_at(path: str) -> int:
    """In microseconds. A deletion shows in the time of the folder."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.lstat(path).st_ctime_ns // 1000
