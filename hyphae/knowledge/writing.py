"""Check a node's fields, and put the node in its file. Callers that write hold the store's lock."""

import os
from collections.abc import Sequence

from hyphae.errors import HyphaeError, RecordError, UsageError, unreadable
from hyphae.git.objects import object_id, read_blobs
from hyphae.knowledge.graph import Node
from hyphae.knowledge.results import Stored
from hyphae.places.copies import TWIN, is_twin
from hyphae.projects.registry import scope_of
from hyphae.records import Record
from hyphae.records.fields import require_writable
from hyphae.records.node import SESSION, checked_kind, read_node, write_node
from hyphae.store.allowed_secrets import FALSE_ALARMS, redact_for_save
from hyphae.store.events import record_event
from hyphae.store.journal import Journal
from hyphae.store.layout import KNOWLEDGE, STORE
from hyphae.store.merging import reconcile
from hyphae.store.sessions import session_id
from hyphae.store.store import Store
from hyphae.system.files import MIB, home_as_tilde, read_file
from hyphae.text.times import format_time, now, parse_time
from hyphae.text.words import clean_tags


def checked_fields(
    kind: str | None, title: str | None, body: str | None, tags: Sequence[str] | None, *, is_new: bool
) -> Record:
    """The fields that were given, in the form in which they are stored."""
    fields: Record = {}
    if kind is not None:
        fields["kind"] = checked_kind(kind)
    if title is not None or is_new:
        fields["title"] = " ".join(home_as_tilde(title or "").split())
        if not fields["title"]:
            raise UsageError("A node needs a title.", 'Add --title "what was learned".')
    if body is not None:
        fields["body"] = home_as_tilde(body.replace("\r\n", "\n"))
    if tags is not None:
        fields["tags"] = clean_tags(map(home_as_tilde, as_list(tags)))
    return fields


def as_list(items: Sequence[str]) -> list[str]:
    """A program may pass one text where several are expected, which must not be taken letter by letter."""
    return [items] if isinstance(items, str) else list(items)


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
    file = here[0] if here and name not in here else os.path.basename(name)
    return f"{file.partition(TWIN)[0]}.yaml" if is_twin(file) else file, data


def with_own_lines(store: Store, file: str, newest: bytes, folder: str) -> bytes:
    """The newest version, from `folder` or a branch, merged with this work tree's, which an update overwrites."""
    repo, name = store.repo, f"{KNOWLEDGE}/{file}"
    own = store.read(name)
    if own in (None, newest) or store.setup.is_side:
        return newest
    if os.path.basename(os.path.dirname(folder)) == STORE:  # another work tree
        theirs = repo.run("-C", os.path.dirname(os.path.dirname(folder)), "rev-parse", "HEAD").text
    else:
        theirs = repo.run(
            "log", "--all", "-1", "--format=%H", f"--find-object={object_id(repo, newest)}", "--", STORE
        ).text
    # A copy that no commit holds is taken to be made from what was pushed.
    fork = repo.merge_base("HEAD", theirs or repo.resolve("@{upstream}") or repo.head)
    base = read_blobs(repo, [f"{fork}:{STORE}/{name}"] if fork else [], MIB)
    return reconcile(name, next(iter(base.values()), None), own, newest)[name] or newest


def check_replaceable(store: Store, file: str, node_id: str) -> None:
    """Refuse what must not be overwritten, and keep a copy of what may be: it could hold an edit made by hand."""
    if data := _read_replaceable(store, file, node_id):
        journal_of(store).add(node_id, data)


def _read_replaceable(store: Store, file: str, node_id: str) -> bytes | None:
    shown = store.display(f"{store.content_folder}/{KNOWLEDGE}/{file}")
    try:
        if (data := store.read(f"{KNOWLEDGE}/{file}")) is None:
            return None
        node = read_node(data, file)
    except RecordError as error:
        raise unreadable(shown, error) from None
    require_writable(node, shown)
    if node["id"] != node_id:
        raise HyphaeError(f"{shown} holds the node {node['id']}, not {node_id}.", "Rename that file.")
    return data


def open_for_update(node: Node) -> tuple[str, Record]:
    """The name of the file that an update goes to, and the record to start from."""
    file, data = read_version(node)
    if node.store.read(f"{KNOWLEDGE}/{file}") not in (None, data):
        _read_replaceable(node.store, file, node.id)  # refuse before merging with a file that cannot be read
        data = with_own_lines(node.store, file, data, node.files()[0][0])
    return file, read_node(data, file)


def save_node(store: Store, node: Record, file: str = "", *, later_than: int = 0) -> Stored:
    """Redact and write a node, and note it in the journal and the events. With no file it is a new one."""
    redacted = redact_for_save(store, node, "node", node["id"])
    created, file = not file, file or f"{node['id']}.yaml"
    write_version(store, node, file, later_than=later_than)
    keep_in_journal(store, node, file)
    # Events travel at once and for good, so they hold no words of a node that may sit on a private branch.
    record_event(store, "knowledge", node=node["id"], change="added" if created else "updated")
    return {**describe_stored(store, node, file, created=created), "redacted": redacted}


def keep_in_journal(store: Store, node: Record, file: str) -> None:
    try:
        journal_of(store).add(node["id"], write_node(node), [file, parse_time(node["timestamp"])])
    except OSError as error:
        store.report.notify(f"The node is saved, but no spare copy of it: {error}.")


def describe_stored(store: Store, node: Record, file: str, *, created: bool) -> Stored:
    return {
        "status": "stored",
        "id": node["id"],
        "project": node["project"],
        "kind": node["kind"],
        "title": node["title"],
        "created": created,
        "path": f"{store.content_folder}/{KNOWLEDGE}/{file}",
        "redacted": [],
    }


def write_version(store: Store, node: Record, file: str = "", *, later_than: int = 0) -> None:
    """Stamp a redacted node and write it. Its timestamp follows `later_than`, whatever the clocks say."""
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
    file = file or f"{node['id']}.yaml"
    check_replaceable(store, file, node["id"])
    store.write(f"{KNOWLEDGE}/{file}", data)


def journal_of(store: Store) -> Journal:
    return Journal(store.private, KNOWLEDGE)


SUMMARY_PARTS = {"task": "Task", "decisions": "Decisions", "open_questions": "Open questions"}
LONGEST_TITLE = 160


def store_session_summary(store: Store, capsule: Record) -> str:
    """Store a closed thread's summary in the thread's project, and give the node's id. Callers hold the lock."""
    scope = scope_of(store)
    if not (project_id := scope.foreign_project_of(capsule)):
        project = scope.project_or_new()
        scope.note_presence(project)
        project_id = project.id
    summary = capsule.get("completion_summary", "").strip()
    parts = [f"{heading}:\n{text}" for key, heading in SUMMARY_PARTS.items() if (text := capsule.get(key, "").strip())]
    node = {
        "id": new_id(store),
        "kind": SESSION,
        "title": f"{capsule['thread_name']}: {summary}".partition("\n")[0][:LONGEST_TITLE],
        "body": "\n\n".join([summary, *parts]),
        "project": project_id,
        "thread": capsule["thread_name"],
        "completed_at": capsule["completed_at"],
    }
    if allowed := capsule.get(FALSE_ALARMS):  # what was allowed in the thread is allowed in its summary
        node[FALSE_ALARMS] = allowed
    return save_node(store, node)["id"]
