"""sporulate --edit: write a thread's fields in git's editor."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from hyphae.errors import HyphaeError, RecordError
from hyphae.records import COMMENTS, Record
from hyphae.records.capsule import read_fields
from hyphae.records.fields import BOOKKEEPING, TEXT_FIELDS
from hyphae.records.merge import merge_records
from hyphae.records.writer import write_document
from hyphae.results.threads import Sporulated
from hyphae.store.store import Store
from hyphae.system.child_process import run_attached
from hyphae.system.files import home_as_tilde, read_file, remove_file, write_file
from hyphae.text.lines import command, shell_word
from hyphae.threads.catalog import Catalog
from hyphae.threads.naming import namesake_of
from hyphae.threads.sporulate import name_to_save, sporulate
from hyphae.threads.writing import starting_point


def edit_thread(
    store: Store, name: str | None, given: Mapping[str, Any], *, reopen: bool = False, here: bool = False
) -> Sporulated:
    """The user's changes are merged with any save that was made while the editor was open."""
    catalog = Catalog(store)
    # The task may yet be typed in the editor, so another's thread of this name is no reason to refuse.
    task = str(given.get("task", "" if here else "to be typed"))
    name = name_to_save(catalog, name, task if name else str(given.get("task", "")), reopen=reopen, here=here)
    unambiguous = namesake_of(catalog, name) or name
    before = _editable(catalog, name, reopen)
    editor = store.repo.run("var", "GIT_EDITOR")
    if not editor.ok:
        raise HyphaeError("Git has no editor to start.", "Set EDITOR, or run: git config core.editor nano")
    file = f"{store.private.editor_files}/{os.urandom(4).hex()}.yaml"
    write_file(file, write_document({**before, **given}), 0o600)
    try:
        edited = _run_editor(editor.text, file)
        with store.lock:
            store.repo.moved()
            present = _editable(Catalog(store), name, reopen)
            # A thread that was closed or removed meanwhile begins afresh, with all that the user has before them.
            after = merge_records(before, edited, present) if present["task"] and present != before else edited
            changes = {key: after.get(key, "") for key in present | after if after.get(key, "") != present.get(key, "")}
            result = sporulate(store, unambiguous, changes, reopen=reopen, here=here)
    except HyphaeError as error:
        again = f"{command('git hyphae sporulate --stdin', name)} < {shell_word(home_as_tilde(file))}"
        raise HyphaeError(error.message, f"Nothing was saved. Mend your text, then: {again}") from None
    remove_file(file)
    return result


def _editable(catalog: Catalog, name: str, reopen: bool) -> Record:
    capsule, _ = starting_point(catalog, name, reopen=reopen)
    return dict.fromkeys(TEXT_FIELDS, "") | _without_bookkeeping(capsule)


def _run_editor(editor: str, file: str) -> Record:
    if run_attached(["sh", "-c", f'{editor} "$@"', editor, file], dict(os.environ)):
        raise HyphaeError("The editor failed.")
    try:
        fields = read_fields(read_file(file) or b"")
    except RecordError as error:
        raise HyphaeError(f"The text cannot be read ({error}).") from None
    if not fields.keys() - {COMMENTS}:
        raise HyphaeError("The text is empty.")
    return _without_bookkeeping(fields)


def _without_bookkeeping(capsule: Record) -> Record:
    return {key: value for key, value in capsule.items() if key not in BOOKKEEPING}
