"""allow: declare a value that the secret check found to be harmless, and put it back where a save replaced it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from hyphae.errors import HyphaeError, NotFoundError, RecordError, UsageError
from hyphae.records.fields import is_newer
from hyphae.records.reader import read_document
from hyphae.records.secrets import digest, is_secret_file, redact, scannable, secret_values
from hyphae.records.writer import write_document
from hyphae.results import Allowed
from hyphae.store.allowed_secrets import allowed_digests, glimpse_of, redact_for_save, set_allowed_digests
from hyphae.store.layout import is_content
from hyphae.store.store import Store
from hyphae.store.withheld import KEPT_DAYS, Withheld, discard_withheld, is_code, open_withheld
from hyphae.system.files import MIB, expand, read_file

LARGEST_FILE = 50 * MIB


def allow(store: Store, targets: Sequence[str] = (), *, values: Sequence[str] = (), reset: bool = False) -> Allowed:
    """Each target is the code from a save's reply, or a file. With no arguments it only counts what is allowed."""
    if isinstance(targets, str) or isinstance(values, str):
        raise UsageError("allow takes lists of codes, files and values.", "Put a single one in a list too.")
    entries = {code: _entry(store, code) for code in targets if is_code(code) and not _path(store, code)}
    files = [_path(store, target) or target for target in targets if target not in entries]
    found = [entry.value for entry in entries.values()]
    found += [value for file in files for value in _values_in_file(store, file)]
    found += [value for text in values if text.strip() for value in list(secret_values(text)) or [text]]
    with store.lock:
        before = allowed_digests(store)
        after = (frozenset() if reset else before) | set(map(digest, found))
        if after != before:
            set_allowed_digests(store, after)
        for file in files:
            _list_in_record(store, file)
    restored = []
    for code, entry in entries.items():
        its_digest = digest(entry.value)
        if shown := _put_back(store, entry, before - {its_digest}, before | {its_digest}):
            restored.append(shown)
        else:
            store.report.notify("The value is allowed, but was not put back. Save the text again.")
        before |= {its_digest}
        discard_withheld(store.private, code)
    glimpses = [glimpse_of(value) for value in dict.fromkeys(found)]
    return {"status": "allowed", "allowed": glimpses, "restored": list(dict.fromkeys(restored)), "total": len(after)}


def _entry(store: Store, code: str) -> Withheld:
    if entry := open_withheld(store.private, code):
        return entry
    raise NotFoundError(
        f"This clone has no value under the code {code}. A code works once, for {KEPT_DAYS} days.",
        "Run `git hyphae allow --value VALUE`, then save the text again.",
    )


def _path(store: Store, target: str) -> str:
    """Hyphae's messages name a file from the top of its repo, wherever the user stands."""
    paths = (expand(target, base) for base in (store.cwd, (store.here or store.repo).root, store.repo.root))
    return next(filter(os.path.lexists, paths), "")


def _values_in_file(store: Store, path: str) -> list[str]:
    shown = store.display(path)
    try:
        data = read_file(path, LARGEST_FILE) if os.path.isabs(path) else None
    except RecordError as error:
        raise HyphaeError(f"{shown} cannot be read: {error}.", "Name the value instead, with --value.") from None
    if data is None:
        raise NotFoundError("That is neither a file nor the code from a save.", "To name a value itself, use --value.")
    if is_secret_file(path):
        raise HyphaeError(f"{shown} is held back for its name, and cannot be allowed.", "Rename it if it is harmless.")
    values = list(secret_values(scannable(data)))
    if not values:
        store.report.notify(f"Nothing in {shown} looks like a secret.")
    return values


def _list_in_record(store: Store, path: str) -> None:
    """Give a capsule or node that was edited by hand its `false_alarms`, as a save would."""
    name = os.path.relpath(os.path.realpath(path), os.path.realpath(store.content_folder))
    if not is_content(name):
        return
    try:
        record = read_document(store.read(name) or b"")
        marked = dict(record)
        if not redact_for_save(store, marked, offer=False) and marked != record and not is_newer(record):
            store.write(name, write_document(marked))
    except RecordError as error:
        store.report_unreadable(path, error)


def _put_back(store: Store, entry: Withheld, before: frozenset[str], after: frozenset[str]) -> str:
    """Save the record again with the value in it, and return what to call the record; empty if nothing changed."""

    def restored(record: Mapping[str, Any]) -> dict[str, str]:
        texts = {field: record[field] for field in entry.typed if isinstance(record.get(field), str)}
        new = {field: _restored_text(text, entry.typed[field], before, after) for field, text in texts.items()}
        return {field: text for field, text in new.items() if text != texts[field]}

    if entry.kind == "thread":
        from hyphae.threads.catalog import Catalog
        from hyphae.threads.sporulate import sporulate
        from hyphae.threads.writing import starting_point

        capsule, _ = starting_point(Catalog(store), entry.name)
        if fields := restored(capsule):
            return f"the thread '{sporulate(store, entry.name, fields)['thread']}'"
    elif entry.kind == "node":
        from hyphae.knowledge.adding import add_node
        from hyphae.knowledge.nodes import show_node

        if fields := restored(show_node(store, entry.name)):
            add_node(store, node_id=entry.name, title=fields.get("title"), body=fields.get("body"))
            return f"the node {entry.name}"
    elif entry.kind == "fruit":
        from hyphae.machine.capture import fruit
        from hyphae.machine.fruits import Fruits

        own = Fruits(store).own()
        if fields := restored(own.written if own else {}):
            fruit(store, fields.get("priorities"), fields.get("working_memory"))
            return "the fruit"
    return ""


def _restored_text(current: str, typed: str, before: frozenset[str], after: frozenset[str]) -> str:
    """A field with the value put back. It may have been edited since, and its other secrets stay redacted."""
    old, new = redact(typed, before), redact(typed, after)
    if old in current:
        return current.replace(old, new, 1)
    old_lines, new_lines = old.split("\n"), new.split("\n")
    if len(old_lines) == len(new_lines):
        for old_line, new_line in zip(old_lines, new_lines, strict=True):
            current = current if old_line == new_line else current.replace(old_line, new_line, 1)
    return current
