"""Send this clone's parcel in whatever way the remote will take it, and take parcels off."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from hyphae.git import objects, remotes, transfer
from hyphae.git.transfer import BEHIND, DONE, FAILED, LOGIN, OVERSIZED, READ_ONLY, REFUSED, UNKNOWN, Outcome, RefUpdate
from hyphae.parcel import layers
from hyphae.parcel.contents import Contents, Part
from hyphae.parcel.intake import drop_parcel, intake_lock, list_parcel_refs
from hyphae.parcel.key import require_key
from hyphae.parcel.ledger import (
    Chain,
    Ledger,
    clone_id,
    doubt,
    end_doubt,
    folder_of,
    is_in_doubt,
    is_lost,
    load_ledger,
    note_sent_tip,
    save_ledger,
)
from hyphae.parcel.manifest import early_commit, repo_url
from hyphae.parcel.packing import Packer, carrier, object_folders
from hyphae.parcel.received import Parcel
from hyphae.parcel.remote import slot_name, slot_of
from hyphae.store.store import Store
from hyphae.system.files import remove_file, remove_folder, scratch_folder
from hyphae.system.lock import Lock

# A layer this small holds no notes up, and in their push it cannot be left behind by a closed lid.
RIDES_WITH_NOTES = 32 * 1024
NOT_TRIED = Outcome(FAILED, "the notes that name it did not go")


class Delivered(NamedTuple):
    sent: list[Part]
    removed: list[Part]
    failures: dict[Part, Outcome]
    moved_to_branch: bool = False  # true the first time only

    @property
    def ok(self) -> bool:
        return not self.failures


class Outgoing:
    """One send. Enter it, let `updates` ride in a push if there is one, and call `finish`.

    With `verify` the remote is made sure to hold even what has not changed. With `afresh` no earlier layer is kept.
    """

    def __init__(self, store: Store, contents: Contents, *, verify: bool = False, afresh: bool = False) -> None:
        self._store, self._contents, self._verify, self._afresh = store, contents, verify, afresh
        self._key = require_key()
        self._remote = remotes.state_remote(store.repo)
        self._lock = send_lock(store)
        self.updates: list[RefUpdate] = []

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(self._lock)
            self._prepare()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for part, chain in self._chains.items():
                self._drop_unsent(part, chain)
        finally:
            self._lock.__exit__()

    def finish(self, outcomes: dict[str, Outcome]) -> Delivered:
        """`outcomes` are those of the push that `updates` rode in. All that is left is sent here."""
        ledger, before = self._ledger, dict(self._ledger.chains)
        was_on_branch = ledger.on_branch
        results = self._deliver(outcomes) if self.updates else dict.fromkeys(self._chains, Outcome(DONE))
        unpacked = {part: Outcome(FAILED, error.message) for part, error in self._packer.failures.items()}
        delivered = Delivered([], [], unpacked, moved_to_branch=ledger.on_branch and not was_on_branch)
        for part, outcome in results.items():
            chain = self._chains[part]
            if not outcome.ok:
                delivered.failures[part] = outcome
                continue
            if part not in before or before[part].layers != chain.layers:
                delivered.sent.append(part)
            ledger.chains[part] = chain
            self._drop_earlier_chains(part, chain)
        if results[Part.NOTES].ok:
            note_sent_tip(self._store, self._chains[Part.NOTES].commit)
            self._take_off_spent(delivered)
        has_code = not delivered.failures.keys() & {Part.NOTES, Part.CODE}
        if has_code:
            self._record_code()
        if results[Part.NOTES].ok and self.updates:
            self._settle_doubt(delivered)
        save_ledger(self._store, ledger)
        if has_code and self._packer.built:
            self._packer.built.on_sent()
        return delivered

    def _prepare(self) -> None:
        store = self._store
        self._ledger = ledger = self._current_ledger()
        self._was_in_doubt = is_in_doubt(store)
        self._packer = Packer(store, ledger, self._key, afresh=self._afresh)
        self._chains = self._packer.pack(self._contents)
        if ledger.appends:
            for part, chain in self._chains.items():
                if self._is_new(part) and len(chain.layers) == 1 and part in ledger.chains:
                    self._chains[part] = chain._replace(
                        commit=self._packer.carrier(part, chain, ledger.chains[part].commit)
                    )
        if self._verify or self._was_in_doubt or ledger.spent or self._is_new(Part.NOTES):
            # Unchanged parts go along. That costs nothing, and puts back a ref that `push --mirror` has deleted.
            riding = [part for part in self._chains if part is Part.NOTES or self._size(part) <= RIDES_WITH_NOTES]
            self.updates = [self._update(part) for part in riding]
            doubt(store)  # until the push has been heard from
            save_ledger(store, ledger)

    def _current_ledger(self) -> Ledger:
        """The ledger, begun anew if the key or the remote is another."""
        store, key = self._store, self._key
        clone, url = clone_id(store, create=True), repo_url(store.repo)
        ledger = load_ledger(store)
        if (ledger.clone, ledger.key_id, ledger.repo_url) != (clone, key.id, url):
            name = ledger.slot_name if ledger.key_id == key.id else slot_name(store, key, clone)
            fresh = Ledger(clone=clone, key_id=key.id, slot_name=name, repo_url=url, counter=ledger.counter)
            if ledger.repo_url == url:
                fresh.spent = [*ledger.spent, *(ledger.slot.ref(Part(part)) for part in ledger.chains)]
                fresh.on_branch, fresh.appends, fresh.signs = ledger.on_branch, ledger.appends, ledger.signs
            ledger = fresh
        ledger.repo_commit = ledger.repo_commit or early_commit(store.repo)
        return ledger

    def _is_new(self, part: Part) -> bool:
        before = self._ledger.chains.get(part)
        return not before or before.commit != self._chains[part].commit

    def _size(self, part: Part) -> int:
        """How much the remote lacks of a part."""
        chain, before = self._chains[part], self._ledger.chains.get(part)
        is_continued = before and before.folder == chain.folder and not self._was_in_doubt
        return chain.size - before.size if before and is_continued else chain.size

    def _update(self, part: Part) -> RefUpdate:
        folders = tuple(object_folders(self._store, part))
        ref, commit = self._ledger.slot.ref(part), self._chains[part].commit
        return RefUpdate(ref, commit, force=True, is_tracked=False, objects=folders, size=self._size(part))

    def _push(self, *parts: Part) -> dict[Part, Outcome]:
        updates = [self._update(part) for part in parts]
        outcomes = transfer.push(self._store.repo, self._remote, updates, terminal=self._store.caller.terminal)
        return {part: outcomes[update.ref] for part, update in zip(parts, updates, strict=True)}

    def _deliver(self, outcomes: dict[str, Outcome]) -> dict[Part, Outcome]:
        """The notes, then each large part. One ref can fail a whole push, so each is then tried alone."""
        slot = self._ledger.slot
        rode = [part for part in self._chains if any(update.ref == slot.ref(part) for update in self.updates)]
        has_ridden = slot.ref(Part.NOTES) in outcomes
        first = {part: outcomes[slot.ref(part)] for part in rode} if has_ridden else self._push(*rode)
        had_company = len(rode) > 1 or len(outcomes) > 1
        results: dict[Part, Outcome] = {}
        for part in self._chains:
            outcome = first.get(part) if self._ledger.slot == slot else None
            if part is not Part.NOTES and not results[Part.NOTES].ok:
                results[part] = outcome or NOT_TRIED
                continue
            if not outcome or (had_company and outcome.verdict in (REFUSED, READ_ONLY, OVERSIZED, BEHIND)):
                outcome = self._push(part)[part]
            results[part] = self._adapt(part, outcome)
        return results

    def _adapt(self, part: Part, outcome: Outcome) -> Outcome:
        """After a failure, try the ways that such a remote may take: appended, signed, or on a branch."""
        if outcome.verdict in (DONE, LOGIN, OVERSIZED, UNKNOWN) or outcome.about_secret:
            return outcome
        ledger, chain = self._ledger, self._chains[part]
        if outcome.verdict == FAILED and self._has_objects(part):  # the remote cannot be reached
            return outcome
        if not (listed := list_parcel_refs(self._store)).outcome.ok:
            return outcome
        tip = listed.tips.get(ledger.slot.ref(part), "")
        repo = self._packer.sealed_objects(part, chain)
        if repo.resolve(f"{chain.commit}^") != tip or outcome.verdict == FAILED:
            outcome = self._push_on(part, tip)
            ledger.appends |= outcome.ok and bool(tip) and len(chain.layers) == 1
        if outcome.about_signature and self._store.caller.terminal:
            ledger.signs = True
            outcome = self._push_on(part, tip)
        is_declined = outcome.verdict in (REFUSED, READ_ONLY) and not (outcome.about_secret or outcome.about_signature)
        if is_declined and part is Part.NOTES and not ledger.on_branch and self._move_to_branch(listed.tips):
            return Outcome(DONE)
        return outcome

    def _has_objects(self, part: Part) -> bool:
        repo = self._packer.sealed_objects(part, self._chains[part])
        return repo.run("rev-list", "--objects", "--quiet", self._chains[part].commit).ok

    def _push_on(self, part: Part, tip: str) -> Outcome:
        """Push the same layers as a child of the commit that the remote has, which needs no force."""
        chain = self._chains[part]
        repo = self._packer.sealed_objects(part, chain)
        if tip and not objects.present(repo, [tip]):
            source, terminal = remotes.state_source(repo), self._store.caller.terminal
            fetched = transfer.fetch(repo, source, self._ledger.slot.ref(part), terminal=terminal, while_silent=True)
            if not fetched.ok:
                return fetched
        if set(chain.layers) - objects.present(repo, chain.layers):
            self._ledger.chains.pop(part, None)
            return Outcome(FAILED, "this clone has lost its copy of the parcel, so the next send begins afresh")
        self._chains[part] = chain._replace(commit=self._packer.carrier(part, chain, tip))
        return self._push(part)[part]

    def _move_to_branch(self, tips: dict[str, str]) -> bool:
        ledger, chains = self._ledger, dict(self._chains)
        left = [ref for ref in tips if slot_of(ref) == ledger.slot]
        ledger.on_branch = True
        if not self._push_on(Part.NOTES, tips.get(ledger.slot.ref(Part.NOTES), "")).ok:
            ledger.on_branch, self._chains = False, chains
            return False
        ledger.spent += left
        self._was_in_doubt = True
        for part in chains.keys() - {Part.NOTES}:  # their messages, too, must tell CI to stay out
            self._chains[part] = chains[part]._replace(commit=self._packer.carrier(part, chains[part], ""))
        return True

    def _take_off_spent(self, delivered: Delivered) -> None:
        """The parts that the notes no longer name, and a parcel under an earlier key."""
        ledger = self._ledger
        gone = {ledger.slot.ref(Part(part)): Part(part) for part in ledger.chains if Part(part) not in self._chains}
        in_use = {ledger.slot.ref(part) for part in self._chains}
        refs = [ref for ref in dict.fromkeys([*ledger.spent, *gone]) if ref not in in_use]
        outcomes = remove_refs(self._store, dict.fromkeys(refs))
        # A ref that the remote will not give up is not tried for ever. It stays sealed, and no notes name it.
        ledger.spent = [ref for ref in refs if outcomes[ref].verdict in (FAILED, LOGIN, UNKNOWN)]
        for ref, part in gone.items():
            del ledger.chains[part]
            _drop_objects(self._store, part)
            if outcomes[ref].ok:
                delivered.removed.append(part)
            else:
                delivered.failures[part] = outcomes[ref]

    def _settle_doubt(self, delivered: Delivered) -> None:
        """The notes are there. A part that failed is tried again, and one that was lost before is still lost."""
        for part in delivered.failures if is_lost(self._store) else ():
            self._ledger.chains.pop(part, None)
        end_doubt(self._store)
        if not delivered.ok:
            doubt(self._store)

    def _record_code(self) -> None:
        ledger, code, built = self._ledger, self._contents.code, self._packer.built
        ledger.mark_of_no_code = code.mark if code and Part.CODE not in self._chains else None
        if built or not code:
            ledger.notes_of_code = list(built.notes) if built else []

    def _drop_unsent(self, part: Part, chain: Chain) -> None:
        """The next send packs anew, so a layer that keeps failing would pile up."""
        held = self._ledger.chains.get(part)
        if not held or held.folder != chain.folder:
            _drop_objects(self._store, part, but=held.folder if held else "")
        elif (blob := chain.layers[-1]) not in held.layers:
            remove_file(f"{folder_of(self._store)}/{chain.folder}/{blob[:2]}/{blob[2:]}")

    def _drop_earlier_chains(self, part: Part, chain: Chain) -> None:
        """Their commits are kept where this chain was appended to them, since a push walks the history."""
        if len(object_folders(self._store, part)) > 1:
            repo = self._packer.sealed_objects(part, chain)
            pack = f"{folder_of(self._store)}/{chain.folder}/pack/pack"
            if repo.run("pack-objects", "--quiet", pack, stdin=repo.run("rev-list", chain.commit).out).ok:
                _drop_objects(self._store, part, but=chain.folder)


def own_refs_on_remote(store: Store) -> transfer.Tips:
    """Ask the remote for this clone's parcel. A repo that was only renamed has it, and a new place does not."""
    ledger, listed = load_ledger(store), list_parcel_refs(store)
    own = {ref: tip for ref, tip in listed.tips.items() if ref in ledger.spent or slot_of(ref) == ledger.slot}
    return transfer.Tips(listed.outcome, own)


