"""forget: take the fruit and the parcels of one of the user's own machines off the remote. Its threads stay."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git import remotes, transfer
from hyphae.git.transfer import RefUpdate
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.parcel.labels import label_path, own_labels
from hyphae.machine.parcel.ledger import CODE, Ledger, author_refs, machine_of_clone, parcel_ref
from hyphae.machine.parcel.offers import all_offers
from hyphae.records.parcel import Label
from hyphae.results.handover import Forgotten
from hyphae.store.layout import PATCHES
from hyphae.store.store import Store
from hyphae.system.files import file_id
from hyphae.text.lines import command, some_of
from hyphae.threads.evidence import known_evidence
from hyphae.travel.fetch import fetch_state
from hyphae.travel.parcel_fetch import fetch_drafts
from hyphae.travel.sending.without_commit import send_without_commit
from hyphae.travel.waiting.overview import what_waits


def forget(store: Store, machine: str, *, force: bool = False) -> Forgotten:
    tips = _fetch(store)
    fruits, labels = Fruits(store), own_labels(store)
    clones = _clones_of(store, machine, labels, tips)
    refs = {ref: commit for ref, commit in tips.items() if ref.split("/")[-2] in clones}
    fruit_paths = fruits.paths_of(machine)
    if not (fruit_paths or clones):
        raise _unknown(machine, fruits, labels)
    anyway = f"To forget it all the same: {command('git hyphae forget --force', machine)}"
    if not force and machine == store.identity.machine:
        raise HyphaeError(f"{machine} is this machine, and its next push would bring it back.", anyway)
    if not force and (waiting := _not_taken_over(store, machine, labels, refs)):
        raise HyphaeError(
            f"{machine} left a parcel that no machine has taken over: {some_of(waiting)}.",
            f"Take it with: git hyphae arrive. {anyway}",
            branches=waiting,
        )
    _delete(store, refs)
    with store.lock:
        ids = (os.path.basename(path).removesuffix(".yaml") for path in fruit_paths)
        patches = [path for machine_id in ids for path in store.state.names(f"{PATCHES}/{machine_id}")]
        own = (its for its in known_evidence(store) if not store.identity.is_other_author(its.author))
        evidence = [its.file for its in own if its.machine == machine]
        for path in (*fruit_paths, *patches, *evidence, *(label_path(store, clone) for clone in clones)):
            store.state.write(path, None)
    fetch_drafts(store)  # which removes the copies of its drafts
    if not (outcome := send_without_commit(store, None).state).ok:
        raise HyphaeError(f"The fruit of {machine} is still on the remote ({outcome.reason}).", "Run: git hyphae leave")
    return {"status": "forgotten", "machine": machine, "fruits": len(fruit_paths), "refs": sorted(refs)}


def _fetch(store: Store) -> dict[str, str]:
    """Bring the state and the drafts up to date, and return this author's parcel refs."""
    if not (remote := remotes.state_remote(store.repo)):
        raise HyphaeError("There is no remote, so no other machine is known.", "Run: git remote add origin URL")
    outcome, tips = fetch_state(store, branches=False), {}
    if outcome.ok:
        source = remotes.state_source(store.repo)
        listed = transfer.list_remote(store.repo, source, f"{author_refs(store)}/*/*", terminal=store.caller.terminal)
        outcome, tips = listed.outcome, listed.tips
    if not outcome.ok:
        raise HyphaeError(f"Could not fetch from {remote} ({outcome.reason}).", "Nothing was changed. Try again later.")
    fetch_drafts(store, terminal=store.caller.terminal)
    return tips


def _clones_of(store: Store, machine: str, labels: list[Label], tips: dict[str, str]) -> set[str]:
    """A parcel whose label is lost or unreadable is known by its clone's id, which begins with the machine's name."""
    machines = {label["clone"]: label["machine"] for label in labels}
    unlabelled = {ref.split("/")[-2] for ref in tips} - machines.keys() - {Ledger(store).clone_id()}
    return {clone for clone, its in machines.items() if its == machine} | {
        clone for clone in unlabelled if machine_of_clone(clone) == machine_of_clone(file_id(machine))
    }


def _not_taken_over(store: Store, machine: str, labels: list[Label], refs: dict[str, str]) -> list[str]:
    lineages = [(key, arrival["lineage"]) for key, arrival in Ledger(store).arrivals().items()]
    others = (label for label in labels if label["machine"] != machine)
    lineages += [(key, its["lineage"]) for label in others for key, its in label["take_overs"].items()]
    waiting = [
        offer.key
        for offer in all_offers(store, labels)
        if parcel_ref(store, offer.clone, CODE) in refs
        if not any(key == offer.key and offer.is_in(lineage) for key, lineage in lineages)
    ]
    waiting += [item.branch or "HEAD" for item in what_waits(store) if item.draft and item.draft.machine == machine]
    described = {label["code"] for label in labels}
    waiting += [ref for ref, commit in refs.items() if ref.endswith(f"/{CODE}") and commit not in described]
    return list(dict.fromkeys(waiting))


def _delete(store: Store, refs: dict[str, str]) -> None:
    """With a lease, so that a parcel which the machine has sent just now is not lost."""
    remote, updates = remotes.state_remote(store.repo), [RefUpdate(ref, "", commit) for ref, commit in refs.items()]
    for ref, outcome in transfer.push(store.repo, remote, updates, terminal=store.caller.terminal).items():
        if not outcome.ok:
            raise HyphaeError(f"{remote} did not delete {ref} ({outcome.reason}).", "The machine is not forgotten.")


def _unknown(machine: str, fruits: Fruits, labels: list[Label]) -> HyphaeError:
    if author := next((fruit.author for fruit in fruits.from_elsewhere() if fruit.machine == machine), ""):
        return HyphaeError(f"{machine} is a machine of {author}.", "Only they can forget it.", machine=machine)
    known = sorted({*(fruit.machine for fruit in fruits.from_own_machines()), *(label["machine"] for label in labels)})
    hint = f"Your other machines: {some_of(known, 10)}" if known else "No other machine of yours is known."
    return NotFoundError(f"There is no machine named '{machine}'.", hint, machine=machine, machines=known)
