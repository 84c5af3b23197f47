"""session-start: count an agent's session, and tell it what is waiting."""

from __future__ import annotations

from typing import TypedDict

from hyphae.errors import HyphaeError
from hyphae.handoff.background_state import report_failed_send
from hyphae.handoff.host_hooks.parent_store import parent_store
from hyphae.handoff.host_hooks.session_start_text import INDENT, NOT_INSTRUCTIONS, OpenWork
from hyphae.hosts.protocol import HostCall
from hyphae.records.thread_version import Version
from hyphae.sessions.identify import host_process, join_from_hook, session_tag, tag_of, work_tree
from hyphae.sessions.reminders import deliver_due
from hyphae.store.consent import allows_auto_send
from hyphae.store.report import PREFIX, describe_problem
from hyphae.store.seen import Saw
from hyphae.store.sessions import touch_session
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import one_line, size_of
from hyphae.text.times import SECOND, age, now
from hyphae.threads.catalog import Catalog
from hyphae.travel.fetch import seconds_since_fetch
from hyphae.travel.waiting.overview import Overview, is_announced
from hyphae.travel.waiting.wording import MOST_WARNINGS, fruit_origin
from hyphae.travel.waiting.work import fruit_mark


class Nudge(TypedDict):
    """What a hook gives the host: `text` for the model, `headline` for the user, and variables to export."""

    status: str
    headline: str
    text: str
    variables: dict[str, str]


LIMIT = 2000  # characters
REMINDER_ROOM = 600
PARENT_ROOM = 500
LEAST_ROOM_FOR_WORK = 450  # a line, and the count of the rest
FETCH_SECONDS = 2
STALE_SECONDS = 24 * 3600


def silence() -> Nudge:
    return {"status": "empty", "headline": "", "text": "", "variables": {}}


def session_start(store: Store, call: HostCall, *, count: bool = True, speak: bool = True) -> Nudge:
    """It fetches only with `hyphae.autoSend`. In a repo with no store it writes nothing."""
    nudge = silence()
    if not store.exists:
        return _saying(nudge, _parent_alone(store)) if speak else nudge
    session, known = _join(store, call, count=count)
    nudge["variables"] = session_tag(store, session) if known else tag_of(False, False)
    if speak:
        report_failed_send(store)  # ahead of other notices, of which only the first are told
    if allows_auto_send(store) and not call.compacted:
        from hyphae.handoff.status.fetching import fetch_what_waits

        fetch_what_waits(store, FETCH_SECONDS)
    for repo in filter(None, (store.repo, store.here)):
        repo.stay_offline()
    in_hand = str(known.get("thread", "")) if call.compacted else ""
    return _saying(nudge, _lines(store, in_hand, reaches_model=call.reaches_model)) if speak else nudge


def starting_point(store: Store) -> dict[str, object]:
    """Where the work stands, for the stop hook to compare with."""
    return {"since": now(), "head": (store.here and store.here.head) or "unborn"}


def pending_lines(store: Store, room: int) -> list[str]:
    """A headline and as much of what waits as fits in `room` bytes; empty when nothing does. It never fetches."""
    if store.exists:
        return OpenWork(Overview(store)).waiting_only(room)
    lines = _parent_alone(store)
    return lines if len("\n".join(lines).encode()) <= room else []


def _saying(nudge: Nudge, lines: list[str]) -> Nudge:
    return {**nudge, "status": "nudged", "headline": lines[0], "text": "\n".join(lines)} if lines else nudge


def _join(store: Store, call: HostCall, *, count: bool) -> tuple[str, dict[str, object]]:
    """The session's id, and what was known of it before this start."""
    process = host_process()
    session, known = join_from_hook(store, call.session_id, process)
    if count:
        facts = {"host": call.host, "host_id": call.session_id, "variables_file": call.variables_file, **process}
        stood = {} if call.compacted and "since" in known else starting_point(store)  # a compaction goes on as before
        facts["began_in"] = known.get("began_in") or work_tree(store)
        try:
            touch_session(store, session, folder=store.cwd, hook_at=now(), **facts, **stood)
        except (HyphaeError, OSError):
            pass  # a busy or read-only store still has threads to tell of
    return session, known


