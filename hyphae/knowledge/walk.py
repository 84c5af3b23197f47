"""know walk: what lies around a node or a project, along relations in both directions."""

from __future__ import annotations

from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.knowledge import defaults
from hyphae.knowledge.graph import FRESHEST_FIRST, Graph
from hyphae.knowledge.index.selection import Selection
from hyphae.projects.registry import Registry
from hyphae.results.knowledge import Visited, Walked
from hyphae.store.other_stores import reachable_stores
from hyphae.store.store import Store

Step = tuple[str, str, str]  # from, relation, to

KNOWS = "knows"


def walk(store: Store, start: str = "", *, depth: int = defaults.DEPTH, limit: int = defaults.WALKED) -> Walked:
    """The nodes and projects around `start`, nearest first. With no start, around this folder's project."""
    if depth < 0 or limit < 1:
        raise UsageError("A walk needs a depth of 0 or more, and a limit of 1 or more.", "Try: --depth 2")
    limit = min(limit, defaults.MOST_NODES)
    registry = Registry(reachable_stores(store))
    with Graph(registry.stores) as graph:
        queue = [_start(graph, registry, start)]
        seen, truncated = {queue[0]["id"]}, False
        steps: dict[Step, None] = {}
        for visited in queue:
            if visited["depth"] >= depth:
                break
            for step in _steps(graph, registry, visited, limit):
                other = step[2] if step[0] == visited["id"] else step[0]
                if other not in seen and (reached := _visit(graph, registry, other, visited["depth"] + 1)):
                    if len(queue) >= limit:
                        truncated = True
                        continue
                    seen.add(other)
                    queue.append(reached)
                if other in seen:
                    steps[step] = None
    return {
        "status": "walked",
        "nodes": queue,
        "edges": [{"from": origin, "to": target, "relation": relation} for origin, relation, target in steps],
        "truncated": truncated,
    }


def _start(graph: Graph, registry: Registry, text: str) -> Visited:
    """What `text` names: a project by its whole id or name, else a node, else a project by a prefix or path."""
    if text in ("", ".") or any(text in (project.id, project.name) for project in registry.projects.values()):
        found = text if text and graph.get(text) else registry.find(text).id
    else:
        try:
            found = graph.find(text).id
        except NotFoundError as missing:
            try:
                found = registry.find(text).id
            except NotFoundError:
                raise NotFoundError(f"There is no node or project '{text}'.", missing.hint, **missing.details) from None
    if visited := _visit(graph, registry, found, 0):
        return visited
    raise HyphaeError(f"'{text}' changed while it was being read.", "Try again.")


def _visit(graph: Graph, registry: Registry, key: str, depth: int) -> Visited | None:
    if node := graph.get(key):
        return {
            "id": key,
            "kind": node.kind,
            "title": node.title[: defaults.TITLE_WIDTH],
            "project": node.project,
            "depth": depth,
        }
    if key in registry.projects:
        return {"id": key, "kind": "project", "title": registry.name_of(key), "project": key, "depth": depth}
    return None


def _steps(graph: Graph, registry: Registry, visited: Visited, limit: int) -> list[Step]:
    """A project leads to its nodes, but not the other way, which would bring the whole project into every walk."""
    key = visited["id"]
    inward = [(other.id, relation, key) for relation, other in graph.edges_to(key, limit + 1)]
    if node := graph.get(key):
        return [(key, relation, target) for relation, target in graph.edges_from(node)] + inward
    project = registry.projects[key]
    own = registry.scope.node_projects if project is registry.scope.project else [key]
    return [
        *((key, relation, other.id) for relation, other in registry.links_from(project)),
        *((other.id, relation, key) for relation, other in registry.links_to(project)),
        *inward,
        *((key, KNOWS, node.id) for node in graph.select(Selection((), own), FRESHEST_FIRST, limit + 1)),
    ]
