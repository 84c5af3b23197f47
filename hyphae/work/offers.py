"""The work that the user's other clones offer, as their notes tell. It needs no network."""

from operator import attrgetter
from typing import NamedTuple

from hyphae.errors import RecordError
from hyphae.git.repo import HEADS
from hyphae.parcel.ledger import clone_id
from hyphae.parcel.received import Parcel, parcels
from hyphae.store.notes import WORK_NOTE
from hyphae.store.project_identity import project_id
from hyphae.store.store import Store
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import (
    AT_A_STOP,
    Lineage,
    TakeOver,
    WorkManifest,
    branch_of,
    joined,
    read_manifest,
)


class Sender(NamedTuple):
    """One of the user's other clones. Its manifest is empty when it sends no code and has taken none over."""

    parcel: Parcel
    manifest: WorkManifest
    problem: RecordError | None = None  # why its note could not be read

    @property
    def clone(self) -> str:
        return self.parcel.clone

    @property
    def machine(self) -> str:
        return self.parcel.machine

    @property
    def in_this_project(self) -> bool:
        return self.parcel.in_this_project

    @property
    def whole_branches(self) -> set[str]:
        """Those whose commits and edits are all in the parcel. The edits at a rebase's stop are on no branch too."""
        whole = {key: work for key, work in self.manifest.works.items() if len(work.stayed) == bool(work.stop)}
        return {
            *map(branch_of, whole),
            *("" for work in whole.values() if work.stop and work.stop.operation == "rebase"),
        }


class Offer:
    """One branch of one clone's parcel."""

    def __init__(self, sender: Sender, key: str, project: str) -> None:
        self.sender, self.key, self.project = sender, key, project
        self.work = work = sender.manifest.works[key]
        self.clone, self.machine, self.branch = sender.clone, sender.machine, branch_of(key)
        self.in_this_project, self.is_checked_out = sender.in_this_project, key in sender.manifest.places
        self.time, self.complete, self.commits, self.files = work.time, work.is_complete, work.commits, work.files
        self.id = f"{self.clone}:{work.serial}:{key}"

    @property
    def originals(self) -> Lineage:
        """If it is an untouched copy, the works that it came down from unchanged."""
        take_over = self.sender.manifest.take_overs.get(self.key) if self.work.is_copy else None
        bases = take_over.bases if take_over else {}
        return {clone: base.serial for clone, base in bases.items() if base.state == self.work.state}

    def is_copy_of(self, lineage: Lineage) -> bool:
        return any(lineage.get(clone, 0) >= serial for clone, serial in self.originals.items())

    def is_in(self, lineage: Lineage) -> bool:
        return lineage.get(self.clone, 0) >= self.work.serial

    def comes_before(self, other: "Offer") -> bool:
        """Whether `other` is the later word on the same branch, whatever the clocks say."""
        if other is self or (self.key, self.project) != (other.key, other.project):
            return False
        moved_on = 0 < self.work.lineage.get(other.clone, 0) < other.work.serial
        return self.is_in(other.work.lineage) or (self.work.is_copy and moved_on)


def senders(store: Store) -> list[Sender]:
    """Those of every project of the store, the newest first."""
    found = []
    for parcel in parcels(store):
        try:
            found.append(Sender(parcel, read_manifest(note) if (note := parcel.note(WORK_NOTE)) else WorkManifest()))
        except RecordError as error:
            store.report_unreadable(f"{parcel.folder}/{WORK_NOTE}", error)
            found.append(Sender(parcel, WorkManifest(), error))
    return found


