"""The time without consent, of which nothing is read or kept. Every hook loads this, so it loads no conversation."""

import os

from hyphae.store.consent import DRAFTS
from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file, remove_folder, write_file
from hyphae.text.times import now


def begin_now(store: Store) -> None:
    """Nothing that was said until now will be read. Call it whenever consent is found missing, and as it is given."""
    write_file(store.project_private.drafts_pause, str(now()), durable=False)


def beginning(store: Store) -> int:
    """The last time at which consent is known to have been missing; 0 if never."""
    noted = read_text(path := store.project_private.drafts_pause)
    return int(noted) if noted.isdecimal() else os.stat(path).st_mtime_ns // 1000 if noted else 0


def delete_if_withdrawn(store: Store) -> None:
    """For a setting that was changed by hand. One that is merely missing, as after `uninstall`, deletes nothing."""
    if not store.config.flag(DRAFTS, True):
        delete_conversations(store)


def delete_conversations(store: Store) -> None:
    """Remove all that this clone has kept from agents' sessions."""
    private = store.project_private
    folders = (private.conversations, private.session_drafts)
    if any(map(os.path.exists, (*folders, private.transcript_bookmarks))):
        from hyphae.conversation.folder import writing_lock

        with writing_lock(store):
            begin_now(store)
            for folder in folders:
                remove_folder(folder)
            remove_file(private.transcript_bookmarks)
