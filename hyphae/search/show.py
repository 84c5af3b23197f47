"""know show: open any hit of a search, be it a node or a thread."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.knowledge.nodes import show_node
from hyphae.places.other_stores import reachable_stores, store_name
from hyphae.records.fields import FIELDS
from hyphae.records.thread_version import Version
from hyphae.results.knowledge import Shown
from hyphae.search.thread_index import THREAD
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog


def show(store: Store, name: str) -> Shown:
    """A node's whole id comes first, then a thread's name, then the start of an id. A thread is not resumed."""
    try:
        node = show_node(store, name)
    except HyphaeError:
        if thread := _thread_named(store, name):
            return thread
        raise
    return node if node["id"] == name else _thread_named(store, name) or node


def _thread_named(store: Store, name: str) -> Shown | None:
    for other in reachable_stores(store):
        catalog = Catalog(other, name)
        if versions := catalog.named(name):
            return _shown(catalog, versions[0])
    return None


def _shown(catalog: Catalog, version: Version) -> Shown:
    capsule = catalog.read_whole(version)
    fields = sorted((field for field in FIELDS if field.heading), key=lambda field: field.rank)
    texts = {field.heading: capsule.get(field.name, "").strip() for field in fields}
    return {
        "status": "found",
        "id": version.name,
        "kind": THREAD,
        "title": version.name,
        "body": "\n\n".join(f"{heading}:\n{text}" for heading, text in texts.items() if text),
        "tags": [],
        "relations": [],
        "referenced_by": [],
        "project": version.project,
        "project_name": version.project_name,
        "timestamp": version.timestamp,
        "machine": version.machine,
        "author": version.author,
        "session_id": capsule.get("session_id", ""),
        "store": store_name(catalog.store),
        "closed": not version.is_open,
    }
