"""activity: the history of a store on every machine, with this clone's hook firings."""

from __future__ import annotations

from hyphae.errors import UsageError
from hyphae.knowledge import defaults
from hyphae.places.events import SUMMARIES, newest_events, with_title
from hyphae.results.knowledge import Activity
from hyphae.store.store import Store


def activity(store: Store, *, limit: int = defaults.EVENTS, kind: str = "") -> Activity:
    """Newest first. Each event has `at`, `kind`, `machine`, `via` (such as `hook:pre-push`) and a `summary`."""
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves nothing to show.", "Give 1 or more.")
    if kind and kind not in SUMMARIES:
        raise UsageError(f"'{kind}' is not a kind of event.", f"Choose from: {', '.join(SUMMARIES)}.")
    events = newest_events(store, limit, kind)
    if about_nodes := [event for event in events if "node" in event]:
        from hyphae.knowledge.graph import Graph

        with Graph([store]) as graph:
            for event in about_nodes:
                if node := graph.get(event["node"]):
                    event.update(with_title(event, node.title))
    return {"status": "activity", "events": events}