def offers(store: Store, others: list[Sender] | None = None) -> list[Offer]:
    """What waits in every project of the store, the newest first. All that tells of waiting code asks here."""
    others = senders(store) if others is None else others
    if not (found := all_offers(store, others)):
        return []
    here = _take_overs_here(store)
    had = [offer for offer in found if offer.in_this_project and _has_had(store, offer, here.get(offer.key))]

    def is_outdated(offer: Offer) -> bool:
        if offer.work.is_merged or _is_outdated_rescue(offer, others):
            return True
        if offer.in_this_project and (_is_here_already(store, offer) or _is_taken(offer, here.get(offer.key))):
            return True
        # A copy that is passed over cannot speak for the work that it took over.
        silent = {copy.clone for copy in had if copy.key == offer.key}
        for manifest in (sender.manifest for sender in others if sender.clone not in silent):
            if (its := manifest.take_overs.get(offer.key)) and not its.left_behind:
                is_finished = not (offer.key in manifest.works or its.gave_way)
                if offer.is_in(its.lineage) or (is_finished and offer.is_copy_of(its.lineage)):
                    return True
        return False

    return _without_repeats([offer for offer in found if offer not in had and not is_outdated(offer)])


def _is_outdated_rescue(offer: Offer, others: list[Sender]) -> bool:
    """An untouched rescue branch passes the edits at a stop on, but only until their machine has gone on from there."""
    for sender in () if offer.is_checked_out else others:
        if serial := offer.originals.get(sender.clone + AT_A_STOP):
            is_later = not sender.problem and sender.parcel.sealed_at > serial
            return is_later and all(work.serial != serial for work in sender.manifest.works.values())
    return False


def _has_had(store: Store, offer: Offer, take_over: TakeOver | None) -> bool:
    """Whether it is an untouched copy of work that this clone still has, has gone on from, or has deleted."""
    if not offer.work.is_copy or (take_over and take_over.gave_way):
        return False
    is_own = any(clone.removesuffix(AT_A_STOP) == clone_id(store) for clone in offer.originals)
    return is_own or bool(take_over and offer.is_copy_of(take_over.lineage))


def _without_repeats(found: list[Offer]) -> list[Offer]:
    """Less each untouched copy of work that another of them holds too, or has gone on from."""
    kept: list[Offer] = []
    for offer in sorted(found, key=lambda its: (its.work.is_copy, -min(its.originals.values(), default=0))):
        rivals = (its for its in kept if (its.key, its.project) == (offer.key, offer.project))
        if not any(offer.is_copy_of(joined(its.work.lineage, {its.clone: its.work.serial})) for its in rivals):
            kept.append(offer)
    return [offer for offer in found if offer in kept]


def all_offers(store: Store, others: list[Sender]) -> list[Offer]:
    """Also those that were taken over. On one branch, take-overs order them before clocks do."""
    found = []
    for sender in (sender for sender in others if sender.manifest.works):
        project = project_id(store.here) if sender.in_this_project else sender.parcel.project or project_id(store.repo)
        works = sender.manifest.works.items()
        found += [Offer(sender, key, project) for key, work in works if work.commits or work.files or work.stop]
    found.sort(key=attrgetter("time"), reverse=True)
    by_key: dict[str, list[Offer]] = {}
    for offer in found:
        by_key.setdefault(offer.key, []).append(offer)
    ordered = []
    for rivals in (by_key[offer.key] for offer in found):
        ordered.append(next((offer for offer in rivals if not any(map(offer.comes_before, rivals))), rivals[0]))
        rivals.remove(ordered[-1])
    return ordered


def take_overs(store: Store) -> dict[tuple[str, str], int]:
    """For each machine and branch of this project, the time by that machine's clock of the work that was taken over."""
    others = _of_this_project(store)
    machines = {sender.clone: sender.machine for sender in others}
    latest: dict[tuple[str, str], int] = {}
    for by_key in (_take_overs_here(store), *(sender.manifest.take_overs for sender in others)):
        for key, take_over in by_key.items():
            for clone in take_over.lineage.keys() & machines.keys():
                whose = (machines[clone], branch_of(key))
                latest[whose] = max(latest.get(whose, 0), take_over.lineage[clone])
    return latest


