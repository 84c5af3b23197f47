"""know list and know walk: a project's nodes newest first, and what lies around a node or a project."""

from __future__ import annotations

from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.knowledge import defaults
from hyphae.knowledge.graph import FRESHEST_FIRST, NEWEST_FIRST, Graph, Node, successors
from hyphae.knowledge.index.full_text import Selection
from hyphae.knowledge.results import Listed, ListedNode, Visited, Walked
from hyphae.places.other_stores import reachable_stores
from hyphae.projects.registry import Registry
from hyphae.records.node import checked_kind
from hyphae.store.store import Store

HAS_TAG = (
    "(SELECT instr(lower(char(10) || tags || char(10)), lower(char(10) || ? || char(10)))"
    " FROM versions WHERE version = nodes.version)"
)


def list_nodes(
    store: Store, *, kind: str = "", tag: str = "", limit: int = defaults.LISTED, everywhere: bool = False
) -> Listed:
    """The nodes of this folder's project, or with `everywhere` those of every project on this machine."""
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves nothing to show.", "Give 1 or more.")
    registry = Registry(reachable_stores(store))
    outside_any_project = store.here is None and registry.scope.project is None
    projects = None if everywhere or outside_any_project else registry.scope.node_projects
    selection = Selection([checked_kind(kind)] if kind else (), projects)
    condition, values = (HAS_TAG, [tag.strip()]) if tag else ("1", [])
    with Graph(registry.stores) as graph:
        nodes = graph.select(selection, NEWEST_FIRST, min(limit, defaults.MOST_NODES), condition, values)
        total, newer = len(graph.text_keys(selection, condition, values)), successors(graph)
    rows = [_row(node, registry, newer) for node in sorted(nodes, key=lambda node: -node.time)]
    return {"status": "listed" if rows else "empty", "nodes": rows, "omitted": total - len(rows)}


def _row(node: Node, registry: Registry, newer: dict[str, str]) -> ListedNode:
    row: ListedNode = {
        "id": node.id,
        "kind": node.kind,
        "title": node.title[: defaults.TITLE_WIDTH],
        "tags": node.tags,
        "project": node.project,
        "project_name": registry.name_of(node.project),
        "timestamp": node.timestamp,
    }
    if node.colleague:
        row["author"] = node.colleague
    if node.id in newer:
        row["superseded_by"] = newer[node.id]
    return row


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
        visited: Visited = {
            "id": key,
            "kind": node.kind,
            "title": node.title[: defaults.TITLE_WIDTH],
            "project": node.project,
            "depth": depth,
        }
        return {**visited, "author": node.colleague} if node.colleague else visited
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
