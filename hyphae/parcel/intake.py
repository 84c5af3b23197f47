"""Fetch the notes of the user's other clones, verify them, and keep them as plain files."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git import objects, remotes, transfer
from hyphae.git.repo import Repo
from hyphae.git.transfer import DONE, Outcome
from hyphae.parcel import layers
from hyphae.parcel.contents import Part
from hyphae.parcel.key import Flaw, RefusedError, mark_shared, reading_keys
from hyphae.parcel.ledger import doubt, load_ledger
from hyphae.parcel.manifest import is_for_this_repo, read_manifest
from hyphae.parcel.receipts import Receipt, read_receipts, read_sightings, refusal_of
from hyphae.parcel.remote import ROOTS, UNKNOWN_TAG, Slot, notes_patterns, pulled_notes, slot_of, user_tags
from hyphae.records.shapes import to_json
from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file, remove_folder, save_json, write_file
from hyphae.system.lock import Lock


def open_pulled_notes(store: Store) -> None:
    with intake_lock(store):
        intake = _Intake(store)
        store.repo.forget_refs()  # another process may have opened a later pull since the refs were read
        pulled = pulled_notes(store)
        intake.take(dict(pulled.items() - intake.seen.pulled.items()), pulled)


def fetch_parcels(store: Store, seconds: float = transfer.NETWORK_SECONDS, *, terminal: bool = False) -> Outcome:
    """Fetch and open the notes. No ref is kept for them, so this never stands in the way of the user's own pull."""
    repo, notes = store.repo, NotesFetch(store)
    if not (notes.patterns and remotes.state_remote(repo)):
        return Outcome(DONE)
    source = remotes.state_source(repo)
    fetched = transfer.fetch_tips(repo, source, *notes.patterns, known=notes.known, terminal=terminal, timeout=seconds)
    if fetched.outcome.ok:
        notes.take(fetched.tips)
    return fetched.outcome


class NotesFetch:
    """For notes that come along in a larger fetch: give it `patterns` and `known`, and then `take` its tips."""

    def __init__(self, store: Store) -> None:
        self._store, self._pulled, self._receipts = store, pulled_notes(store), read_receipts(store)
        self._own, self.patterns = load_ledger(store), notes_patterns()
        self.known = objects.present(store.repo, read_sightings(store).fetched)

    def take(self, tips: Mapping[str, str]) -> None:
        if self.patterns:
            notes = {ref: commit for ref, commit in tips.items() if f"/{Part.NOTES}/" in ref}
            with intake_lock(self._store):
                _Intake(self._store, self._receipts).take(notes, self._pulled, is_complete=True)
            self._look_at_own(notes)

    def _look_at_own(self, tips: Mapping[str, str]) -> None:
        """`push --mirror` or `forget` may have taken this clone's parcel off. A send meanwhile has put it back."""
        sent, commit = self._own.chains.get(Part.NOTES), tips.get(self._own.slot.ref(Part.NOTES), "")
        if sent and commit != sent.commit and load_ledger(self._store) == self._own:
            doubt(self._store, is_gone=not commit)


