"""sync --commit-all: which of the user's changed files may be committed."""

from __future__ import annotations

import os

from hyphae.records.secrets import is_secret_file
from hyphae.store.allowed_secrets import bytes_hold_secret
from hyphae.store.layout import in_store
from hyphae.store.store import Store
from hyphae.system.files import MIB
from hyphae.text.lines import some_of

SEARCHED_BYTES = 20 * MIB


def safe_files(store: Store, dirty: list[str]) -> list[str]:
    """Those of `dirty` to commit. A submodule is left out: its new commit may exist only here."""
    root = store.repo.root
    files = [file for file in dirty if not in_store(file) and not os.path.lexists(f"{root}/{file}/.git")]
    held = dict.fromkeys(file for file in files if _holds_secret(store, file))
    if held:
        named = some_of(list(held), 10)
        store.report.notify(f"{os.path.basename(root)}: not committed, as they may hold secrets: {named}")
    return [file for file in files if file not in held]


def _holds_secret(store: Store, file: str) -> bool:
    path = f"{store.repo.root}/{file}"
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    with open(path, "rb") as opened:
        return is_secret_file(file) or bytes_hold_secret(store, opened.read(SEARCHED_BYTES))
