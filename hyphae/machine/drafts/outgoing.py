"""The drafts as the parcel takes them."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, explain
from hyphae.machine.drafts.folder import DraftFolder, file_name
from hyphae.machine.drafts.pause import begin_pause
from hyphae.records.draft import write_draft
from hyphae.store.consent import allows_drafts
from hyphae.store.store import Store
from hyphae.system.files import remove_file


def files_to_send(store: Store) -> dict[str, bytes]:
    """Each draft's file by its name, up to date with the transcripts. Without consent there are none."""
    folder = DraftFolder(store)
    if not os.path.exists(folder.private.transcript_bookmarks) and not folder.names():
        return {}
    if not allows_drafts(store):
        delete_drafts(store)
        return {}
    from hyphae.machine.drafts.capture import catch_up
    from hyphae.machine.drafts.ending import drop_finished_work
    from hyphae.machine.drafts.moving import follow_renamed_drafts

    try:
        if store.here:
            catch_up(store, store.here)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The drafts may lack the agent's last turn. {explain(error)}")
    with folder.lock:
        if store.here:
            follow_renamed_drafts(folder, store.here)
        drafts = folder.read_all()
        for draft in drop_finished_work(store, drafts):
            folder.write(draft)
    return {file_name(draft.branch): write_draft(draft) for draft in drafts if not draft.is_empty}


def delete_drafts(store: Store) -> None:
    """Remove all that this clone has kept from agents' sessions."""
    folder = DraftFolder(store)
    records = (folder.private.transcript_bookmarks, folder.private.captures)
    if folder.names() or any(map(os.path.exists, records)):
        with folder.lock:
            begin_pause(store)
            folder.delete_all()
            for path in records:
                remove_file(path)