class _Intake:
    """Opens the notes of fetched commits. The caller holds the lock."""

    def __init__(self, store: Store, before_fetch: list[Receipt] | None = None) -> None:
        self.store, self.keys, self.seen = store, reading_keys(), read_sightings(store)
        self.own = load_ledger(store)
        self.receipts = {receipt.slot.name: receipt for receipt in read_receipts(store)}
        # What another process has opened while this one was fetching is newer than what this one fetched.
        self.overtaken = {
            name for name, it in self.receipts.items() if before_fetch is not None and it not in before_fetch
        }

    def take(self, tips: Mapping[str, str], pulled: dict[str, str], *, is_complete: bool = False) -> None:
        """With `is_complete`, a parcel that is not among `tips` has left the remote."""
        by_name: dict[str, dict[Slot, str]] = {}
        for ref, commit in tips.items():
            if (slot := slot_of(ref)) and any(key.id == slot.key_id for key in self.keys):
                by_name.setdefault(slot.name, {})[slot] = commit
        if is_complete:
            self.seen = self.seen._replace(refused={}, fetched=list(tips.values()))
            for name in self.receipts.keys() - by_name.keys() - self.overtaken:
                drop_parcel(self.store, self.receipts[name])
        for name in sorted(by_name.keys() - {self.own.slot_name} - self.overtaken):
            self._take_slot(by_name[name])
        save_json(f"{self.store.private.incoming}/seen.json", to_json(self.seen._replace(pulled=pulled)))

    def _take_slot(self, commits: dict[Slot, str]) -> None:
        """A clone that moved to a branch may have left an older parcel behind. That is no flaw."""
        flaws = {}
        for slot, commit in commits.items():
            self.seen.refused.pop(ref := slot.ref(Part.NOTES), None)
            try:
                self._open(slot, commit)
            except RefusedError as error:
                flaws[ref] = error.flaw
        for ref, flaw in flaws.items():
            if flaw is not Flaw.REPLAYED or len(flaws) == len(commits):
                self.seen.refused[ref] = flaw.name
                self.store.report.notify(str(refusal_of(self.store, ref, flaw)))

    def _open(self, slot: Slot, commit: str) -> None:
        store, before = self.store, self.receipts.get(slot.name)
        if before and before.commit == commit:
            return
        _fill_partial_clone(store.repo, commit)
        if not (chain := layers.list_layers(store.repo, commit)):  # emptied, where it could not be deleted
            if before and before.slot == slot:
                drop_parcel(store, self.receipts.pop(slot.name))
            return
        unpacked = Unpacked(store, store.repo, slot, Part.NOTES)
        start = unpacked.resume_at(chain)
        opened = list(layers.open_layers(store.repo, self.keys, slot, Part.NOTES, chain, min(start, len(chain) - 1)))
        manifest = read_manifest(opened[-1][0])
        if manifest.counter < self.seen.counters.get(manifest.clone, 0):
            if any(
                it.manifest.clone == manifest.clone and it.slot.key_id != slot.key_id for it in read_receipts(store)
            ):
                return  # the clone has sealed anew with a later key, and this one could not be taken off
            raise RefusedError(Flaw.REPLAYED)
        has_same_url = before and before.manifest.repo_url == manifest.repo_url
        if not (has_same_url or is_for_this_repo(manifest, store.repo)):
            raise RefusedError(Flaw.OTHER_REPO)
        receipt = Receipt(manifest, slot, commit)
        folder = f"{store.private.received}/{manifest.clone}"
        repo = unpacked.add(chain, (pack for _, pack in opened) if start < len(chain) else ())
        layers.write_files(repo, manifest.notes, f"{folder}/{Part.NOTES}")
        save_json(f"{folder}/receipt.json", to_json(receipt))
        self.receipts[slot.name], self.seen.counters[manifest.clone] = receipt, manifest.counter
        for part in {Part.CONVERSATIONS, Part.CODE}.difference(manifest.parts):
            _drop_part(store, receipt, part)
        if manifest.machine != store.identity.machine:
            mark_shared(next(key for key in self.keys if key.id == slot.key_id))


class Unpacked:
    """The objects of one part's layers, as far as they have been verified and unpacked."""

    def __init__(self, store: Store, repo: Repo, slot: Slot, part: Part) -> None:
        self._repo, self.folder = repo, os.path.join(store.private.incoming, slot.name, part)
        self._list = f"{self.folder}/layers"
        self.layers = read_text(self._list).split()

    def resume_at(self, chain: list[str]) -> int:
        """How many of a chain's layers are here already."""
        shared = min(len(chain), len(self.layers))
        return shared if chain[:shared] == self.layers[:shared] else 0

    def add(self, chain: list[str], packs: Iterable[bytes]) -> Repo:
        """`packs` are those of the layers from `resume_at` on. Returns the repo that can read them."""
        if not (start := self.resume_at(chain)):
            remove_folder(self.folder)
        repo = layers.with_objects(self._repo, self.folder)
        try:
            for pack in packs:
                layers.store_pack(repo, pack)
        except HyphaeError:
            remove_file(self._list)  # objects may have been lost, so the next try starts from the first layer
            raise
        if start < len(chain):
            write_file(self._list, "\n".join(chain), durable=False)
        return repo


