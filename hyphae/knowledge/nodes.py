"""know add, show and delete."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.knowledge.deletions import record_deletion
from hyphae.knowledge.graph import Graph, Node
from hyphae.knowledge.recovery import adopt_orphans
from hyphae.knowledge.writing import (
    check_replaceable,
    checked_fields,
    journal_of,
    new_id,
    read_version,
    save_node,
    with_own_lines,
)
from hyphae.projects.registry import Registry
from hyphae.records.node import read_node
from hyphae.store.after_save import after_save
from hyphae.store.events import record_event
from hyphae.store.layout import KNOWLEDGE
from hyphae.store.other_stores import reachable_stores, store_name
from hyphae.store.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record
    from hyphae.results.knowledge import Deleted, Neighbour, Shown, Stored

RELATION = re.compile(r"\s*([\w-]{1,40})\s*:\s*(\S.*?)\s*")
MOST_NEIGHBOURS = 200


def add_node(
    store: Store,
    *,
    kind: str | None = None,
    title: str | None = None,
    body: str | None = None,
    node_id: str | None = None,
    tags: Sequence[str] | None = None,
    relations: Sequence[str] = (),
    unrelate: Sequence[str] = (),
) -> Stored:
    """Add a node, or with `node_id` change the given fields of one. Relations are `TYPE:ID`, and are added."""
    fields = checked_fields(kind, title, body, tags, is_new=node_id is None)
    added, removed = list(map(_split_relation, relations)), list(map(_split_relation, unrelate))
    needs_graph = node_id is not None or bool(added)
    registry = Registry(reachable_stores(store) if needs_graph else [store])
    project = registry.scope.project_or_new()
    with store.lock:
        node: Record = {"id": new_id(store), "kind": "fact", "body": "", "relations": []}
        file, latest, resolved = "", 0, []
        if needs_graph:
            with Graph(registry.stores) as graph:
                resolved = [f"{relation}:{_target_id(graph, registry, target)}" for relation, target in added]
                if node_id is not None:
                    newest = graph.find(node_id)
                    own = _own_copy(graph, newest)
                    (file, data), folder = read_version(own), own.files()[0][0]
                    node, latest = read_node(data, file), newest.time
        if file:
            check_replaceable(store, file, node["id"])
            node = read_node(with_own_lines(store, file, data, folder), file)
        node |= fields
        node["relations"] = list(dict.fromkeys(_without(node["relations"], removed) + resolved))
        node["project"] = node.get("project") or project.id
        stored = save_node(store, node, file, later_than=latest)
        stored["relations_added"] = resolved
        registry.scope.note_presence(project)
        adopt_orphans(store)
    after_save(store)
    return stored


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
    return {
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


def delete_node(store: Store, node_id: str) -> Deleted:
    """Relations to it stay in other nodes' files, and no answer shows them."""
    stores = reachable_stores(store)
    with store.lock:
        state_folder = store.state.path(KNOWLEDGE)
        with Graph(stores) as graph:
            newest = graph.find(node_id)
            node = _own_copy(graph, newest)
            file, data = read_version(node)
            here = node.names_in(f"{store.content_folder}/{KNOWLEDGE}")
            on_state_ref = node.names_in(state_folder)
        journal_of(store).add(node.id, data, [file, node.time])
        record_deletion(store, node.id, newest.time)
        for name in here:
            store.write(f"{KNOWLEDGE}/{name}", None)
        for name in on_state_ref:
            store.state.write(f"{KNOWLEDGE}/{name}", None)
        record_event(store, "knowledge", node=node.id, change="deleted")
        adopt_orphans(store)
    after_save(store)
    return {"status": "deleted", "id": node.id, "title": node.title}


def _split_relation(text: str) -> tuple[str, str]:
    if not (parts := RELATION.fullmatch(text[:300])):
        raise UsageError(f"'{text[:80]}' is not a relation.", "Write TYPE:ID, such as supports:3f9a.")
    return parts[1], parts[2]


def _target_id(graph: Graph, registry: Registry, target: str) -> str:
    if target in registry.projects:
        return target
    try:
        return graph.find(target).id
    except HyphaeError as error:
        kind = NotFoundError if isinstance(error, NotFoundError) else HyphaeError
        raise kind(f"{error.message} Nothing was saved.", error.hint, **error.details) from None


def _without(relations: list[str], removed: list[tuple[str, str]]) -> list[str]:
    for kind, target in removed:
        fitting = [relation for relation in relations if relation.startswith(f"{kind}:{target}")]
        if len(fitting) != 1:
            raise HyphaeError(
                f"'{kind}:{target}' fits {len(fitting)} of this node's relations.",
                f"It has: {', '.join(relations[:20]) or 'none'}.",
            )
        relations = [relation for relation in relations if relation not in fitting]
    return relations


def _own_copy(graph: Graph, node: Node) -> Node:
    for copy in graph.copies(node.id):
        if copy.store is graph.store:
            return copy
    raise HyphaeError(
        f"The node {node.id} belongs to the store in {store_name(node.store)}, and is never copied into another.",
        "Run the command there.",
    )
