"""The drafts of this project that are still of use: this clone's, and those from the user's other machines."""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.machine.drafts.folder import DraftFolder
from hyphae.machine.parcel.received import received_drafts
from hyphae.records.draft import Draft, read_draft
from hyphae.store.consent import allows_drafts
from hyphae.store.store import Store


def known_drafts(store: Store) -> list[Draft]:
    """One for each branch and machine, newest first. Offline."""
    drafts = DraftFolder(store).read_all() if allows_drafts(store) else []
    for data in received_drafts(store):
        try:
            drafts.append(read_draft(data))
        except RecordError as error:
            store.report.notify(f"A draft from another machine cannot be read: {error}.")
    if not drafts:
        return []
    from hyphae.machine.drafts.ending import drop_finished_work

    drop_finished_work(store, drafts)
    oldest_first = sorted((draft for draft in drafts if not draft.is_empty), key=lambda draft: draft.updated_at)
    distinct = {(draft.branch, draft.machine): draft for draft in oldest_first}
    return sorted(distinct.values(), key=lambda draft: -draft.updated_at)
