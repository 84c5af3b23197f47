"""Gather each feature's share of the parcel."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from hyphae.machine.choices import choices_notes
from hyphae.machine.parcel.building import Builder
from hyphae.machine.parcel.contents import Contents as Code
from hyphae.machine.parcel.ledger import Ledger
from hyphae.machine.parcel.sent import describe_code
from hyphae.parcel.contents import Contents, Part
from hyphae.results.status import Stay
from hyphae.store.consent import agreed_to_code, allows_drafts
from hyphae.store.notes import RECORDS
from hyphae.store.store import Store
from hyphae.text.lines import counted
from hyphae.work.stays import stay


@dataclass(frozen=True)
class Gathered:
    contents: Contents
    builder: Builder | None

    def phrases(self, part: Part) -> list[str]:
        """What a part holds, in words."""
        if not self.builder:
            return []
        drafts = self.builder.contents.drafts
        if part is Part.NOTES:
            return [counted(len(drafts), "draft")] if drafts else []
        return describe_code(self.builder.wanted) if part is Part.CODE else []

    def stays(self) -> list[Stay]:
        """What is held back, though the user agreed to send it."""
        if not self.builder:
            return []
        stays = [its for branch in self.builder.wanted["branches"].values() for its in branch["stays"]]
        veto = self.builder.contents.veto
        return stays + [stay("policy", veto, "Commit and push your work, or have the policy changed.")] * bool(veto)


def gather(store: Store, records: dict[str, bytes], pushed: Iterable[str]) -> Gathered:
    """As things will stand once the commits `pushed` have gone. `records` are those that the remote's store lacks."""
    ledger, builder = Ledger(store), None
    if store.here and (agreed_to_code(store) or allows_drafts(store) or ledger.exists):
        builder = Builder(store, Code(store, ledger, pushed), ledger)
    contents = builder.parcel_contents() if builder else Contents()
    notes: dict[str, bytes | Path] = {
        **store.notes.files(),
        **{f"{RECORDS}/{name}": data for name, data in records.items()},
    }
    return Gathered(replace(contents, notes={**notes, **choices_notes(store), **contents.notes}), builder)
