"""Bring back nodes that were never committed: after their work tree was removed, `git clean` or `git reset --hard`."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, NotFoundError, RecordError
from hyphae.knowledge.deletions import deleted_nodes
from hyphae.knowledge.graph import Graph
from hyphae.knowledge.work_tree_copies import keep_copy, orphan_folders
from hyphae.knowledge.writing import check_replaceable, journal_of, save_node
from hyphae.records import Record
from hyphae.records.node import read_node
from hyphae.results.knowledge import NodesRestored
from hyphae.store.after_save import after_save
from hyphae.store.layout import KNOWLEDGE, is_content
from hyphae.store.store import Store
from hyphae.system.files import list_folder, read_file, remove_file, remove_if_empty
from hyphae.text.lines import fits_several
from hyphae.text.times import parse_time


def warn_of_orphans(store: Store) -> None:
    """Say that a removed work tree left nodes behind. A push only warns, since it must add no file to the tree."""
    if count := sum(node is not None for node in _orphans(store).values()):
        store.report.notify(f"{count} node(s) of a removed work tree stay behind. Run: git hyphae know restore")


def adopt_orphans(store: Store) -> list[Record]:
    """Move into this work tree the nodes that only a removed one had, so that they ride the next push."""
    adopted = []
    with store.lock:
        for path, node in _orphans(store).items():
            folder, file = os.path.split(path)
            try:
                if node and (data := read_file(path)):
                    check_replaceable(store, file, node["id"])
                    store.write(f"{KNOWLEDGE}/{file}", data)
                    keep_copy(store, file, data)
                    adopted.append(node)
                remove_file(path)
                remove_if_empty(folder)
            except (HyphaeError, OSError) as error:
                store.report.notify(f"A node of a removed work tree was not moved into this one. {error}")
    return adopted


def restore_nodes(store: Store, prefix: str = "") -> NodesRestored:
    """Put back what was saved in this clone and has vanished. A node that was deleted comes back only by its id."""
    journal = journal_of(store)
    with store.lock:
        restored = adopt_orphans(store)
        notes = _note_for(store, prefix.lower()) if prefix else journal.latest()
        lost: list[tuple[str, Record, int]] = []
        with Graph([store]) as graph:
            for node_id, (file, time) in notes.items():
                present = graph.get(node_id)
                was_deleted = node_id in graph.deleted and graph.deleted[node_id] >= int(time)
                is_intact = present and (
                    present.time > int(time) or (present.time == int(time) and present.files_besides_backup())
                )
                if is_intact or (was_deleted and not prefix):
                    continue
                if is_content(f"{KNOWLEDGE}/{file}") and (versions := journal.versions(node_id)):
                    lost.append((str(file), read_node(versions[0], str(file)), graph.deleted.get(node_id, 0)))
        for file, node, _ in lost:
            check_replaceable(store, file, node["id"])
        for file, node, deleted_at in lost:
            save_node(store, node, file, later_than=max(deleted_at, parse_time(node["timestamp"])))
            restored.append(node)
    if restored:
        after_save(store)
    return {"status": "restored", "nodes": [{key: node[key] for key in ("id", "kind", "title")} for node in restored]}


def _orphans(store: Store) -> dict[str, Record | None]:
    """The spare copies of removed work trees, by path: the node if nothing else holds it, or None if the copy can go.

    A copy whose node is otherwise only on a branch is not listed, and so stays: that branch may yet be dropped.
    """
    if not (folders := orphan_folders(store)):
        return {}
    orphans: dict[str, Record | None] = {}
    with Graph([store]) as graph:
        for path in (f"{folder}/{file}" for folder in folders for file in list_folder(folder)):
            try:
                record = read_node(read_file(path) or b"", os.path.basename(path))
            except RecordError:
                continue
            holders = node.files_besides_backup() if (node := graph.get(record["id"])) else []
            if os.path.split(path) in holders and all(folder in folders for folder, _ in holders):
                orphans[path] = record
            elif not holders or any(folder and folder not in folders for folder, _ in holders):
                orphans[path] = None
    return orphans


def _note_for(store: Store, prefix: str) -> dict[str, list[str | int]]:
    """The journal's note on the one node that `prefix` means. A deleted node's file that git put back counts too."""
    journal = journal_of(store)
    for node_id, time in deleted_nodes(store).items():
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
