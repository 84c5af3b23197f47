"""Where parcels lie on a remote, and what anyone can tell from the names of their refs.

A ref is `refs/hyphae/parcels/KEY_ID/PART/SLOT`, or the same under `refs/heads/` where the remote takes only branches.
A slot is one clone's. Its name is a keyed hash of the clone's id, then short hashes of the user's name and address.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from hyphae.git.repo import HEADS
from hyphae.parcel.contents import Part
from hyphae.parcel.key import Key, reading_keys
from hyphae.store.store import Store

PARCELS = "hyphae/parcels/"
ROOTS = (f"refs/{PARCELS}", f"{HEADS}{PARCELS}")
# Where a pull puts the user's own notes. Nothing else ever writes these refs.
PULLED = "refs/hyphae/pulled/"
REF_FORM = rf"refs/(heads/)?{PARCELS}([0-9a-f]{{16}})/({'|'.join(Part)})/([0-9a-f]{{16}}-[0-9a-f]{{8}}-[0-9a-f]{{8}})"
UNKNOWN_TAG = "0" * 8


class Slot(NamedTuple):
    """The place of one clone's parcel."""

    key_id: str
    name: str
    on_branch: bool = False

    def ref(self, part: Part) -> str:
        return f"{ROOTS[self.on_branch]}{self.key_id}/{part}/{self.name}"


def slot_name(store: Store, key: Key, clone: str) -> str:
    return "-".join([key.name_for(clone), *user_tags(store)])


def slot_of(ref: str) -> Slot | None:
    """For a ref of the remote. None when it is no parcel's."""
    found = re.fullmatch(REF_FORM, ref)
    return Slot(found[2], found[4], on_branch=bool(found[1])) if found else None


def notes_patterns() -> list[str]:
    """The refs that hold the notes of this user's clones."""
    return [f"{root}{key.id}/{Part.NOTES}/*" for key in reading_keys() for root in ROOTS]


def pull_refspecs() -> list[str]:
    """Without a key there is one that matches nothing, by which the hooks know that a pull has brought all there is."""
    patterns = notes_patterns() or [f"{ROOTS[0]}no-key/*"]
    return [f"+{pattern}:{PULLED}{pattern.removeprefix('refs/')}" for pattern in patterns]


def pulled_notes(store: Store) -> dict[str, str]:
    """The notes that the last pull brought, by their refs on the remote."""
    listed = store.repo.refs().items()
    return {f"refs/{ref.removeprefix(PULLED)}": commit for ref, commit in listed if ref.startswith(PULLED)}


def address_of(store: Store) -> str:
    return store.config.get("user.email") or os.environ.get("GIT_AUTHOR_EMAIL", "")


def user_tags(store: Store) -> Iterator[str]:
    """They let a machine with no key see that its user has one already. A commit shows the name and address anyway."""
    for text in (store.identity.author, address_of(store)):
        yield hashlib.sha256(os.fsencode(text.casefold())).hexdigest()[:8] if text else UNKNOWN_TAG
