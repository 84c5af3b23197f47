"""Read the events of all the user's machines, and sum each up in words."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hyphae.errors import RecordError
from hyphae.places.copies import all_notes
from hyphae.store.events import ITEM, hook_firings
from hyphae.store.notes import EVENTS
from hyphae.store.store import Store
from hyphae.system.files import read_text
from hyphae.text.times import parse_time

if TYPE_CHECKING:
    from hyphae.knowledge.results import Event


SUMMARIES = {
    "begun": "began {thread}",
    "closed": "closed {thread}",
    "germinated": "resumed {thread}",
    "handed_over": "took over {thread} from {origin}",
    "session": "started a session {host}",
    "knowledge": "{change} node {node} {title}",
    "imported": "imported {count} node(s)",
    "sync": "synced",
    "hook": "ran the hook",
}


def events_by_month(store: Store) -> Iterator[list[dict[str, str]]]:
    """Every machine's events, a month at a time, latest month first, in no order within it."""
    months: dict[str, list[str]] = {}
    for notes in all_notes(store):
        for name in notes.names(EVENTS):
            months.setdefault(os.path.basename(name)[: len("YYYY-MM")], []).append(notes.path(name))
    for month in sorted(months, reverse=True):
        yield read_events(store, months[month])


def read_events(store: Store, paths: list[str]) -> list[dict[str, str]]:
    """Each event once: the projects that share a home all carry its notes."""
    events = {}
    for path in paths:
        for number, line in enumerate(read_text(path).split("\n"), start=1):
            try:
                if line.startswith(ITEM) and line not in events:
                    given = {key: str(value) for key, value in json.loads(line[len(ITEM) :]).items()}
                    events[line] = {"at": "", "kind": "", "machine": ""} | given
            except (ValueError, AttributeError, RecursionError):
                store.report_unreadable(path, RecordError("it is not an event", number))
    return list(events.values())


def with_title(event: Event, title: str) -> Event:
    """Add a node's title to its event. The stored event has only the id, since it travels where the node may not."""
    event = {**event, "title": title[:300]}
    return {**event, "summary": _summary(event)}


def newest_events(store: Store, limit: int, kind: str = "") -> list[Event]:
    """The latest events of all machines and this clone's hook firings. Only as many months are read as it takes."""

    def wanted(event: Event) -> bool:
        return not kind or kind in (event["kind"], _shown_kind(event))

    events: list[Event] = []
    for month in events_by_month(store) if kind != "hook" else ():
        events += filter(wanted, month)
        if len(events) >= limit:
            break
    events += filter(wanted, hook_firings(store))
    events.sort(key=lambda event: parse_time(event["at"]))
    return [{"via": "", **event, "summary": _summary(event)} for event in events[::-1][:limit]]


def _shown_kind(event: Event) -> str:
    return "handed_over" if event["kind"] == "germinated" and event.get("origin") else event["kind"]


def _summary(event: Event) -> str:
    template = SUMMARIES.get(_shown_kind(event))
    details = {key: event.get(key, "") for key in ("thread", "origin", "host", "change", "node", "title", "count")}
    return " ".join((template.format(**details) if template else event["kind"]).split())