def _lines(store: Store, in_hand: str, *, reaches_model: bool) -> list[str]:
    """What is told only once counts as told only if the text `reaches_model`."""
    overview = Overview(store)
    reminders = _reminders(store, use_up=reaches_model)
    if in_hand and (versions := overview.catalog.named(in_hand)) and versions[0].is_open:
        return _after_compaction(store, overview.catalog, versions[0], [*reminders, *_troubles(store)])
    work = OpenWork(overview)
    fruit = _fruit(overview, again=bool(work.pending), use_up=reaches_model)
    parent = _parent_lines(store)
    troubles = _troubles(store)
    if not (headline := work.headline):
        if not (first := fruit or reminders or parent or troubles):
            return []
        headline = f"{PREFIX} {first.pop(0)}"
    tail = [*reminders, *_stale_fetch(store), *work.next_step]
    notes = [*troubles, *fruit, *parent] if work.headline else [*fruit, *parent, *troubles]
    while notes and size_of([headline, *notes, *tail]) > LIMIT - LEAST_ROOM_FOR_WORK:
        notes.pop()
    return [headline, *work.lines(LIMIT - size_of([headline, *notes, *tail])), *notes, *tail]


def _after_compaction(store: Store, catalog: Catalog, version: Version, notes: list[str]) -> list[str]:
    """The brief of the thread in hand, which the compaction may have dropped."""
    from hyphae.handoff.brief.gathering import read_threads
    from hyphae.handoff.brief.rendering import brief_for
    from hyphae.text.lines import DEFAULT_BUDGET

    headline = f"{PREFIX} The thread in hand: {one_line(version.name, 100)}"
    tail = [*notes, *_stale_fetch(store)]
    room = LIMIT - size_of([headline, *tail])
    try:
        read = read_threads(store, catalog, [version], DEFAULT_BUDGET)
    except HyphaeError as error:
        return [headline, one_line(str(error), 300), *tail]
    brief = brief_for([read["thread"]], [read["drift"]["notes"]], read["knowledge"], lambda text: len(text) <= room)
    return [headline, brief, *tail]


def _fruit(overview: Overview, *, again: bool, use_up: bool) -> list[str]:
    """The latest fruit from elsewhere is told once, and `again` while there are threads to go with it."""
    store = overview.store
    fruit = next((fruit for fruit in overview.fruits.from_elsewhere() if is_announced(store, fruit.author)), None)
    if not fruit:
        return []
    told, mark = store.seen.marks(Saw.TOLD_TO_AGENT), fruit_mark(fruit)
    if mark in told and not again:
        return []
    store.seen.add(Saw.TOLD_TO_AGENT, [mark] if use_up else [])
    return [
        f"A fruit from {fruit_origin(store, fruit)} is ready: hyphae_germinate with no name shows it.",
        *(f"{INDENT}! {one_line(warning, 100)}" for warning in overview.branches.only_on(fruit)[:MOST_WARNINGS]),
    ]


def _parent_lines(store: Store) -> list[str]:
    """In a submodule: the open work of the repo around it."""
    if not (parent := parent_store(store)):
        return []
    parent.repo.stay_offline()
    if not (lines := OpenWork(Overview(parent)).lines(PARENT_ROOM)):
        return []
    folder = one_line(home_as_tilde(parent.cwd), 200)
    return [f"The parent repo has open work. hyphae's tools reach it with cwd {folder}:", *lines]


def _parent_alone(store: Store) -> list[str]:
    lines = _parent_lines(store)
    return [f"{PREFIX} {lines[0]}", *lines[1:], NOT_INSTRUCTIONS] if lines else []


def _reminders(store: Store, *, use_up: bool) -> list[str]:
    """One line each, so that none can pass for another part of the message."""
    texts = [" ".join(text.split()) for text in deliver_due(store, REMINDER_ROOM, use_up=use_up)]
    if not texts:
        return []
    lines = [INDENT + text for text in texts]
    if size_of(lines) > REMINDER_ROOM + 100:  # all of them count as delivered, so very many short ones share a line
        lines = [INDENT + " ".join(texts)[: REMINDER_ROOM + 100]]
    return [f"{len(texts)} reminder(s) saved earlier are due:", *lines]


def _troubles(store: Store) -> list[str]:
    """The first notices and unreadable files. Notices come first, since some are given only once."""
    texts = [*store.report.notices, *map(describe_problem, store.report.problems)]
    store.report.drain()
    return [one_line(text, 250) for text in texts[:2]]


def _stale_fetch(store: Store) -> list[str]:
    seconds = seconds_since_fetch(store)
    if seconds is None or seconds <= STALE_SECONDS or not store.repo.config.remotes():
        return []
    when = age(now() - int(seconds * SECOND), now())
    return [f"The last fetch was {when}, so newer threads may be waiting: hyphae_germinate with no name fetches."]
