"""Which of this clone's changes and commits may be set aside without a question.

Those that went out in its parcel or came in another's, and have not been touched since. And only when what arrives
descends from them and left nothing behind.
"""

from __future__ import annotations

from hyphae.handoff.arrival.incoming import Incoming
from hyphae.machine.parcel.ledger import Arrival, Entries, Ledger
from hyphae.records.parcel import branch_of


class Released:
    def __init__(self, ledger: Ledger, incoming: Incoming, branch: str) -> None:
        """For the work on `branch` here, or with none on a detached HEAD."""
        self.heads: list[str] = []
        self.held: set[str] = set()  # changed paths that stayed out of the parcel
        self._entries: list[Entries] = []
        sent = ledger.sent()
        for key, work in sent["branches"].items():
            if branch_of(key) == branch:
                self.held.update(work["held"])
                if incoming.lineage_of(key).get(sent["clone"], 0) >= work["summary"]["serial"]:
                    self._add(work["summary"]["head"], work["entries"])
        for key, arrival in ledger.arrivals().items():
            if branch_of(key) == branch and arrival["source"] and _has_moved_on(incoming, key, arrival):
                self._add(arrival["head"], arrival["entries"])

    def may_cover(self, path: str) -> bool:
        return any(path in entries for entries in self._entries)

    def covers(self, path: str, in_index: str, on_disk: str) -> bool:
        return any(entries.get(path) == [in_index, on_disk] for entries in self._entries)

    def _add(self, head: str, entries: Entries) -> None:
        self.heads += [head] if head else []
        self._entries.append(entries)


def _has_moved_on(incoming: Incoming, key: str, arrival: Arrival) -> bool:
    """Whether what arrives now is a later state of what arrived before."""
    if incoming.lineage_of(key).get(arrival["source"], 0) >= arrival["serial"]:
        return True
    # The same machine has pushed its work since, and so has no parcel for the branch any more.
    choice = incoming.choice
    is_same_source = not incoming.work and key == choice.key and arrival["machine"] == choice.machine
    is_still_offered = any(key in label["branches"] for label in choice.labels)
    is_in_hand = bool(choice.there and (choice.there.is_checked_out or choice.there.unpushed))
    return is_same_source and is_in_hand and incoming.is_complete and not is_still_offered
