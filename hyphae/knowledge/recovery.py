"""Bring back nodes that were never committed: after their work tree was removed, `git clean` or `git reset --hard`."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, NotFoundError, RecordError
from hyphae.knowledge.graph import Graph
from hyphae.knowledge.spare_copies import keep_copy, orphan_folders
from hyphae.knowledge.writing import check_replaceable, journal_of, save_node
from hyphae.records.node import read_node
from hyphae.records.times import parse_time
from hyphae.store.files import list_folder, read_file, remove_file, remove_if_empty
from hyphae.store.layout import KNOWLEDGE, is_content
from hyphae.store.store import Store
from hyphae.threads.sporulate import after_save

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.knowledge.results import NodesRestored
    from hyphae.records import Record


def adopt_orphans(store: Store) -> None:
    """Move into this work tree the nodes that only a removed one had, so that they ride the next push."""
    if not (folders := orphan_folders(store)):
        return
    with store.lock:
        plans = []
        with Graph([store]) as graph:
            for path in (f"{folder}/{file}" for folder in folders for file in list_folder(folder)):
                try:
                    data = read_file(path) or b""
                    node = graph.get(read_node(data, path)["id"])
                except RecordError:
                    continue
                holders = node.files() if node else []
                if node and os.path.split(path) in holders and all(folder in folders for folder, _ in holders):
                    plans.append((path, node.id, data))
                elif not holders or any(folder and folder not in folders for folder, _ in holders):
                    plans.append((path, "", b""))  # deleted, or safe in a work tree. A branch may yet be dropped.
        for path, node_id, data in plans:
            try:
                if node_id:
                    file = os.path.basename(path)
                    check_replaceable(store, file, node_id)
                    store.write(f"{KNOWLEDGE}/{file}", data)
                    keep_copy(store, file, data)
                remove_file(path)
            except (HyphaeError, OSError) as error:
                store.notify(f"A node of a removed work tree was not moved into this one. {error}")
        for folder in folders:
            remove_if_empty(folder)


def restore_nodes(store: Store, prefix: str = "") -> NodesRestored:
    """Put back what was saved in this clone and has vanished. A node that was deleted comes back only by its id."""
    journal = journal_of(store)
    with store.lock:
        notes = {node_id: note for node_id, note in journal.latest().items() if node_id.startswith(prefix)}
        if prefix and not notes:
            raise NotFoundError(f"This clone has saved no node '{prefix}'.", "See: git log -- .hyphae/knowledge")
        if prefix and len(notes) > 1:
            ids = sorted(notes)[:10]
            raise HyphaeError(f"'{prefix}' fits several nodes: {', '.join(ids)}.", "Type more of it.", candidates=ids)
        lost: list[tuple[str, Record, int]] = []
        with Graph([store]) as graph:
            for node_id, (file, time) in notes.items():
                present = graph.get(node_id)
                was_deleted = node_id in graph.deleted and graph.deleted[node_id] >= int(time)
                if (present and present.time >= int(time)) or (was_deleted and not prefix):
                    continue
                if is_content(f"{KNOWLEDGE}/{file}") and (versions := journal.versions(node_id)):
                    lost.append((str(file), read_node(versions[0], str(file)), graph.deleted.get(node_id, 0)))
        for file, node, _ in lost:
            check_replaceable(store, file, node["id"])
        for file, node, deleted_at in lost:
            save_node(store, node, file, later_than=max(deleted_at, parse_time(node["timestamp"])))
    if lost:
        after_save(store)
    nodes = [{"id": node["id"], "kind": node["kind"], "title": node["title"]} for _, node, _ in lost]
    return {"status": "restored", "nodes": nodes}
