"""know show, delete, restore, list and walk: what is done with nodes that are stored already."""

from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.knowledge.adding import own_copy
from hyphae.knowledge.graph import FRESHEST_FIRST, NEWEST_FIRST, Graph, Node, successors
from hyphae.knowledge.index.full_text import Selection
from hyphae.knowledge.results import (
    DEPTH,
    LISTED,
    MOST_NODES,
    TITLE_WIDTH,
    WALKED,
    Deleted,
    Listed,
    ListedNode,
    Neighbour,
    NodesRestored,
    Shown,
    Visited,
    Walked,
)
from hyphae.knowledge.writing import check_replaceable, journal_of, read_version, save_node
from hyphae.places.flat_records import deleted_records, record_deletion
from hyphae.places.other_stores import reachable_stores, store_name
from hyphae.projects.registry import Registry
from hyphae.records import Record
from hyphae.records.node import checked_kind, read_node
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


# know list and know walk: a project's nodes newest first, and what lies around a node or a project.


HAS_TAG = (
    "(SELECT instr(lower(char(10) || tags || char(10)), lower(char(10) || ? || char(10)))"
    " FROM versions WHERE version = nodes.version)"
)


def list_nodes(store: Store, *, kind: str = "", tag: str = "", limit: int = LISTED, everywhere: bool = False) -> Listed:
    """The nodes of this folder's project, or with `everywhere` those of every project on this machine."""
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves nothing to show.", "Give 1 or more.")
    registry = Registry(reachable_stores(store))
    outside_any_project = store.here is None and registry.scope.project is None
    projects = None if everywhere or outside_any_project else registry.scope.node_projects
    selection = Selection([checked_kind(kind)] if kind else (), projects)
    condition, values = (HAS_TAG, [tag.strip()]) if tag else ("1", [])
    with Graph(registry.stores) as graph:
        nodes = graph.select(selection, NEWEST_FIRST, min(limit, MOST_NODES), condition, values)
        total, newer = len(graph.text_keys(selection, condition, values)), successors(graph)
    rows = [_row(node, registry, newer) for node in sorted(nodes, key=lambda node: -node.time)]
    return {"status": "listed" if rows else "empty", "nodes": rows, "omitted": total - len(rows)}


def _row(node: Node, registry: Registry, newer: dict[str, str]) -> ListedNode:
    row: ListedNode = {
        "id": node.id,
        "kind": node.kind,
        "title": node.title[:TITLE_WIDTH],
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


def walk(store: Store, start: str = "", *, depth: int = DEPTH, limit: int = WALKED) -> Walked:
    """The nodes and projects around `start`, nearest first. With no start, around this folder's project."""
    if depth < 0 or limit < 1:
        raise UsageError("A walk needs a depth of 0 or more, and a limit of 1 or more.", "Try: --depth 2")
    limit = min(limit, MOST_NODES)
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
            "title": node.title[:TITLE_WIDTH],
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
