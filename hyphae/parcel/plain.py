"""The unsealed parcels that version 0.2.0 left on a remote. Nothing proves whose they are."""

import re
from typing import NamedTuple

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects, remotes, transfer
from hyphae.git.repo import Repo
from hyphae.parcel.layers import LAYER_LIMIT, store_pack
from hyphae.parcel.manifest import Manifest
from hyphae.parcel.receipts import Receipt
from hyphae.parcel.received import Parcel
from hyphae.parcel.remote import ROOTS, Slot
from hyphae.store.store import Store
from hyphae.system.files import file_id

PLAIN_REF = re.compile(rf"{ROOTS[0]}([a-z0-9-]+-[0-9a-f]{{8}})/([a-z0-9-]{{1,100}})/(code|drafts)")
DOWNLOAD_SECONDS = 300


class PlainCode(NamedTuple):
    clone: str
    manifest: bytes
    bundle: bytes


class PlainParcel(Parcel):
    """It stands in for a parcel in `arrive --unverified`, and nowhere else."""

    def __init__(self, store: Store, sender: Manifest, prerequisites: dict[str, int], bundle: bytes) -> None:
        super().__init__(store, Receipt(sender, Slot("", ""), ""))
        self.prerequisites, self._bundle = prerequisites, bundle

    def unpack(self, repo: Repo) -> None:
        """Its prerequisites must be there."""
        try:
            store_pack(repo, self._bundle.partition(b"\n\n")[2])
        except HyphaeError as error:
            raise RecordError(f"git cannot unpack it ({error.message.rstrip('.')})") from None


def plain_author(store: Store) -> str:
    """As the names of refs and labels spell the user."""
    return file_id(store.identity.author)


def fetch_plain_code(store: Store) -> list[PlainCode]:
    """All that lies under the user's name."""
    repo, terminal = store.repo, store.caller.terminal
    pattern = f"{ROOTS[0]}{plain_author(store)}/*/code"
    found = transfer.fetch_tips(repo, remotes.state_source(repo), pattern, terminal=terminal, timeout=DOWNLOAD_SECONDS)
    if not found.outcome.ok:
        raise HyphaeError(f"Could not fetch ({found.outcome.reason}).", "Nothing was written. Try again later.")
    codes = []
    for ref, commit in found.tips.items():
        if match := PLAIN_REF.fullmatch(ref):
            names = [f"{commit}:manifest.json", f"{commit}:work.bundle"]
            files = objects.read_blobs(repo, names, LAYER_LIMIT)
            codes.append(PlainCode(match[2], *(files.get(name) or b"" for name in names)))
    return codes
