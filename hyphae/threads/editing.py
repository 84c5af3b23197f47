"""sporulate --edit: write a thread's fields in git's editor."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from hyphae.errors import HyphaeError, RecordError
from hyphae.records import COMMENTS
from hyphae.records.capsule import read_fields
from hyphae.records.capsule_fields import TEXT_FIELDS
from hyphae.records.names import check_name
from hyphae.records.writer import write_document
from hyphae.results.threads import Sporulated
from hyphae.store.store import Store
from hyphae.system.child_process import run_attached
from hyphae.system.files import read_file, remove_file, write_file
from hyphae.system.paths import home_as_tilde
from hyphae.threads.catalog import Catalog
from hyphae.threads.sporulate import BOOKKEEPING, default_name, sporulate, starting_point


def edit_thread(store: Store, name: str | None, given: Mapping[str, Any], *, reopen: bool = False) -> Sporulated:
    """Only the fields that the user changes are saved, so a save made elsewhere meanwhile keeps the others."""
    name = default_name(store) if name is None else check_name(name)
    capsule = starting_point(Catalog(store, name), name, reopen=reopen)
    before = dict.fromkeys(TEXT_FIELDS, "") | {key: value for key, value in capsule.items() if key not in BOOKKEEPING}
    draft = f"{store.private.editor_files}/{os.urandom(4).hex()}.yaml"
    write_file(draft, write_document({**before, **given}), 0o600)
    editor = store.repo.run("var", "GIT_EDITOR")
    if not editor.ok:
        remove_file(draft)
        raise HyphaeError("Git has no editor to start.", "Set EDITOR, or run: git config core.editor nano")
    try:
        if run_attached(["sh", "-c", f'{editor.text} "$@"', editor.text, draft], dict(os.environ)):
            raise HyphaeError("The editor failed.")
        try:
            after = read_fields(read_file(draft) or b"")
        except RecordError as error:
            raise HyphaeError(f"The text cannot be read ({error}).") from None
        if not after.keys() - {COMMENTS}:
            raise HyphaeError("The text is empty.")
        changes = {key: after.get(key, "") for key in before | after if after.get(key, "") != before.get(key, "")}
        result = sporulate(store, name, changes, reopen=reopen)
    except HyphaeError as error:
        again = f"Nothing was saved. Mend your draft, then: git hyphae sporulate NAME --stdin < {home_as_tilde(draft)}"
        raise HyphaeError(error.message, again) from None
    remove_file(draft)
    return result
