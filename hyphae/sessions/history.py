"""activity and metrics: what happened on the user's machines, listed and counted."""

import sys
from collections import Counter
from typing import NamedTuple

from hyphae.errors import UsageError
from hyphae.knowledge.graph import Graph
from hyphae.knowledge.results import EVENTS, Activity
from hyphae.machine.fruits import Fruits
from hyphae.places.events import SUMMARIES, events_by_month, newest_events, with_title
from hyphae.results import Metrics
from hyphae.store.store import Store
from hyphae.text.times import format_time, now, parse_time
from hyphae.threads.catalog import Catalog


def activity(store: Store, *, limit: int = EVENTS, kind: str = "") -> Activity:
    """Newest first. Each event has `at`, `kind`, `machine`, `via` (such as `hook:pre-push`) and a `summary`."""
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves nothing to show.", "Give 1 or more.")
    if kind and kind not in SUMMARIES:
        raise UsageError(f"'{kind}' is not a kind of event.", f"Choose from: {', '.join(SUMMARIES)}.")
    events = newest_events(store, limit, kind)
    if about_nodes := [event for event in events if "node" in event]:
        with Graph([store]) as graph:
            for event in about_nodes:
                if node := graph.get(event["node"]):
                    event.update(with_title(event, node.title))
    return {"status": "activity", "events": events}


HOUR = 3600 * 1_000_000
WEEK = 7 * 24 * HOUR
WEEKS_SHOWN = 8
LIFESPANS = {"under 1h": 1, "under 1d": 24, "under 1w": 7 * 24, "under 30d": 30 * 24, "longer": float("inf")}


class _Handover(NamedTuple):
    origin: str
    machine: str
    time: int


def metrics(store: Store) -> Metrics:
    catalog, at = Catalog(store), now()
    active = catalog.open_threads()
    # A reopened thread keeps its beginning, and counts once.
    still_open = {(version.key, version.created_at) for version in active}
    closed = {(version.key, version.created_at): version.closed_at for version in reversed(catalog.closings())}
    completed = {life: closed_at for life, closed_at in closed.items() if life not in still_open}
    hours = [(closed_at - began) / HOUR for (_, began), closed_at in completed.items() if began]
    oldest = min((version for version in active if version.created_at), key=lambda v: v.created_at, default=None)
    handovers, sessions = _count_events(store)
    pairs = Counter(f"{handover.origin}_to_{handover.machine}" for handover in handovers)
    weeks_ago = Counter(max(0, at - handover.time) // WEEK for handover in handovers)
    germinated, total = (sum(counts[key] for counts in sessions.values()) for key in ("germinated", "total"))
    fruit = next(iter(Fruits(store).newest_first()), None)
    last_fruit = None
    if fruit:
        last_fruit = {"timestamp": fruit.timestamp, "machine": fruit.machine, "threads_at_fruit": fruit.thread_count}
    return {
        "status": "ok",
        "threads": {
            "total_created": len(active) + len(completed),
            "currently_active": len(active),
            "completed": len(completed),
            "avg_lifespan_hours": round(sum(hours) / len(hours), 1) if hours else 0,
            "longest_active": oldest.name if oldest else None,
            "longest_active_age_hours": round(max(0, at - oldest.created_at) / HOUR, 1) if oldest else 0,
        },
        "transitions": {"total_cross_machine": len(handovers), **dict(pairs.most_common())},
        "germination_rate": round(germinated / total, 3) if total else 0.0,
        "sessions": sessions,
        "weeks": [
            {"since": format_time(at - (ago + 1) * WEEK)[:10], "handovers": weeks_ago[ago]}
            for ago in reversed(range(WEEKS_SHOWN))
        ],
        "lifespans": dict.fromkeys(LIFESPANS, 0) | Counter(map(_lifespan_label, hours)),
        "current_machine": store.identity.machine,
        "last_fruit": last_fruit,
    }


def _count_events(store: Store) -> tuple[list[_Handover], dict[str, dict[str, int]]]:
    """The hand-overs, and each machine's sessions. Germinating one version twice on a machine is one hand-over."""
    handovers: dict[int, _Handover] = {}
    started: dict[str, set[int]] = {}
    germinated: set[int] = set()
    for events in events_by_month(store):
        for event in events:
            # Years of events fit in memory as hashes, and would not as text.
            machine, author = sys.intern(event["machine"]), event.get("author")
            if event["kind"] == "session":
                started.setdefault(machine, set()).add(hash((machine, author, event.get("session"))))
            elif event["kind"] == "germinated":
                germinated.add(hash((machine, author, event.get("session"))))
                if origin := event.get("origin"):
                    arrival = hash((machine, author, event.get("thread"), event.get("version")))
                    handovers[arrival] = _Handover(sys.intern(origin), machine, parse_time(event["at"]))
    sessions = {
        machine: {"total": len(ids), "germinated": len(ids & germinated), "cold": len(ids - germinated)}
        for machine, ids in sorted(started.items())
    }
    return list(handovers.values()), sessions


def _lifespan_label(hours: float) -> str:
    return next(label for label, limit in LIFESPANS.items() if hours < limit)
