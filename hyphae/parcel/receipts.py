"""What this clone has noted of the parcels that it has opened or refused.

`received/CLONE/` holds a parcel's manifest, notes and conversations. `incoming/` holds the objects that they were
unpacked from, and what has been seen of each ref and clone.
"""

import contextlib
import functools
import json
from typing import NamedTuple

from hyphae.errors import RecordError
from hyphae.git import remotes
from hyphae.parcel.contents import Part
from hyphae.parcel.key import Flaw, RefusedError
from hyphae.parcel.manifest import Manifest
from hyphae.parcel.remote import Slot
from hyphae.records.shapes import from_json
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde, list_folder, load_json, read_text
from hyphae.text.lines import command, shell_word


class Receipt(NamedTuple):
    """A verified manifest, and where it came from."""

    manifest: Manifest
    slot: Slot
    commit: str


class Sightings(NamedTuple):
    pulled: dict[str, str]  # by ref, the commit of a pull that has been looked at
    fetched: list[str]  # the commits that hyphae's last fetch found
    counters: dict[str, int]  # by clone, the highest. It outlives the clone's parcel
    refused: dict[str, str]  # by ref, the flaw's name


def read_receipts(store: Store) -> list[Receipt]:
    found = []
    for clone in list_folder(store.private.received):
        with contextlib.suppress(RecordError, ValueError):  # one that was cut short is opened again by the next fetch
            found.append(_receipt_in(read_text(f"{store.private.received}/{clone}/receipt.json")))
    return found


@functools.lru_cache(maxsize=32)
def _receipt_in(text: str) -> Receipt:
    """One command asks for the parcels a dozen times."""
    return from_json(Receipt, json.loads(text))


def read_sightings(store: Store) -> Sightings:
    try:
        return from_json(Sightings, load_json(f"{store.private.incoming}/seen.json"))
    except RecordError:
        return Sightings({}, [], {}, {})


def refusal_of(store: Store, ref: str, flaw: Flaw) -> RefusedError:
    """It names a machine only if an earlier parcel at that ref has proved whose it is."""
    for receipt in read_receipts(store):
        if receipt.slot.ref(Part.NOTES) == ref:
            return RefusedError(flaw, f"The parcel from {receipt.manifest.machine}")
    git = f"git -C {shell_word(home_as_tilde(store.repo.root))}" if store.is_home else "git"
    removal = command(f"{git} push --no-verify", remotes.state_remote(store.repo), f":{ref}")
    remedy = f"A machine of yours would send it again with `git hyphae leave`. To take it off: {removal}"
    return RefusedError(flaw, "A parcel on the remote", remedy)
