"""Put a node in its file. Callers hold the store's lock."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.knowledge.spare_copies import keep_copy
from hyphae.records.node import write_node
from hyphae.records.secrets import redact_fields
from hyphae.records.times import format_time, now
from hyphae.store.events import record_event
from hyphae.store.journal import Journal
from hyphae.store.layout import KNOWLEDGE
from hyphae.store.sessions import session_id
from hyphae.store.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.knowledge.results import Stored
    from hyphae.records import Record


def new_id(store: Store) -> str:
    while True:
        node_id = os.urandom(6).hex()
        if not os.path.lexists(f"{store.content_folder}/{KNOWLEDGE}/{node_id}.yaml"):
            return node_id


def save_node(store: Store, node: Record, file: str = "", *, later_than: int = 0) -> Stored:
    """With no file it is a new node. Its timestamp follows `later_than`, whatever the clocks say."""
    redacted = redact_fields(node)
    time = max(now(), later_than + 1)
    node["created_at"] = node.get("created_at") or node.get("timestamp") or format_time(time)
    node.update(timestamp=format_time(time), machine=store.machine, author=store.author, session_id=session_id(store))
    try:
        data = write_node(node)
    except RecordError as error:
        raise HyphaeError(f"Nothing was saved: {error}.", "Shorten the text, or name a file that holds it.") from None
    created, file = not file, file or f"{node['id']}.yaml"
    path = store.write(f"{KNOWLEDGE}/{file}", data)
    try:
        keep_copy(store, file, data)
        journal_of(store).add(node["id"], data, [file, time])
    except OSError as error:
        store.notify(f"The node is saved, but no spare copy of it: {error}.")
    # Events travel at once and for good, so they hold no words of a node that may sit on a private branch.
    record_event(store, "knowledge", node=node["id"], change="added" if created else "updated")
    return {
        "status": "stored",
        "id": node["id"],
        "project": node["project"],
        "kind": node["kind"],
        "title": node["title"],
        "created": created,
        "relations": node.get("relations", []),
        "path": path,
        "redacted": redacted,
    }


def journal_of(store: Store) -> Journal:
    return Journal(store.private, KNOWLEDGE)
