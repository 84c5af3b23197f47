"""Whether the remote lacks anything of this clone's parcel. Hooks ask this, so it packs nothing."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from hyphae.parcel.contents import Contents, Files, Part
from hyphae.parcel.key import current_key
from hyphae.parcel.ledger import (
    Ledger,
    is_in_doubt,
    load_ledger,
)
from hyphae.parcel.manifest import repo_url, sender_of, write_manifest
from hyphae.store.store import Store
from hyphae.system.files import signature


def has_changed(store: Store, contents: Contents, ignoring: Collection[str] = ()) -> bool:
    return bool(changed_parts(store, contents, ignoring))


def changed_parts(store: Store, contents: Contents, ignoring: Collection[str] = ()) -> list[Part]:
    """What a send would change on the remote. Notes whose names begin with one of `ignoring` do not count."""
    if not (key := current_key()):
        return []
    ledger = load_ledger(store)
    is_valid = (ledger.key_id, ledger.repo_url) == (key.id, repo_url(store.repo))
    notes, conversations, code = (ledger.chains.get(part) if is_valid else None for part in Part)
    changed = []
    if digests(contents.conversations) != (conversations.files if conversations else {}):
        changed.append(Part.CONVERSATIONS)
    if (contents.code.mark if contents.code else None) != (code.mark if code else ledger.mark_of_no_code):
        changed.append(Part.CODE)

    def telling(files: dict[str, str]) -> dict[str, str]:
        return {name: its for name, its in files.items() if not name.startswith((*ignoring, *ledger.notes_of_code))}

    is_current = (
        notes
        and telling(notes.files) == telling(digests(contents.notes))
        and notes.mark.startswith(sender_mark(store, ledger))
        and not is_in_doubt(store)
    )
    return [] if is_current and not changed else [Part.NOTES, *changed]


def digests(files: Files) -> dict[str, str]:
    def digest(content: bytes | Path) -> str:
        data = content if isinstance(content, bytes) else repr(signature(content.stat())).encode()
        return hashlib.sha256(data).hexdigest()[:32]

    return {name: digest(content) for name, content in files.items()}


def sender_mark(store: Store, ledger: Ledger) -> str:
    """Changes when the notes would name another machine, author or project."""
    return hashlib.sha256(write_manifest(sender_of(store, ledger.clone))).hexdigest()[:32]
