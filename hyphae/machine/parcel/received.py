"""The drafts of the user's other clones, as last fetched."""

from hyphae.parcel.received import parcels
from hyphae.store.store import Store


def received_drafts(store: Store) -> list[bytes]:
    """This project's."""
    folders = (parcel.folder / "drafts" for parcel in parcels(store) if parcel.in_this_project)
    return [path.read_bytes() for folder in folders for path in sorted(folder.glob("*"))]
