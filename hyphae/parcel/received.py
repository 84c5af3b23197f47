"""The parcels of the user's other clones. Each was verified once and is plain files, so a reader needs no cipher."""

import functools

from hyphae.errors import HyphaeError, explain
from hyphae.parcel.contents import Part
from hyphae.parcel.key import Flaw, RefusedError
from hyphae.parcel.ledger import clone_id
from hyphae.parcel.manifest import LargePart, is_of_this_project
from hyphae.parcel.receipts import Receipt, read_receipts, read_sightings, refusal_of
from hyphae.parcel.remote import pulled_notes
from hyphae.store.store import Store

NO_PART = LargePart("")


class Parcel:
    def __init__(self, store: Store, receipt: Receipt) -> None:
        self._store, self.receipt = store, receipt
        manifest = receipt.manifest
        self.clone, self.machine, self.author = manifest.clone, manifest.machine, manifest.author
        self.project, self.project_url, self.root_commit = manifest.project, manifest.project_url, manifest.root_commit
        self.sealed_at, self.key_id = manifest.sealed_at, receipt.slot.key_id
        self.folder = f"{store.private.received}/{self.clone}/{Part.NOTES}"
        self.conversations_folder = f"{store.private.received}/{self.clone}/{Part.CONVERSATIONS}"
        self.has_code, self.has_conversations = Part.CODE in manifest.parts, Part.CONVERSATIONS in manifest.parts
        code = manifest.parts.get(Part.CODE, NO_PART)
        self.tips, self.prerequisites = code.tips, code.prerequisites

    @functools.cached_property
    def in_this_project(self) -> bool:
        return is_of_this_project(self.receipt.manifest, self._store)

    @property
    def refs(self) -> list[str]:
        """Only for showing."""
        return [self.receipt.slot.ref(Part(part)) for part in (Part.NOTES, *self.receipt.manifest.parts)]

    def note(self, name: str) -> bytes | None:
        try:
            with open(f"{self.folder}/{name}", "rb") as file:
                return file.read()
        except FileNotFoundError:
            return None


def parcels(store: Store) -> list[Parcel]:
    """Newest first, with no network. Notes that a pull has brought since the last look are opened first."""
    _open_pulled(store)
    own = clone_id(store)
    found = [Parcel(store, receipt) for receipt in read_receipts(store) if receipt.manifest.clone != own]
    return sorted(found, key=lambda parcel: -parcel.sealed_at)


def refusals(store: Store) -> list[RefusedError]:
    """For each parcel on the remote that was refused at the last look."""
    return [refusal_of(store, ref, Flaw[flaw]) for ref, flaw in read_sightings(store).refused.items()]


def pulled_tips(store: Store) -> list[str]:
    """The commits of notes that the hooks may meet, and that `parcels` has looked at or will."""
    return [*pulled_notes(store).values(), *read_sightings(store).fetched]


def _open_pulled(store: Store) -> None:
    pulled = pulled_notes(store)
    if pulled and pulled.items() - read_sightings(store).pulled.items():
        from hyphae.parcel.intake import open_pulled_notes

        try:
            open_pulled_notes(store)
        except (HyphaeError, OSError) as error:  # as in a read-only sandbox
            store.report.notify(f"The news that the last pull brought has not been opened. {explain(error)}")