def _fill_partial_clone(repo: Repo, commit: str) -> None:
    """A partial clone fetches notes without their layers. Get them all at once, and not one by one as git would."""
    if repo.config.flag(f"remote.{remotes.state_remote(repo)}.promisor"):
        listed = repo.run("rev-list", "--objects", "--missing=print", "--no-walk", commit).text.split("\n")
        missing = [line[1:] for line in listed if line.startswith("?")][: layers.MOST_LAYERS + 1]
        if missing and not (outcome := transfer.fetch_missing(repo, remotes.state_remote(repo), missing)).ok:
            raise HyphaeError(
                f"Could not fetch your other machines' news ({outcome.reason}).", "Run: git hyphae status"
            )


def sealed_folder(store: Store, slot: Slot, part: Part) -> str:
    return os.path.join(store.private.incoming, slot.name, f"{part}-sealed")


def drop_parcel(store: Store, receipt: Receipt) -> None:
    remove_folder(os.path.join(store.private.received, receipt.manifest.clone))
    remove_folder(os.path.join(store.private.incoming, receipt.slot.name))


def _drop_part(store: Store, receipt: Receipt, part: Part) -> None:
    files = os.path.join(store.private.received, receipt.manifest.clone, part)
    remove_file(f"{files}.layer")
    for folder in (
        files,
        os.path.join(store.private.incoming, receipt.slot.name, part),
        sealed_folder(store, receipt.slot, part),
    ):
        remove_folder(folder)


def intake_lock(store: Store) -> Lock:
    return Lock(f"{store.private.incoming}/lock", store.lock.seconds)


# What the remote shows of parcels without any being opened.


class KeysOnRemote(NamedTuple):
    outcome: Outcome  # of asking
    ids: set[str] = set()
    own: bool = False  # a parcel is sealed with a key that this machine has
    other: bool = False  # a parcel of this user's name or address is sealed with a key that it lacks
    other_by_name: bool = False  # as `other`, where it is the name that matches


def list_parcel_refs(store: Store, seconds: float = transfer.NETWORK_SECONDS) -> transfer.Tips:
    if not remotes.state_remote(store.repo):
        return transfer.Tips(Outcome(DONE), {})
    source, patterns = remotes.state_source(store.repo), (f"{root}*" for root in ROOTS)
    return transfer.list_remote(store.repo, source, *patterns, terminal=store.caller.terminal, timeout=seconds)


def keys_on_remote(store: Store, seconds: float = transfer.NETWORK_SECONDS) -> KeysOnRemote:
    """It needs no key. Anyone who can push could have made these refs, so this is a hint and proves nothing."""
    listed = list_parcel_refs(store, seconds)
    slots = {slot for ref in listed.tips if (slot := slot_of(ref))}
    ids, known = {slot.key_id for slot in slots}, {key.id for key in reading_keys()}
    tags = set(user_tags(store)) - {UNKNOWN_TAG}
    is_other = any(slot.key_id not in known and tags.intersection(slot.name.split("-")) for slot in slots)
    name = next(user_tags(store))
    by_name = name in tags and any(slot.key_id not in known and slot.name.split("-")[1] == name for slot in slots)
    return KeysOnRemote(listed.outcome, ids, own=bool(ids & known), other=is_other, other_by_name=by_name)


def own_refs_under_other_keys(store: Store) -> dict[str, str]:
    """The refs, with their commits, that bear both the user's name and their address under a key that is not here."""
    known, tags = {key.id for key in reading_keys()}, list(user_tags(store))
    return {
        ref: tip
        for ref, tip in list_parcel_refs(store).tips.items()
        if (slot := slot_of(ref)) and slot.key_id not in known and slot.name.split("-")[1:] == tags != [UNKNOWN_TAG] * 2
    }
