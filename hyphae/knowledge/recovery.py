"""Bring back nodes that were never committed: after their work tree was removed, `git clean` or `git reset --hard`."""

from __future__ import annotations

from hyphae.errors import NotFoundError
from hyphae.knowledge.graph import Graph
from hyphae.knowledge.writing import check_replaceable, journal_of, save_node
from hyphae.places.flat_records import deleted_records
from hyphae.records import Record
from hyphae.records.node import read_node
from hyphae.results.knowledge import NodesRestored
from hyphae.store.after_save import after_save
from hyphae.store.layout import KNOWLEDGE, is_content
from hyphae.store.store import Store
from hyphae.text.lines import fits_several
from hyphae.text.times import parse_time


def restore_nodes(store: Store, prefix: str = "") -> NodesRestored:
    """Put back what was saved in this clone and has vanished. A node that was deleted comes back only by its id."""
    journal = journal_of(store)
    with store.lock:
        restored: list[Record] = []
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
            restored.append(node)
    if restored:
        after_save(store)
    return {"status": "restored", "nodes": [{key: node[key] for key in ("id", "kind", "title")} for node in restored]}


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
