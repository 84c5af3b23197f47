"""Gather each feature's share of the parcel. A feature that this clone does not use is not loaded."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hyphae.conversation.pause import delete_conversations
from hyphae.git.status import Status
from hyphae.machine.choices import choices_notes
from hyphae.parcel.contents import Contents, Part
from hyphae.results import Stay
from hyphae.store.consent import agreed_to_code, allows_drafts
from hyphae.store.notes import RECORDS
from hyphae.store.store import Store
from hyphae.work.presence import may_have_code

if TYPE_CHECKING:
    from hyphae.work.manifest import Manifest


class Gathered:
    """As things will stand once the commits `pushed` have gone."""

    def __init__(
        self, store: Store, records: dict[str, bytes], pushed: Iterable[str], statuses: Mapping[str, Status]
    ) -> None:
        """`records` are those that the remote's store lacks, and `statuses` those just taken, by work tree."""
        self.phrases: dict[Part, list[str]] = {part: [] for part in Part}  # what each part holds, in words
        self.stays: list[Stay] = []  # code that is held back
        self.manifest: Manifest | None = None
        index: dict[str, bytes] = {}
        conversations: dict[str, bytes | Path] = {}
        code = None
        if allows_drafts(store):
            from hyphae.conversation import sending

            talk = sending.share(store)
            index, conversations, self.phrases[Part.CONVERSATIONS] = talk.notes, talk.files, talk.phrases
        else:
            delete_conversations(store)
        if store.here and (agreed_to_code(store) or may_have_code(store.here)):
            from hyphae.work.share import describe_code, share

            work = share(store, pushed, statuses)
            code, self.stays, self.manifest = work.code, list(work.stays), work.manifest
            self.phrases[Part.CODE] = describe_code(work.manifest)
        notes: dict[str, bytes | Path] = {
            **store.notes.files(),
            **{f"{RECORDS}/{name}": data for name, data in records.items()},
            **choices_notes(store),
            **index,
        }
        self.contents = Contents(notes, conversations, code)
