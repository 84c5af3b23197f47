"""Store many nodes that were read from other files. Storing the same ones again changes nothing."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from hyphae.errors import HyphaeError
from hyphae.knowledge.graph import Graph, Node
from hyphae.knowledge.writing import checked_fields, open_for_update, write_version
from hyphae.projects.registry import scope_of
from hyphae.records import Record
from hyphae.store.allowed_secrets import FALSE_ALARMS, redact_for_save
from hyphae.store.commit import after_save
from hyphae.store.events import record_event
from hyphae.store.store import Store
from hyphae.text.lines import some_of

# The key under which a node remembers what its source said, so that a later edit of the node is not undone.
SOURCE_DIGEST = "source_digest"

Change = Literal["created", "updated", "unchanged", "failed"]


@dataclass
class SourcedNode:
    source: str  # what names it on every machine, such as its file's path in the repo; the id is derived from it
    title: str
    body: str = ""
    kind: str = "fact"
    tags: Sequence[str] = ()
    relations: Sequence[tuple[str, str]] = ()  # each a type, and the `source` of its target


@dataclass
class NodeResult:
    source: str
    id: str
    title: str
    kind: str
    change: Change = "unchanged"
    redacted: list[str] = field(default_factory=list)  # the fields in which a secret was replaced
    error: str = ""  # why it failed


def store_nodes(store: Store, nodes: Sequence[SourcedNode], *, dry_run: bool = False) -> list[NodeResult]:
    """Store the nodes in this folder's project, and give one outcome for each. One that fails holds up no other.

    A relation to a source that has not been stored yet is kept, and shows once that source is stored.
    """
    if dry_run:
        return _Batch(store, nodes).outcomes
    with store.lock:
        batch = _Batch(store, nodes)
        written = batch.write()
    if written:
        after_save(store)
    return batch.outcomes


@dataclass
class _Entry:
    outcome: NodeResult
    fields: Record
    relations: Sequence[tuple[str, str]]
    existing: Node | None = None
    file: str = ""
    later_than: int = 0


class _Batch:
    """Works out what storing would change. Only `write` changes anything."""

    def __init__(self, store: Store, nodes: Sequence[SourcedNode]) -> None:
        self.store, self.scope = store, scope_of(store)
        self.project = self.scope.project_or_new()
        self.outcomes = [
            NodeResult(node.source, self._derived_id(node.source), node.title, node.kind) for node in nodes
        ]
        self.to_write: list[_Entry] = []
        self.stay_deleted: list[str] = []
        entries = [entry for pair in zip(nodes, self.outcomes, strict=True) if (entry := self._checked(*pair))]
        with Graph([store]) as graph:
            distinct = self._identify(graph, entries)
            ids = {outcome.source: outcome.id for outcome in self.outcomes}
            for entry in distinct:
                relations = [f"{kind}:{ids.get(to) or self._derived_id(to)}" for kind, to in entry.relations]
                entry.fields["relations"] = list(dict.fromkeys(relations))
                try:
                    self._plan(graph, entry)
                except HyphaeError as error:
                    entry.outcome.change, entry.outcome.error = "failed", str(error)
        if deleted := self.stay_deleted:
            told = f"What was deleted stays so: {some_of(deleted)}."
            store.report.notify(f"{told} To bring one back, where it was deleted: git hyphae know restore {deleted[0]}")

    def write(self) -> int:
        written = 0
        for entry in self.to_write:
            try:
                write_version(self.store, entry.fields, entry.file, later_than=entry.later_than)
                written += 1
            except HyphaeError as error:
                entry.outcome.change, entry.outcome.error = "failed", str(error)
        if written:
            self.scope.note_presence(self.project)
            record_event(self.store, "imported", count=str(written))
        return written

    def _derived_id(self, source: str) -> str:
        return hashlib.sha256(f"{self.project.id}\n{source}".encode("utf-8", "replace")).hexdigest()[:12]

    def _checked(self, node: SourcedNode, outcome: NodeResult) -> _Entry | None:
        try:
            fields = checked_fields(node.kind, node.title, node.body, node.tags, is_new=True)
        except HyphaeError as error:
            outcome.change, outcome.error = "failed", error.message
            return None
        outcome.redacted = redact_for_save(self.store, fields, offer=False)
        outcome.title, outcome.kind = fields["title"], fields["kind"]
        return _Entry(outcome, fields, node.relations)

    def _identify(self, graph: Graph, entries: list[_Entry]) -> list[_Entry]:
        """Find the stored node that each entry means. Entries with one title and body become one."""
        by_text: dict[tuple[str, str], _Entry] = {}
        taken: set[str] = set()
        for entry in entries:
            outcome, text = entry.outcome, (entry.fields["title"], entry.fields["body"])
            if first := by_text.get(text):
                outcome.id = first.outcome.id
                first.relations = [*first.relations, *entry.relations]
                first.fields["tags"] = list(dict.fromkeys(first.fields["tags"] + entry.fields["tags"]))
                continue
            if outcome.id in taken:  # two texts under one source: neither may replace the other
                outcome.id = self._derived_id("\n".join([outcome.source, *text]))
            entry.existing = graph.get(outcome.id) or graph.with_text(*text, self.scope.node_projects)
            outcome.id = entry.existing.id if entry.existing else outcome.id
            by_text[text] = entry
            taken.add(outcome.id)
        return list(by_text.values())

    def _plan(self, graph: Graph, entry: _Entry) -> None:
        fields, outcome = entry.fields, entry.outcome
        digest = hashlib.sha256(ascii(sorted(fields.items())).encode()).hexdigest()[:12]
        if entry.existing is None and outcome.id in graph.deleted:
            self.stay_deleted.append(outcome.id)
            return
        if entry.existing is None:
            entry.fields = {"id": outcome.id, **fields, "project": self.project.id, SOURCE_DIGEST: digest}
            outcome.change = "created"
        else:
            entry.file, stored = open_for_update(entry.existing)
            kept: Record = {key: list(dict.fromkeys(stored[key] + fields[key])) for key in ("tags", "relations")}
            if allowed := {*stored.get(FALSE_ALARMS, "").split(), *fields.get(FALSE_ALARMS, "").split()}:
                kept[FALSE_ALARMS] = " ".join(sorted(allowed))
            if stored.get(SOURCE_DIGEST) == digest or stored | fields | kept == stored:
                return
            entry.fields = stored | fields | kept | {SOURCE_DIGEST: digest}
            entry.later_than = entry.existing.time
            outcome.change = "updated"
        self.to_write.append(entry)
