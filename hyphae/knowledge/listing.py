"""know list: a project's nodes, newest first."""

from __future__ import annotations

from hyphae.errors import UsageError
from hyphae.knowledge import defaults
from hyphae.knowledge.graph import NEWEST_FIRST, Graph
from hyphae.knowledge.index.selection import Selection
from hyphae.knowledge.indexed_node import Node
from hyphae.knowledge.superseding import successors
from hyphae.projects.registry import Registry
from hyphae.records.node import checked_kind
from hyphae.results.knowledge import Listed, ListedNode
from hyphae.store.other_stores import reachable_stores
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
    if node.id in newer:
        row["superseded_by"] = newer[node.id]
    return row
