"""Show a node, or delete it."""

from __future__ import annotations

from hyphae.knowledge.adding import own_copy
from hyphae.knowledge.graph import Graph
from hyphae.knowledge.superseding import successors
from hyphae.knowledge.writing import journal_of, read_version
from hyphae.places.flat_records import record_deletion
from hyphae.places.other_stores import reachable_stores, store_name
from hyphae.projects.registry import Registry
from hyphae.results.knowledge import Deleted, Neighbour, Shown
from hyphae.store.after_save import after_save
from hyphae.store.events import record_event
from hyphae.store.layout import KNOWLEDGE
from hyphae.store.store import Store

MOST_NEIGHBOURS = 200


def show_node(store: Store, node_id: str) -> Shown:
    registry = Registry(reachable_stores(store))
    with Graph(registry.stores) as graph:
        node = graph.find(node_id)
        relations: list[Neighbour] = []
        for relation, target in graph.edges_from(node):
            if other := graph.get(target):
                relations.append({"relation": relation, "id": target, "title": other.title})
            elif target in registry.projects:
                relations.append({"relation": relation, "id": target, "title": registry.name_of(target)})
        referring = graph.edges_to(node.id, MOST_NEIGHBOURS)
        successor = successors(graph).get(node.id)
    shown: Shown = {
        "status": "found",
        "id": node.id,
        "kind": node.kind,
        "title": node.title,
        "body": node.body,
        "tags": node.tags,
        "relations": relations,
        "referenced_by": [
            {"relation": relation, "id": other.id, "title": other.title} for relation, other in referring
        ],
        "project": node.project,
        "project_name": registry.name_of(node.project),
        "timestamp": node.timestamp,
        "machine": node.machine,
        "author": node.author,
        "session_id": node.session_id,
        "store": store_name(node.store),
    }
    if successor:
        shown["superseded_by"] = successor
    return shown


def delete_node(store: Store, node_id: str) -> Deleted:
    """Delete a node. Relations to it stay in other nodes' files, and no answer shows them."""
    stores = reachable_stores(store)
    with store.lock:
        with Graph(stores) as graph:
            newest = graph.find(node_id)
            node = own_copy(graph, newest)
            file, data = read_version(node)
            here = node.names_in(f"{store.content_folder}/{KNOWLEDGE}")
            kept = node.names_in(f"{store.private.kept}/{KNOWLEDGE}")
        journal_of(store).add(node.id, data, [file, node.time])
        record_deletion(store, node.id, newest.time)
        for name in here:
            store.write(f"{KNOWLEDGE}/{name}", None)
        for name in kept:
            store.keep(f"{KNOWLEDGE}/{name}", None)
        record_event(store, "knowledge", node=node.id, change="deleted")
    after_save(store)
    return {"status": "deleted", "id": node.id, "title": node.title}
