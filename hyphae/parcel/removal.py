"""Take refs of parcels off the remote. One that may not be deleted is emptied instead."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from hyphae.git import remotes, transfer
from hyphae.git.outcome import DONE, READ_ONLY, REFUSED, Outcome
from hyphae.git.transfer import RefUpdate
from hyphae.parcel import layers
from hyphae.parcel.contents import Part
from hyphae.parcel.intake import drop_parcel, intake_lock
from hyphae.parcel.packing import carrier
from hyphae.parcel.received import Parcel
from hyphae.parcel.remote import list_parcel_refs, slot_of
from hyphae.store.store import Store


def take_off(store: Store, chosen: Iterable[Parcel]) -> Outcome:
    """Take other clones' parcels off the remote, but none that has changed since it was fetched."""
    receipts = [parcel.receipt for parcel in chosen]
    if not receipts:
        return Outcome(DONE)
    listed, names = list_parcel_refs(store), {receipt.slot.name for receipt in receipts}
    notes = {it.slot.ref(Part.NOTES): it.commit for it in receipts if it.slot.ref(Part.NOTES) in listed.tips}
    rest = {ref: tip for ref, tip in listed.tips.items() if (slot := slot_of(ref)) and slot.name in names}
    for leases in (notes, {ref: tip for ref, tip in rest.items() if ref not in notes}):
        outcomes = [listed.outcome, *remove_refs(store, leases).values()]
        if failure := next((outcome for outcome in outcomes if not outcome.ok), None):
            return failure
    with intake_lock(store):
        for receipt in receipts:
            drop_parcel(store, receipt)
    return Outcome(DONE)


def remove_refs(store: Store, leases: Mapping[str, str | None]) -> dict[str, Outcome]:
    """Each ref goes only if it is still at the commit that is given for it, or wherever it is for None."""
    repo, remote, terminal = store.repo, remotes.state_remote(store.repo), store.caller.terminal
    updates = [RefUpdate(ref, "", lease, is_tracked=False) for ref, lease in leases.items()]
    outcomes = transfer.push(repo, remote, updates, terminal=terminal)
    declined = [ref for ref, outcome in outcomes.items() if outcome.verdict in (REFUSED, READ_ONLY)]
    if declined and (listed := list_parcel_refs(store)).outcome.ok:
        for ref in declined:
            if ref not in listed.tips:
                outcomes[ref] = Outcome(DONE)
            elif leases[ref] in (None, listed.tips[ref]):
                outcomes[ref] = _empty(store, ref, listed.tips[ref])
    return outcomes


def _empty(store: Store, ref: str, tip: str) -> Outcome:
    """Replace the layers with a commit that has none, or else put one on top of them."""
    remote, terminal = remotes.state_remote(store.repo), store.caller.terminal
    with tempfile.TemporaryDirectory(prefix="emptying-", dir=store.private.folder) as folder:
        repo = layers.with_objects(store.repo, Path(folder), map(str, Path(store.project_private.parcel).glob("*-*/")))

        def push(parent: str) -> Outcome:
            update = RefUpdate(ref, carrier(store, repo, {}, parent, ref), tip, is_tracked=False)
            return transfer.push(repo, remote, [update], terminal=terminal)[ref]

        if (outcome := push("")).verdict not in (REFUSED, READ_ONLY):
            return outcome
        fetched = transfer.fetch(repo, remotes.state_source(repo), ref, terminal=terminal, while_silent=True)
        return push(tip) if fetched.ok else outcome
