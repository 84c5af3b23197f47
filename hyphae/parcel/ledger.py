"""What a clone remembers of its own parcel: its id, the layers that the remote holds, and what the remote demands.

It lies in the project's clone, also when the store is a home.
"""

import hashlib
import os
from collections.abc import Collection
from types import SimpleNamespace
from typing import NamedTuple

from hyphae.errors import RecordError
from hyphae.parcel.contents import Contents, Files, Part
from hyphae.parcel.key import current_key
from hyphae.parcel.manifest import repo_url, sender_of, write_manifest
from hyphae.parcel.remote import Slot
from hyphae.records.shapes import from_json, to_json
from hyphae.store.store import Store
from hyphae.system.files import file_id, load_json, read_text, remove_file, save_json, signature, write_file

MOST_SENT_TIPS = 100
GONE = "gone"


class Chain(NamedTuple):
    """The layers of one part, and what went into them."""

    folder: str  # of its objects, beside the ledger
    commit: str = ""  # on the remote
    layers: list[str] = []
    size: int = 0  # of all layers
    content_size: int = 0  # of a single layer with the same content, when that was last measured
    tips: list[str] = []
    prerequisites: dict[str, int] = {}
    mark: str = ""
    files: dict[str, str] = {}  # a digest for each name
    notes: dict[str, str] = {}  # those that came with the code, as hex


class Ledger(SimpleNamespace):
    clone: str = ""
    key_id: str = ""
    slot_name: str = ""
    repo_url: str = ""
    repo_commit: str = ""
    counter: int = 0
    chains: dict[str, Chain]  # by part: what the remote is known to hold
    spent: list[str]  # refs that are still to be taken off
    mark_of_no_code: str | None = None  # the mark of code that turned out to need no commits
    notes_of_code: list[str]  # the names of the notes that came with the code
    on_branch: bool = False  # the remote takes only branches
    appends: bool = False  # it refuses force-pushes
    signs: bool = False  # it demands signed commits

    def __init__(self, **fields: object) -> None:
        super().__init__(**{"chains": {}, "spent": [], "notes_of_code": [], **fields})

    @property
    def slot(self) -> Slot:
        return Slot(self.key_id, self.slot_name, self.on_branch)


def folder_of(store: Store) -> str:
    return store.project_private.parcel


def clone_id(store: Store, *, create: bool = False) -> str:
    """Empty until something has been sent. A copy of the clone gets an id of its own; a moved clone keeps it."""
    folder = folder_of(store)
    clone, _, rest = read_text(f"{folder}/id").partition("\n")
    inode, _, place = rest.partition("\n")
    if not (clone or create):
        return ""
    os.makedirs(folder, exist_ok=True)
    now_inode, now_place = str(os.stat(folder).st_ino), f"{store.identity.machine} {folder}"
    if inode != now_inode and place != now_place:
        clone = file_id(store.identity.machine, os.urandom(8).hex()) if create else ""
    if create and (inode, place) != (now_inode, now_place):
        write_file(f"{folder}/id", f"{clone}\n{now_inode}\n{now_place}")
    return clone


def load_ledger(store: Store) -> Ledger:
    """A lost or damaged one costs only a whole upload."""
    try:
        ledger = from_json(Ledger, load_json(f"{folder_of(store)}/ledger.json"))
    except RecordError:
        return Ledger()
    return ledger if ledger.clone == clone_id(store) else Ledger()


def save_ledger(store: Store, ledger: Ledger) -> None:
    save_json(f"{folder_of(store)}/ledger.json", to_json(ledger))


def note_sent_tip(store: Store, commit: str) -> None:
    """For githooks/announce.sh, so that a pull which brings this clone's own notes starts no Python."""
    path = f"{folder_of(store)}/sent-tips"
    write_file(path, "\n".join([*read_text(path).split()[-MOST_SENT_TIPS:], commit, ""]), durable=False)


def held_parts(store: Store) -> set[Part]:
    """What the remote is known to hold of this clone's parcel."""
    return set() if is_lost(store) else {Part(part) for part in load_ledger(store).chains}


def doubt(store: Store, *, is_gone: bool = False) -> None:
    """Note that the remote may not hold what the ledger says, so that the next occasion sends again."""
    if os.path.exists(folder_of(store)) and (is_gone or not is_in_doubt(store)):
        write_file(f"{folder_of(store)}/in-doubt", GONE if is_gone else "", durable=False)


def is_lost(store: Store) -> bool:
    """Whether a fetch has found that the parcel which was sent is no longer there."""
    return read_text(f"{folder_of(store)}/in-doubt") == GONE


def is_in_doubt(store: Store) -> bool:
    return os.path.exists(f"{folder_of(store)}/in-doubt")


def end_doubt(store: Store) -> None:
    remove_file(f"{folder_of(store)}/in-doubt")


# Whether the remote lacks anything of this clone's parcel. Hooks ask this, so it packs nothing.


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
    def digest(content: bytes | str) -> str:
        data = content if isinstance(content, bytes) else repr(signature(os.stat(content))).encode()
        return hashlib.sha256(data).hexdigest()[:32]

    return {name: digest(content) for name, content in files.items()}


def sender_mark(store: Store, ledger: Ledger) -> str:
    """Changes when the notes would name another machine, author or project."""
    return hashlib.sha256(write_manifest(sender_of(store, ledger.clone))).hexdigest()[:32]