def in_parcels(store: Store) -> set[tuple[str, str]]:
    """Each machine and branch of this project whose work is wholly in a parcel, whether or not it was taken over."""
    return {(sender.machine, branch) for sender in _of_this_project(store) for branch in sender.whole_branches}


def not_taken_over(store: Store, machine: str) -> list[str]:
    """What only a machine's parcels hold: its branches that no other machine has arrived at, and its stashes."""
    others = senders(store)
    elsewhere = [sender.manifest for sender in others if sender.machine != machine]
    take_overs = [_take_overs_here(store), *(manifest.take_overs for manifest in elsewhere)]
    own = [offer for offer in all_offers(store, others) if offer.machine == machine and not offer.work.is_merged]
    own = [offer for offer in own if not (offer.in_this_project and _is_here_already(store, offer))]
    own = [
        offer for offer in own if not (offer.in_this_project and _has_had(store, offer, take_overs[0].get(offer.key)))
    ]
    waiting = [offer.key for offer in own if not any(_is_taken(offer, its.get(offer.key)) for its in take_overs)]
    seen = {
        *(WorkLedger(store.here).seen_stashes() if store.here else ()),
        *(c for its in elsewhere for c in its.dropped_stashes),
    }
    seen |= {stash.commit for manifest in elsewhere for stash in manifest.stashes}
    stashes = (stash for sender in others if sender.machine == machine for stash in sender.manifest.stashes)
    return [*waiting, *(["a stash"] if any(stash.commit not in seen for stash in stashes) else [])]


def offers_by_machine(store: Store, branch: str) -> dict[str, Offer]:
    """Each machine's parcel for a branch of this project, whether or not it was taken over."""
    found = all_offers(store, _of_this_project(store))
    return {offer.machine: offer for offer in reversed(found) if offer.branch == branch}


def is_superseded(store: Store, offer: Offer) -> bool:
    """Whether all of its work has been taken over by another machine, which has the later word on it."""
    later = [sender.manifest.take_overs.get(offer.key) for sender in senders(store) if sender.clone != offer.clone]
    if (here := _take_overs_here(store).get(offer.key)) and here.source != offer.clone:
        later.append(here)
    return offer.complete and any(_is_taken(offer, take_over) for take_over in later)


def finished_elsewhere(store: Store, others: list[Sender] | None = None) -> dict[str, Sender]:
    """The checked-out branch, if its work was taken over by a clone that has nothing to send back.

    That clone has pushed the work or dropped it. The copy here would stop a pull, and `arrive` sets it aside.
    """
    if not store.here or not (sent := WorkLedger(store.here).sent().works):
        return {}
    own, here, found = clone_id(store), _take_overs_here(store), {}
    for sender in senders(store) if others is None else others:
        for key in sender.manifest.take_overs.keys() & sent.keys():
            take_over, serial = sender.manifest.take_overs[key], sent[key].serial
            is_taken = take_over.lineage.get(own, 0) >= serial
            is_back = key in here and here[key].lineage.get(own, 0) >= serial
            is_done = not (take_over.left_behind or key in sender.manifest.works)
            # Once this clone has left the branch, its copy is in nobody's way.
            if is_taken and is_done and not is_back and branch_of(key) == store.here.branch():
                found[key] = sender
    return found


def _of_this_project(store: Store) -> list[Sender]:
    return [sender for sender in senders(store) if sender.in_this_project]


def _take_overs_here(store: Store) -> dict[str, TakeOver]:
    return WorkLedger(store.here).take_overs() if store.here else {}


def _is_taken(offer: Offer, take_over: TakeOver | None) -> bool:
    return bool(take_over and offer.is_in(take_over.lineage))


def _is_here_already(store: Store, offer: Offer) -> bool:
    """A branch that the other machine merely keeps, and that stands at the same commit here."""
    tip = store.here.refs().get(HEADS + offer.branch) if store.here else None
    return not offer.is_checked_out and tip == offer.work.state.head
