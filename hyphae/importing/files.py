"""import: read each file, decide what it becomes, and store it. A file that fails holds up no other."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence

from hyphae.errors import HyphaeError, RecordError, UsageError
from hyphae.importing.notes import Note, nodes_of, read_memory, what_it_is
from hyphae.importing.sources import MEMORY_ENDINGS, TEXT_ENDINGS, YAML_ENDINGS, Source, is_handoff, read_sources
from hyphae.knowledge.batch import SourcedNode, store_nodes
from hyphae.records import Record
from hyphae.records.capsule import read_fields
from hyphae.records.fields import TEXT_FIELDS, as_text, plain_key
from hyphae.records.markdown.outline import Outline
from hyphae.records.markdown.sections import Sections, is_finished
from hyphae.records.names import name_key
from hyphae.records.node import read_node
from hyphae.results import Change, Finding, Imported, ImportedNode, ImportedThread
from hyphae.store.allowed_secrets import allow_file_command, redact_text
from hyphae.store.layout import CONTENT_FOLDERS, FRUIT, PATCHES, SIDE_MARKER, STORE, is_content
from hyphae.store.store import Store, describe_problem
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import command, some_of
from hyphae.threads.catalog import Catalog
from hyphae.threads.sporulate import sporulate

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


# Files that someone put under `.hyphae/`, where hyphae neither reads nor sends them.


CHECK = "stray files"
MOST_IN_COMMAND = 20


def stray_findings(store: Store) -> Iterator[Finding]:
    """For doctor: the stray files whose words are in no thread or node yet, and how to bring them in."""
    strays = list(_strays(store))
    states = _import_states(store, strays) if strays else {}
    if waiting := [path for path in strays if states.get(store.display(path)) is False]:
        typed = [_as_typed(store, path) for path in waiting[:MOST_IN_COMMAND]]
        yield {"check": CHECK, "message": _message(store, waiting), "fix": command("git hyphae import", *typed)}
    if others := [path for path in strays if store.display(path) not in states]:
        fix = f"move it out of {STORE}/; `git hyphae import` does not read such a file"
        yield {"check": CHECK, "message": _message(store, others), "fix": fix}


def _strays(store: Store) -> Iterator[str]:
    """Hidden files and the litter of editors and merge tools are no strays, and nor is a README."""
    if os.path.islink(store.folder):
        return
    for parent, folders, names in os.walk(store.folder):
        inside = parent[len(store.folder) + 1 :]
        folders[:] = sorted(name for name in folders if name[0] != "." and (inside or name != PATCHES))
        for name in sorted(names):
            path = os.path.join(inside, name)
            is_litter = name.startswith((".", "~$", "#")) or name.endswith(("~", ".orig", ".swp", ".bak"))
            is_merge_copy = inside in CONTENT_FOLDERS and name.lower().endswith(YAML_ENDINGS)
            if not (is_litter or is_merge_copy or is_content(path) or path in (FRUIT, SIDE_MARKER, "README.md")):
                yield os.path.join(parent, name)


def _import_states(store: Store, paths: list[str]) -> dict[str, bool]:
    """For each file that import can read, whether all of it has been imported."""
    readable = [path for path in paths if path.lower().endswith((*TEXT_ENDINGS, *MEMORY_ENDINGS, *YAML_ENDINGS))]
    # A store of its own, so that the trial's problems and notices do not reach the user.
    trial = Store(store.repo, store.here, store.cwd)
    try:
        result = import_files(trial, readable, dry_run=True)
    except HyphaeError:
        return {}
    rows = [(row["file"], row["change"]) for row in result["threads"]]
    rows += [(row["file"], row["change"]) for row in result["nodes"]]
    return {file: True for file, _ in rows} | {file: False for file, change in rows if change != "unchanged"}


def _message(store: Store, paths: list[str]) -> str:
    return f"Hyphae neither reads nor sends {some_of([store.display(path) for path in paths])}."


def _as_typed(store: Store, path: str) -> str:
    return home_as_tilde(path) if store.is_home else os.path.relpath(path, os.path.realpath(store.cwd))


# Save a hand-off as a thread. A capsule remembers its file, so that a second import finds it.


IMPORTED_FROM, IMPORTED_DIGEST = "imported_from", "imported_digest"
LONGEST_NAME = 80
_LIST_MARK = re.compile(r"^\s*(?:[-*+>]|\d+[.)]) +")
# A save rewrites the paths in `relevant_files`, so that field cannot show whether the thread has been edited since.
_COMPARED = [field for field in TEXT_FIELDS if field != "relevant_files"]


def import_handoff(store: Store, source: Source, given: Record, taken: set[str], *, dry_run: bool) -> ImportedThread:
    """`taken` holds the keys of the names that this import has used, and gains one."""
    typed = {field: home_as_tilde(as_text(given.get(field))) for field in TEXT_FIELDS}
    typed["task"] = typed["task"].strip() or _first_line(typed) or f"Go on from {source.name}"
    clean = {field: redact_text(store, text) for field, text in typed.items()}
    origin = redact_text(store, source.name)
    # Digests are of the redacted text, since one of a short password could be guessed.
    digests = [_digest(clean, _COMPARED), _digest(clean, ["relevant_files"])]
    names = (name for name in _names(source, as_text(given.get("thread_name"))) if name_key(name) not in taken)
    name, earlier = _find_thread(store, names, origin, digests)
    taken.add(name_key(name))
    earlier_digests = as_text(earlier.get(IMPORTED_DIGEST)).split()
    change: Change = "created" if not earlier else "unchanged" if earlier_digests == digests else "updated"
    redacted = [field for field in TEXT_FIELDS if clean[field] != typed[field]]
    row: ImportedThread = {
        "thread_name": name,
        "task": clean["task"],
        "file": store.display(source.path),
        "change": change,
        "redacted": redacted,
        "replaced": {},
    }
    if change != "unchanged" and not dry_run:
        fields = typed
        if earlier and [_digest(earlier, _COMPARED)] != earlier_digests[:1]:
            fields = _with_later_saves(earlier, typed, clean)
            store.report.notify(f"'{name}' was saved to since its import, so the file's new lines were added to it.")
        fields = {field: text for field, text in fields.items() if text or earlier.get(field)}
        fields |= {IMPORTED_FROM: origin, IMPORTED_DIGEST: " ".join(digests)}
        saved = sporulate(store, name, fields, reopen=bool(earlier.get("completed_at")))
        row.update({"thread_name": saved["thread"], "replaced": saved["replaced"]})
        if "undo" in saved:
            row["undo"] = saved["undo"]
    return row


def _names(source: Source, given: str) -> Iterator[str]:
    """Names to try in turn. They come from the file's name, since a hand-off's title is often rewritten."""
    stem = given.strip() or _slug(source.stem) or "handoff"
    yield stem
    if "/" in source.name and (folder := _slug(source.folder)):
        yield f"{folder}-{stem}"[:LONGEST_NAME]
    yield from (f"{stem[:LONGEST_NAME]}-{number}" for number in itertools.count(2))


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", plain_key(name)))[:LONGEST_NAME]


def _find_thread(store: Store, names: Iterator[str], origin: str, digests: list[str]) -> tuple[str, Record]:
    """The thread that this file was imported to, open or closed; else a free name, and an empty record."""
    catalog = Catalog(store)
    for name in names:
        if not (versions := catalog.named(name)):
            return name, {}
        capsule = catalog.read_whole(versions[0])
        if capsule.get(IMPORTED_FROM) != origin or catalog.ownership.is_of_another_project(versions[0]):
            continue
        # A colleague may keep an untracked HANDOFF.md of their own, which this one must not replace.
        if not catalog.ownership.other_owner(versions[0]) or as_text(capsule.get(IMPORTED_DIGEST)).split() == digests:
            return versions[0].name, capsule
    raise HyphaeError("No name is free.")


def _with_later_saves(earlier: Record, typed: dict[str, str], clean: dict[str, str]) -> dict[str, str]:
    """The file's task, and each other field as it stands with the file's new lines. Steps that it has ticked go."""
    fields = {"task": typed["task"]}
    done = {_step_words(line) for line in clean["context"].split("\n") if is_finished(line)} - {""}
    for field in (field for field in TEXT_FIELDS if field != "task"):
        kept = as_text(earlier.get(field)).rstrip("\n")
        if field == "next_steps":
            kept = "\n".join(line for line in kept.split("\n") if _step_words(line) not in done)
        known = {line.strip() for line in kept.split("\n")}
        # Redaction may have joined lines, as with a private key. Then the redacted ones must do.
        lines = clean[field].split("\n")
        as_typed = typed[field].split("\n") if typed[field].count("\n") == len(lines) - 1 else lines
        new = [
            line for line, shown in zip(as_typed, lines, strict=True) if known.isdisjoint((line.strip(), shown.strip()))
        ]
        fields[field] = "\n".join(line for line in (kept, *new) if line.strip())
    return fields


def _step_words(line: str) -> str:
    """A step's words, the same before and after it is ticked off."""
    unmarked = re.sub(r"(?i)\[x\]|\b(?:done|completed?)\b", "", _LIST_MARK.sub("", line))
    return " ".join(re.findall(r"\w+", unmarked))


def _digest(capsule: Record, fields: list[str]) -> str:
    words = ascii([as_text(capsule.get(field)).split() for field in fields])
    return hashlib.sha256(words.encode()).hexdigest()[:12]


def _first_line(fields: dict[str, str]) -> str:
    """What stands in for the task of a hand-off that names none. A log of finished work has nothing to offer."""
    is_log = any(map(is_finished, fields["context"].split("\n")))
    lines = (
        line
        for field in ["next_steps", *([] if is_log else ["context"])]
        for line in fields[field].split("\n", 50)[:50]
    )
    prose = (_LIST_MARK.sub("", line).strip() for line in lines if line.strip()[:1] not in "#|`<")
    return next((line for line in prose if 10 <= len(line) <= 300), "")