def take_off_own(store: Store) -> Outcome:
    """Take this clone's parcel off the remote."""
    if not (load_ledger(store).key_id and remotes.state_remote(store.repo)):
        return Outcome(DONE)
    with send_lock(store):
        ledger, own = load_ledger(store), own_refs_on_remote(store)
        outcomes = [own.outcome, *remove_refs(store, dict.fromkeys(own.tips)).values()]
        if failure := next((outcome for outcome in outcomes if not outcome.ok), None):
            return failure
        ledger.chains, ledger.spent, ledger.mark_of_no_code, ledger.notes_of_code = {}, [], None, []
        save_ledger(store, ledger)
        for part in Part:
            _drop_objects(store, part)
    return Outcome(DONE)


def _drop_objects(store: Store, part: Part, but: str = "") -> None:
    for folder in object_folders(store, part):
        if os.path.basename(folder) != but:
            remove_folder(folder)


def send_lock(store: Store) -> Lock:
    return Lock(f"{folder_of(store)}/lock", store.lock.seconds)


# Take refs of parcels off the remote. One that may not be deleted is emptied instead.


def take_off(store: Store, chosen: Iterable[Parcel]) -> Outcome:
    """Take other clones' parcels off the remote, but none that has changed since it was fetched."""
    receipts = [parcel.receipt for parcel in chosen]
    if not receipts:
        return Outcome(DONE)
    listed, names = list_parcel_refs(store), {receipt.slot.name for receipt in receipts}
    notes = {it.slot.ref(Part.NOTES): it.commit for it in receipts if it.slot.ref(Part.NOTES) in listed.tips}
    rest = {ref: tip for ref, tip in listed.tips.items() if (slot := slot_of(ref)) and slot.name in names}
    for leases in (notes, {ref: tip for ref, tip in rest.items() if ref not in notes}):
        outcomes = [listed.outcome, *remove_refs(store, leases).values()]
        if failure := next((outcome for outcome in outcomes if not outcome.ok), None):
            return failure
    with intake_lock(store):
        for receipt in receipts:
            drop_parcel(store, receipt)
    return Outcome(DONE)


