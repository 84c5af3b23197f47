"""Gather each feature's share of the parcel."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hyphae.conversation import sending as conversations
from hyphae.machine.choices import choices_notes
from hyphae.parcel.contents import Contents, Part
from hyphae.store.notes import RECORDS
from hyphae.store.store import Store
from hyphae.work.share import Share, describe_code, share


@dataclass(frozen=True)
class Gathered:
    contents: Contents
    talk: conversations.Share
    work: Share

    def phrases(self, part: Part) -> list[str]:
        """What a part holds, in words."""
        if part is Part.CONVERSATIONS:
            return self.talk.phrases
        return describe_code(self.work.manifest) if part is Part.CODE else []


def gather(store: Store, records: dict[str, bytes], pushed: Iterable[str]) -> Gathered:
    """As things will stand once the commits `pushed` have gone. `records` are those that the remote's store lacks."""
    talk, work = conversations.share(store), share(store, pushed)
    notes: dict[str, bytes | Path] = {
        **store.notes.files(),
        **{f"{RECORDS}/{name}": data for name, data in records.items()},
        **choices_notes(store),
        **talk.notes,
    }
    return Gathered(Contents(notes, talk.files, work.code), talk, work)
