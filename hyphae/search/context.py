"""know context: what a session should know about this project, most useful first, within a budget."""

from __future__ import annotations

import json
from itertools import chain, zip_longest

from hyphae.errors import UsageError
from hyphae.knowledge.graph import Graph, Node
from hyphae.projects.registry import Registry
from hyphae.store.event_summaries import newest_events, with_title
from hyphae.store.other_stores import reachable_stores
from hyphae.store.store import Store
from hyphae.text import words
from hyphae.text.budget import DEFAULT_BUDGET, count_tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from hyphae.results.knowledge import Context, Event, Note

    # A list of the result, and what could go into it.
    Offer = tuple[list[Any], Any]

MOST_SESSIONS, MOST_EVENTS = 5, 5
SMALLEST_NOTE_TOKENS = 30
EVENT_KEYS = ("at", "kind", "summary", "machine", "via")


def context(store: Store, *, budget: int = DEFAULT_BUDGET, query: str = "") -> Context:
    """Sections take turns, so that a small budget still holds the best of each. Hits for `query` come first."""
    if budget < 1:
        raise UsageError(f"A budget of {budget} tokens holds nothing.", f"Try: --budget {DEFAULT_BUDGET}")
    registry = Registry(reachable_stores(store))
    project, own, linked = registry.scope.project, registry.scope.node_projects, registry.linked()
    if project is None:
        store.report.notify(
            f"This folder is in no registered project. To keep knowledge: {registry.scope.how_to_register()}"
        )
    events = newest_events(store, 50 * MOST_EVENTS)
    terms, most = words.split_runs(words.terms_of(query)), min(budget // SMALLEST_NOTE_TOKENS + 1, 1_000_000)
    result: Context = {
        "status": "context",
        "project": project.id if project else "",
        "project_name": project.name if project else "",
        "registered": project is not None,
        "sessions": [],
        "facts": [],
        "patterns": [],
        "related": [],
        "dependency_impact": registry.dependents(),
        "activity": [],
        "omitted": 0,
    }
    with Graph(registry.stores) as graph:

        def best(projects: list[str], kind: str) -> list[Node]:
            count = MOST_SESSIONS if kind == "session" else most
            hits = graph.matching(words.match_any(terms), count, [kind], projects) if terms else []
            return list({node.id: node for node in hits + graph.of_projects(projects, [kind], count)}.values())[:count]

        related = _in_turns(
            _in_turns(best([other], kind) for kind in ("fact", "pattern", "session")) for other in linked
        )
        sections = [
            (result["facts"], best(own, "fact")),
            (result["sessions"], best(own, "session")),
            (result["patterns"], best(own, "pattern")),
            (result["related"], related),
        ]
        total = graph.count([*own, *linked])
        latest = _latest(graph, events, own)
    width = max(120, budget // 4)  # in characters, so one long body takes a sixteenth of the budget
    offers = [[(section, _note(node, registry, linked, terms, width)) for node in nodes] for section, nodes in sections]
    first, rest = _in_turns(row[:3] for row in offers), _in_turns(row[3:] for row in offers)
    result["omitted"] = total
    _fill(result, [*first, *((result["activity"], event) for event in latest), *rest], budget)
    result["omitted"] = total - sum(len(section) for section, _ in sections)
    return result


def _fill(result: Context, offers: list[Offer], budget: int) -> None:
    room = budget - _cost(result)
    for section, item in offers:
        # Each of its lines is indented twice in the reply.
        cost = _cost(item) + len(item) + 4
        if cost <= room:
            section.append(item)
            room -= cost


def _cost(value: object) -> int:
    return count_tokens(json.dumps(value, indent=2, ensure_ascii=False))


def _in_turns(rows: Iterable[list[Any]]) -> list[Any]:
    return [item for item in chain.from_iterable(zip_longest(*rows)) if item is not None]


def _note(node: Node, registry: Registry, linked: dict[str, str], terms: list[str], width: int) -> Note:
    body = node.body if len(node.body) <= width else words.snippet(node.body, terms, width)
    note: Note = {
        "id": node.id,
        "kind": node.kind,
        "title": node.title[:300],
        "body": body,
        "date": node.timestamp[:10],
    }
    if node.project in linked:
        note["via_project"], note["via_relation"] = node.project, linked[node.project]
        note["via_name"] = registry.name_of(node.project)
    return note


def _latest(graph: Graph, events: list[Event], own: list[str]) -> list[Event]:
    """Less what concerns deleted nodes or other projects' nodes, and with one hook firing at most."""
    kept: list[Event] = []
    for event in events:
        if "node" in event:
            node = graph.get(event["node"])
            if node is None or node.project not in own:
                continue
            event = with_title(event, node.title)
        if event["kind"] != "hook" or all(other["kind"] != "hook" for other in kept):
            kept.append({key: event.get(key, "")[:200] for key in EVENT_KEYS})
        if len(kept) == MOST_EVENTS:
            break
    return kept
