"""Put a node in its file. Callers hold the store's lock."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, RecordError, unreadable
from hyphae.git.objects import object_id, read_blobs
from hyphae.knowledge.spare_copies import keep_copy
from hyphae.records.format_version import require_writable
from hyphae.records.node import read_node, write_node
from hyphae.records.secrets import redact_fields
from hyphae.store.events import record_event
from hyphae.store.journal import Journal
from hyphae.store.layout import KNOWLEDGE, STORE
from hyphae.store.merging import merge_versions
from hyphae.store.sessions import session_id
from hyphae.store.store import Store
from hyphae.system.files import MIB, read_file
from hyphae.text.times import format_time, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.knowledge.graph import Node
    from hyphae.records import Record
    from hyphae.results.knowledge import Stored


def new_id(store: Store) -> str:
    while True:
        node_id = os.urandom(6).hex()
        if not os.path.lexists(f"{store.content_folder}/{KNOWLEDGE}/{node_id}.yaml"):
            return node_id


def read_version(node: Node) -> tuple[str, bytes]:
    """The name of the file that an update goes to, and the node's bytes from wherever they are."""
    store = node.store
    folder, name = node.files()[0]
    if folder:
        data = read_file(f"{folder}/{name}")
    else:
        blob, _, name = name.partition(" ")
        data = read_blobs(store.repo, [blob], MIB).get(blob)
    if data is None:
        raise HyphaeError(f"The node {node.id} changed while it was being read.", "Try again.")
    here = node.names_in(f"{store.content_folder}/{KNOWLEDGE}")
    return (here[0] if here and name not in here else os.path.basename(name)), data


def with_own_lines(store: Store, file: str, newest: bytes, folder: str) -> bytes:
    """The newest version, from `folder` or a branch, merged with this work tree's, which an update overwrites."""
    repo, name = store.repo, f"{KNOWLEDGE}/{file}"
    own = store.read(name)
    if own in (None, newest) or store.is_side:
        return newest
    if folder:
        theirs = repo.run("-C", os.path.dirname(os.path.dirname(folder)), "rev-parse", "HEAD").text
    else:
        theirs = repo.run(
            "log", "--all", "-1", "--format=%H", f"--find-object={object_id(repo, newest)}", "--", STORE
        ).text
    fork = repo.run("merge-base", "HEAD", theirs).text if theirs else ""
    base = read_blobs(repo, [f"{fork}:{STORE}/{name}"] if fork else [], MIB)
    return merge_versions(name, next(iter(base.values()), None), own, newest) or newest


def check_replaceable(store: Store, file: str, node_id: str) -> None:
    """Refuse what must not be overwritten, and keep a copy of what may be: it could hold an edit made by hand."""
    shown = store.display(f"{store.content_folder}/{KNOWLEDGE}/{file}")
    try:
        if (data := store.read(f"{KNOWLEDGE}/{file}")) is None:
            return
        node = read_node(data, file)
    except RecordError as error:
        raise unreadable(shown, error) from None
    require_writable(node, shown)
    if node["id"] != node_id:
        raise HyphaeError(f"{shown} holds the node {node['id']}, not {node_id}.", "Rename that file.")
    journal_of(store).add(node_id, data)


def save_node(store: Store, node: Record, file: str = "", *, later_than: int = 0) -> Stored:
    """With no file it is a new node. Its timestamp follows `later_than`, whatever the clocks say."""
    redacted = redact_fields(node)
    time = max(now(), later_than + 1)
    node["created_at"] = node.get("created_at") or node.get("timestamp") or format_time(time)
    node.update(
        timestamp=format_time(time),
        machine=store.identity.machine,
        author=store.identity.author,
        session_id=session_id(store),
    )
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
        store.report.notify(f"The node is saved, but no spare copy of it: {error}.")
    # Events travel at once and for good, so they hold no words of a node that may sit on a private branch.
    record_event(store, "knowledge", node=node["id"], change="added" if created else "updated")
    return {
        "status": "stored",
        "id": node["id"],
        "project": node["project"],
        "kind": node["kind"],
        "title": node["title"],
        "created": created,
        "path": path,
        "redacted": redacted,
    }


def journal_of(store: Store) -> Journal:
    return Journal(store.private, KNOWLEDGE)
