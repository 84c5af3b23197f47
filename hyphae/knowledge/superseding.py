"""Which nodes have been replaced by others."""

from __future__ import annotations

from hyphae.knowledge.graph import Graph
from hyphae.knowledge.indexed_node import Node

SUPERSEDES, SUPERSEDED_BY = "supersedes", "superseded_by"
# Each row is an old node's id, its successor's, and that of the node whose file says so.
EDGES = (
    f"SELECT target, origin, origin FROM edges WHERE relation = '{SUPERSEDES}'"
    f" UNION SELECT origin, target, origin FROM edges WHERE relation = '{SUPERSEDED_BY}'"
)


def successors(graph: Graph) -> dict[str, str]:
    """For each superseded node, the id of the node that replaces it. Deleting that one brings the old one back."""
    newer: dict[str, Node] = {}
    for index in graph.indexes:
        for old, new, holder in index.rows(EDGES):
            if graph.get_from(index, holder) and (node := graph.get(new)):
                newer[old] = max(node, newer.get(old, node), key=_age)
    _break_circles(newer)
    return {old: node.id for old, node in newer.items()}


def _break_circles(newer: dict[str, Node]) -> None:
    """Where nodes supersede one another in a circle, the one written last stands."""
    checked: set[str] = set()
    for current in list(newer):
        path = []
        while current in newer and current not in checked:
            checked.add(current)
            path.append(current)
            current = newer[current].id
        if current in path:
            del newer[max((newer[old] for old in path[path.index(current) :]), key=_age).id]


def _age(node: Node) -> tuple[int, str]:
    return node.time, node.id
