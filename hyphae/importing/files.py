"""import: read each file, decide what it becomes, and store it. A file that fails holds up no other."""

from __future__ import annotations

from collections.abc import Sequence

from hyphae.errors import HyphaeError, RecordError, UsageError
from hyphae.importing.handoffs import import_handoff
from hyphae.importing.kinds import is_handoff
from hyphae.importing.memory_server import read_memory, what_it_is
from hyphae.importing.notes import Note, nodes_of
from hyphae.importing.sources import MEMORY_ENDINGS, YAML_ENDINGS, Source, read_sources
from hyphae.knowledge.batch import SourcedNode, store_nodes
from hyphae.records.capsule import read_fields
from hyphae.records.fields import TEXT_FIELDS, as_text
from hyphae.records.markdown.outline import Outline
from hyphae.records.markdown.sections import Sections
from hyphae.records.node import read_node
from hyphae.results.importing import Imported, ImportedNode, ImportedThread
from hyphae.store.allowed_secrets import allow_file_command
from hyphae.store.report import describe_problem
from hyphae.store.store import Store
from hyphae.text.lines import some_of

THREAD, NODE = "thread", "node"
MOST_NAMED_LINES = 20


def import_files(store: Store, paths: Sequence[str], *, dry_run: bool = False, kind: str = "") -> Imported:
    """Import files and folders. `kind`, "thread" or "node", overrides what Markdown files are taken for."""
    if isinstance(paths, str) or not paths or kind not in ("", THREAD, NODE):
        raise UsageError("import takes a list of files or folders.", "For example: git hyphae import HANDOFF.md")
    problems_before = len(store.report.problems)
    run = _Import(store, dry_run, kind)
    for source in read_sources(store, paths):
        try:
            run.add(source)
        except HyphaeError as error:
            store.report_unreadable(source.path, error if isinstance(error, RecordError) else RecordError(str(error)))
    nodes = run.store_nodes()
    if not (run.threads or nodes) and (problems := store.report.problems[problems_before:]):
        raise HyphaeError(
            f"Nothing was imported. {describe_problem(problems[0])}.", "To see what it reads: git hyphae help import"
        )
    redacted = [row["file"] for row in nodes if row["redacted"] and row["change"] != "unchanged"]
    redacted += [row["file"] for row in run.threads if row["redacted"] and dry_run]  # a save tells of its own
    if files := list(dict.fromkeys(redacted)):
        store.report.notify(
            f"What looked like a secret is replaced in the text from {some_of(files)}. If it is no secret, allow it "
            f"with this, then import again: {allow_file_command(files[0])}"
        )
    return {"status": "imported", "threads": run.threads, "nodes": nodes, "dry_run": dry_run}


class _Import:
    """Threads are saved as their files come. Nodes wait for the last file, which any of them may link to."""

    def __init__(self, store: Store, dry_run: bool, kind: str) -> None:
        self._store, self._dry_run, self._kind = store, dry_run, kind
        self.threads: list[ImportedThread] = []
        self._taken_names: set[str] = set()
        self._notes: list[Note] = []
        self._nodes: list[tuple[Source, SourcedNode]] = []

    def add(self, source: Source) -> None:
        if source.ending in MEMORY_ENDINGS:
            self._add_memory(source)
        elif source.ending in YAML_ENDINGS:
            self._add_record(source)
        else:
            outline = Outline(source.text)
            if self._kind == THREAD or (not self._kind and is_handoff(source, outline)):
                sections = Sections(outline)
                self._add_thread(source, sections.fields())
                if outline.headings and not sections.headed and self.threads[-1]["change"] != "unchanged":
                    self._store.report.notify(
                        f"No heading of {source.name} names a field in English, such as Goal or Next steps, "
                        "so its text is kept as context."
                    )
            else:
                self._notes.append(Note(source, outline))

    def store_nodes(self) -> list[ImportedNode]:
        pairs = [*zip((note.source for note in self._notes), nodes_of(self._notes), strict=True), *self._nodes]
        outcomes = store_nodes(self._store, [node for _, node in pairs], dry_run=self._dry_run) if pairs else []
        stored: list[ImportedNode] = []
        for (source, _), outcome in zip(pairs, outcomes, strict=True):
            if outcome.change == "failed":
                self._store.report_unreadable(source.path, RecordError(outcome.error))
                continue
            stored.append(
                {
                    "id": outcome.id,
                    "kind": outcome.kind,
                    "title": outcome.title,
                    "file": self._store.display(source.path),
                    "change": outcome.change,
                    "redacted": outcome.redacted,
                }
            )
        return stored

    def _add_thread(self, source: Source, fields: dict[str, str]) -> None:
        self.threads.append(import_handoff(self._store, source, fields, self._taken_names, dry_run=self._dry_run))

    def _add_memory(self, source: Source) -> None:
        nodes, errors = read_memory(source)
        if not nodes:
            raise RecordError(what_it_is(source))
        self._nodes += [(source, node) for node in nodes]
        if rest := errors[MOST_NAMED_LINES:]:
            errors[MOST_NAMED_LINES:] = [RecordError(f"{len(rest)} more lines, from this one on", rest[0].line)]
        for error in errors:
            self._store.report_unreadable(source.path, error)

    def _add_record(self, source: Source) -> None:
        """A capsule or a node in hyphae's own format. Its keys that no field takes become part of the text."""
        data = source.text.encode("utf-8", "replace")
        given = read_fields(data)
        if any(given.get(field) for field in TEXT_FIELDS):
            others = {key: value for key, value in given.items() if key not in (*TEXT_FIELDS, "thread_name") and value}
            self._add_thread(source, given | {"context": f"{given.get('context', '')}\n{as_text(others)}".strip()})
        elif (node := read_node(data, source.stem + source.ending))["title"]:
            others = {key: value for key, value in node.items() if key not in ("id", "kind", "title", "body", "tags")}
            body = f"{node['body']}\n{as_text({key: value for key, value in others.items() if value})}".strip()
            self._nodes.append((source, SourcedNode(source.name, node["title"], body, node["kind"], node["tags"])))
        else:
            raise RecordError("it has neither a thread's `task` nor a node's `title`")
