"""Save a hand-off as a thread. A capsule remembers its file, so that a second import finds it."""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Iterator

from hyphae.errors import HyphaeError
from hyphae.importing.sources import Source
from hyphae.records import Record
from hyphae.records.fields import TEXT_FIELDS, as_text, plain_key
from hyphae.records.markdown.sections import is_finished
from hyphae.records.names import name_key
from hyphae.results import Change, ImportedThread
from hyphae.store.allowed_secrets import redact_text
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.threads.catalog import Catalog
from hyphae.threads.sporulate import sporulate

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
