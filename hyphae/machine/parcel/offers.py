"""The code that the user's other clones offer, as their labels tell. It needs no network."""

from __future__ import annotations

from hyphae.machine.parcel.labels import is_this_project, own_labels
from hyphae.machine.parcel.ledger import Ledger
from hyphae.records.parcel import Label, Lineage, branch_of
from hyphae.store.store import Store


class Offer:
    """One branch of one clone's parcel."""

    def __init__(self, label: Label, key: str, project: str, *, in_this_project: bool) -> None:
        self.label, self.key, self.summary = label, key, label["branches"][key]
        self.clone, self.machine, self.branch = label["clone"], label["machine"], branch_of(key)
        self.project, self.in_this_project = project, in_this_project
        self.time, self.complete = self.summary["serial"], self.summary["complete"]
        self.commits, self.files = self.summary["commits"], self.summary["files"]
        self.id = f"{self.clone}:{self.time}:{key}"

    def is_in(self, lineage: Lineage) -> bool:
        return lineage.get(self.clone, 0) >= self.time

    def comes_before(self, other: Offer) -> bool:
        """Whether `other` is the later word on the same branch, whatever the clocks say."""
        if (self.key, self.project) != (other.key, other.project):
            return False
        moved_on = 0 < self.summary["lineage"].get(other.clone, 0) < other.time
        return self.is_in(other.summary["lineage"]) or (self.summary["is_copy"] and moved_on)


def offers(store: Store, labels: list[Label] | None = None) -> list[Offer]:
    """What is still on offer in every project of the store, the newest first."""
    labels = own_labels(store) if labels is None else labels
    found = all_offers(store, labels)
    if not found:
        return []
    arrivals = Ledger(store).arrivals()

    def is_outdated(offer: Offer) -> bool:
        here = arrivals.get(offer.key) if offer.in_this_project else None
        elsewhere = (label["take_overs"].get(offer.key) for label in labels)
        return bool(here and offer.is_in(here["lineage"])) or any(
            take_over and offer.is_in(take_over["lineage"]) and not take_over["left_behind"] for take_over in elsewhere
        )

    return [offer for offer in found if not is_outdated(offer)]


def all_offers(store: Store, labels: list[Label]) -> list[Offer]:
    """Also those that were taken over. Take-overs order them before clocks do."""
    found = []
    for label in (label for label in labels if label["branches"]):
        from hyphae.store.project_identity import project_id

        is_here = is_this_project(store, label)
        project = project_id(store.here) if is_here else label["project"] or project_id(store.repo)
        found += [Offer(label, key, project, in_this_project=is_here) for key in label["branches"]]
    found.sort(key=lambda offer: -offer.time)
    ordered = []
    while found:
        latest = (offer for offer in found if not any(offer.comes_before(o) for o in found if o is not offer))
        ordered.append(next(latest, found[0]))
        found.remove(ordered[-1])
    return ordered


def is_own_work_come_back(store: Store, offer: Offer) -> bool:
    """Whether it is an untouched copy of work that this clone has had, and whose branch it still has in hand."""
    if not (offer.in_this_project and offer.summary["is_copy"]):
        return False
    ledger = Ledger(store)
    sent, arrival = ledger.sent(), ledger.arrivals().get(offer.key)
    had = arrival["lineage"] if arrival else {}
    return offer.key in sent["branches"] and all(
        clone == sent["clone"] or had.get(clone, 0) >= serial for clone, serial in offer.summary["lineage"].items()
    )


def take_overs(store: Store) -> dict[tuple[str, str], int]:
    """For each machine and branch of this project, the time by that machine's clock of the work that was taken over."""
    labels = [label for label in own_labels(store) if is_this_project(store, label)]
    machines = {label["clone"]: label["machine"] for label in labels}
    lineages = [(key, arrival["lineage"]) for key, arrival in Ledger(store).arrivals().items()]
    lineages += [(key, its["lineage"]) for label in labels for key, its in label["take_overs"].items()]
    latest: dict[tuple[str, str], int] = {}
    for key, lineage in lineages:
        for clone in lineage.keys() & machines.keys():
            whose = (machines[clone], branch_of(key))
            latest[whose] = max(latest.get(whose, 0), lineage[clone])
    return latest


def in_parcels(store: Store) -> set[tuple[str, str]]:
    """Each machine and branch of this project whose work is wholly in a parcel, whether or not it was taken over."""
    labels = (label for label in own_labels(store) if label["branches"] and is_this_project(store, label))
    return {
        (label["machine"], branch_of(key))
        for label in labels
        for key, summary in label["branches"].items()
        if summary["complete"]
    }


def offers_by_machine(store: Store, branch: str) -> dict[str, Offer]:
    """Each machine's parcel for a branch of this project, whether or not it was taken over."""
    found = all_offers(store, own_labels(store))
    return {offer.machine: offer for offer in reversed(found) if offer.in_this_project and offer.branch == branch}


def is_superseded(store: Store, offer: Offer) -> bool:
    """Whether all of its work has been taken over by another machine, which has the later word on it."""
    labels = (label for label in own_labels(store) if label["clone"] != offer.clone)
    lineages = [label["take_overs"][offer.key]["lineage"] for label in labels if offer.key in label["take_overs"]]
    if (here := Ledger(store).arrivals().get(offer.key)) and here["source"] != offer.clone:
        lineages.append(here["lineage"])
    return offer.complete and any(map(offer.is_in, lineages))


def finished_elsewhere(store: Store, labels: list[Label] | None = None) -> dict[str, Label]:
    """The checked-out branch, if its work was taken over by a clone that has nothing to send back.

    That clone has pushed the work or dropped it. The copy here would stop a pull, and `arrive` sets it aside.
    """
    ledger = Ledger(store)
    sent, found = ledger.sent(), {}
    if not sent["branches"]:
        return {}
    arrivals = ledger.arrivals()
    for label in own_labels(store) if labels is None else labels:
        for key in label["take_overs"].keys() & sent["branches"].keys():
            take_over, serial = label["take_overs"][key], sent["branches"][key]["summary"]["serial"]
            is_taken = take_over["lineage"].get(sent["clone"], 0) >= serial
            is_back = key in arrivals and arrivals[key]["lineage"].get(sent["clone"], 0) >= serial
            is_done = not (take_over["left_behind"] or key in label["branches"])
            # Once this clone has left the branch, its copy is in nobody's way.
            if is_taken and is_done and not is_back and store.here and branch_of(key) == store.here.branch():
                found[key] = label
    return found
