"""know show, delete and restore: what is done to one stored node."""

from __future__ import annotations

from hyphae.errors import NotFoundError
from hyphae.knowledge.adding import own_copy
from hyphae.knowledge.graph import Graph, successors
from hyphae.knowledge.results import Deleted, Neighbour, NodesRestored, Shown
from hyphae.knowledge.writing import check_replaceable, journal_of, read_version, save_node
from hyphae.places.flat_records import deleted_records, record_deletion
from hyphae.places.other_stores import reachable_stores, store_name
from hyphae.projects.registry import Registry
from hyphae.records import Record
from hyphae.records.node import read_node
from hyphae.store.commit import after_save
from hyphae.store.events import record_event
from hyphae.store.layout import KNOWLEDGE, is_content
from hyphae.store.store import Store
from hyphae.text.lines import fits_several
from hyphae.text.times import parse_time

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


def restore_nodes(store: Store, prefix: str = "") -> NodesRestored:
    """Put back what was saved in this clone and has vanished. A node that was deleted comes back only by its id."""
    journal = journal_of(store)
    with store.lock:
        notes = _note_for(store, prefix.lower()) if prefix else journal.latest()
        lost: list[tuple[str, Record, int]] = []
        with Graph([store]) as graph:
            for node_id, (file, time) in notes.items():
                present = graph.get(node_id)
                was_deleted = node_id in graph.deleted and graph.deleted[node_id] >= int(time)
                is_intact = present and (
                    present.time > int(time) or (present.time == int(time) and not present.is_only_a_copy())
                )
                if is_intact or (was_deleted and not prefix):
                    continue
                if is_content(f"{KNOWLEDGE}/{file}") and (versions := journal.versions(node_id)):
                    lost.append((str(file), read_node(versions[0], str(file)), graph.deleted.get(node_id, 0)))
        for file, node, _ in lost:
            check_replaceable(store, file, node["id"])
        for file, node, deleted_at in lost:
            save_node(store, node, file, later_than=max(deleted_at, parse_time(node["timestamp"])))
    if lost:
        after_save(store)
    return {"status": "restored", "nodes": [{key: node[key] for key in ("id", "kind", "title")} for _, node, _ in lost]}


def _note_for(store: Store, prefix: str) -> dict[str, list[str | int]]:
    """The journal's note on the one node that `prefix` means. A deleted node's file that git put back counts too."""
    journal = journal_of(store)
    for node_id, time in deleted_records(store).items():
        name = f"{KNOWLEDGE}/{node_id}.yaml"
        if node_id.startswith(prefix) and is_content(name) and (data := store.read(name)):
            journal.add(node_id, data, [f"{node_id}.yaml", time])
    notes = {node_id: note for node_id, note in journal.latest().items() if node_id.startswith(prefix)}
    if not notes:
        raise NotFoundError(
            f"This clone has kept no copy of a node '{prefix}'.",
            "Check its file out of a commit (git log -- .hyphae/knowledge), then run this again.",
        )
    if len(notes) > 1:
        raise fits_several(prefix, "nodes", sorted(notes))
    return notes