def remove_refs(store: Store, leases: Mapping[str, str | None]) -> dict[str, Outcome]:
    """Each ref goes only if it is still at the commit that is given for it, or wherever it is for None."""
    repo, remote, terminal = store.repo, remotes.state_remote(store.repo), store.caller.terminal
    updates = [RefUpdate(ref, "", lease, is_tracked=False) for ref, lease in leases.items()]
    outcomes = transfer.push(repo, remote, updates, terminal=terminal)
    declined = [ref for ref, outcome in outcomes.items() if outcome.verdict in (REFUSED, READ_ONLY)]
    if declined and (listed := list_parcel_refs(store)).outcome.ok:
        for ref in declined:
            if ref not in listed.tips:
                outcomes[ref] = Outcome(DONE)
            elif leases[ref] in (None, listed.tips[ref]):
                outcomes[ref] = _empty(store, ref, listed.tips[ref])
    return outcomes


def _empty(store: Store, ref: str, tip: str) -> Outcome:
    """Replace the layers with a commit that has none, or else put one on top of them."""
    remote, terminal = remotes.state_remote(store.repo), store.caller.terminal
    with scratch_folder(store.private.tmp, "emptying") as folder:
        repo = layers.with_objects(store.repo, folder, [its for part in Part for its in object_folders(store, part)])

        def push(parent: str) -> Outcome:
            update = RefUpdate(ref, carrier(store, repo, {}, parent, ref), tip, is_tracked=False)
            return transfer.push(repo, remote, [update], terminal=terminal)[ref]

        if (outcome := push("")).verdict not in (REFUSED, READ_ONLY):
            return outcome
        fetched = transfer.fetch(repo, remotes.state_source(repo), ref, terminal=terminal, while_silent=True)
        return push(tip) if fetched.ok else outcome
