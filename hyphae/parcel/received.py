"""The parcels of the user's other clones. Each is verified once and kept as plain files, so a reader needs no cipher.

`received/CLONE/` holds a parcel's manifest, notes and conversations. `incoming/` holds the objects that they were
unpacked from, and what has been seen of each ref and clone.
"""

import contextlib
import dataclasses
import functools
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hyphae.errors import HyphaeError, RecordError, explain
from hyphae.git import objects, remotes, transfer
from hyphae.git.outcome import DONE, Outcome
from hyphae.git.repo import Repo
from hyphae.parcel import layers
from hyphae.parcel.contents import Part
from hyphae.parcel.key import mark_shared, reading_keys
from hyphae.parcel.ledger import clone_id, doubt, load_ledger
from hyphae.parcel.manifest import LargePart, Manifest, is_for_this_repo, is_of_this_project, read_manifest
from hyphae.parcel.remote import Slot, list_parcel_refs, notes_patterns, pulled_notes, slot_of
from hyphae.parcel.removal import remove_refs
from hyphae.parcel.seal import Flaw, RefusedError
from hyphae.records.shapes import from_json
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde, list_folder, load_json, read_text, remove_file, save_json, write_file
from hyphae.system.lock import Lock
from hyphae.text.lines import command, shell_word

NO_PART = LargePart("")


@dataclass(frozen=True)
class Receipt:
    """A verified manifest, and where it came from."""

    manifest: Manifest
    slot: Slot
    commit: str


class Parcel:
    def __init__(self, store: Store, receipt: Receipt) -> None:
        self._store, self.receipt = store, receipt
        manifest = receipt.manifest
        self.clone, self.machine, self.author = manifest.clone, manifest.machine, manifest.author
        self.project, self.project_url, self.root_commit = manifest.project, manifest.project_url, manifest.root_commit
        self.sealed_at, self.key_id = manifest.sealed_at, receipt.slot.key_id
        self.folder = Path(store.private.received, self.clone, Part.NOTES)
        self.conversations_folder = self.folder.parent / Part.CONVERSATIONS
        self.has_code, self.has_conversations = Part.CODE in manifest.parts, Part.CONVERSATIONS in manifest.parts
        code = manifest.parts.get(Part.CODE, NO_PART)
        self.tips, self.prerequisites = code.tips, code.prerequisites

    @functools.cached_property
    def in_this_project(self) -> bool:
        return is_of_this_project(self.receipt.manifest, self._store)

    @property
    def refs(self) -> list[str]:
        """Only for showing."""
        return [self.receipt.slot.ref(Part(part)) for part in (Part.NOTES, *self.receipt.manifest.parts)]

    def note(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None


@dataclass
class Sightings:
    pulled: dict[str, str] = field(default_factory=dict)  # by ref, the commit of a pull that has been looked at
    fetched: list[str] = field(default_factory=list)  # the commits that hyphae's last fetch found
    counters: dict[str, int] = field(default_factory=dict)  # by clone, the highest. It outlives the clone's parcel
    refused: dict[str, str] = field(default_factory=dict)  # by ref, the flaw's name


def parcels(store: Store) -> list[Parcel]:
    """Newest first, with no network. Notes that a pull has brought since the last look are opened first."""
    open_pulled(store)
    own = clone_id(store)
    found = [Parcel(store, receipt) for receipt in _receipts(store) if receipt.manifest.clone != own]
    return sorted(found, key=lambda parcel: -parcel.sealed_at)


def refusals(store: Store) -> list[RefusedError]:
    """For each parcel on the remote that was refused at the last look."""
    return [_refusal(store, ref, Flaw[flaw]) for ref, flaw in _sightings(store).refused.items()]


def pulled_tips(store: Store) -> list[str]:
    """The commits of notes that the hooks may meet, and that `parcels` has looked at or will."""
    return [*pulled_notes(store).values(), *_sightings(store).fetched]


def open_pulled(store: Store) -> None:
    pulled = pulled_notes(store)
    if pulled and pulled.items() - _sightings(store).pulled.items():
        try:
            with intake_lock(store):
                intake = _Intake(store)
                store.repo.forget_refs()  # another process may have opened a later pull while this one waited
                pulled = pulled_notes(store)
                intake.take(dict(pulled.items() - intake.seen.pulled.items()), pulled)
        except (HyphaeError, OSError) as error:  # as in a read-only sandbox
            store.report.notify(f"The news that the last pull brought has not been opened. {explain(error)}")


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
        self._store, self._pulled, self._receipts = store, pulled_notes(store), _receipts(store)
        self._own, self.patterns = load_ledger(store), notes_patterns()
        self.known = objects.present(store.repo, _sightings(store).fetched)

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
        self.store, self.keys, self.seen = store, reading_keys(), _sightings(store)
        self.own = load_ledger(store)
        self.receipts = {receipt.slot.name: receipt for receipt in _receipts(store)}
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
            self.seen.refused, self.seen.fetched = {}, list(tips.values())
            for name in self.receipts.keys() - by_name.keys() - self.overtaken:
                _drop(self.store, self.receipts[name])
        for name in sorted(by_name.keys() - {self.own.slot_name} - self.overtaken):
            self._take_slot(by_name[name])
        self.seen.pulled = pulled
        save_json(f"{self.store.private.incoming}/seen.json", dataclasses.asdict(self.seen))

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
                self.store.report.notify(str(_refusal(self.store, ref, flaw)))

    def _open(self, slot: Slot, commit: str) -> None:
        store, before = self.store, self.receipts.get(slot.name)
        if before and before.commit == commit:
            return
        _fill_partial_clone(store.repo, commit)
        if not (chain := layers.list_layers(store.repo, commit)):  # emptied, where it could not be deleted
            if before and before.slot == slot:
                _drop(store, self.receipts.pop(slot.name))
            return
        unpacked = Unpacked(store, store.repo, slot, Part.NOTES)
        start = unpacked.resume_at(chain)
        opened = list(layers.open_layers(store.repo, self.keys, slot, Part.NOTES, chain, min(start, len(chain) - 1)))
        manifest = read_manifest(opened[-1][0])
        if manifest.counter < self.seen.counters.get(manifest.clone, 0):
            if any(it.manifest.clone == manifest.clone and it.slot.key_id != slot.key_id for it in _receipts(store)):
                return  # the clone has sealed anew with a later key, and this one could not be taken off
            raise RefusedError(Flaw.REPLAYED)
        if not (before and before.manifest.repo_url == manifest.repo_url) and not is_for_this_repo(
            manifest, store.repo
        ):
            raise RefusedError(Flaw.OTHER_REPO)
        receipt = Receipt(manifest, slot, commit)
        parcel = Parcel(store, receipt)
        repo = unpacked.add(chain, (pack for _, pack in opened) if start < len(chain) else ())
        layers.write_files(repo, manifest.notes, parcel.folder)
        save_json(str(parcel.folder.with_name("receipt.json")), dataclasses.asdict(receipt))
        self.receipts[slot.name], self.seen.counters[manifest.clone] = receipt, manifest.counter
        for part in {Part.CONVERSATIONS, Part.CODE}.difference(manifest.parts):
            _drop_part(store, receipt, part)
        if manifest.machine != store.identity.machine:
            mark_shared(next(key for key in self.keys if key.id == slot.key_id))


class Unpacked:
    """The objects of one part's layers, as far as they have been verified and unpacked."""

    def __init__(self, store: Store, repo: Repo, slot: Slot, part: Part) -> None:
        self._repo, self.folder = repo, Path(store.private.incoming, slot.name, part)
        self._list = self.folder / "layers"
        self.layers = read_text(str(self._list)).split()

    def resume_at(self, chain: list[str]) -> int:
        """How many of a chain's layers are here already."""
        shared = min(len(chain), len(self.layers))
        return shared if chain[:shared] == self.layers[:shared] else 0

    def add(self, chain: list[str], packs: Iterable[bytes]) -> Repo:
        """`packs` are those of the layers from `resume_at` on. Returns the repo that can read them."""
        if not (start := self.resume_at(chain)):
            shutil.rmtree(self.folder, ignore_errors=True)
        repo = layers.with_objects(self._repo, self.folder)
        try:
            for pack in packs:
                layers.store_pack(repo, pack)
        except HyphaeError:
            remove_file(str(self._list))  # objects may have been lost, so the next try starts from the first layer
            raise
        if start < len(chain):
            write_file(str(self._list), "\n".join(chain), durable=False)
        return repo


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
            _drop(store, receipt)
    return Outcome(DONE)


def _fill_partial_clone(repo: Repo, commit: str) -> None:
    """A partial clone fetches notes without their layers. Get them all at once, and not one by one as git would."""
    if repo.config.flag(f"remote.{remotes.state_remote(repo)}.promisor"):
        listed = repo.run("rev-list", "--objects", "--missing=print", "--no-walk", commit).text.split("\n")
        missing = [line[1:] for line in listed if line.startswith("?")][: layers.MOST_LAYERS + 1]
        if missing and not (outcome := transfer.fetch_missing(repo, remotes.state_remote(repo), missing)).ok:
            raise HyphaeError(
                f"Could not fetch your other machines' news ({outcome.reason}).", "Run: git hyphae status"
            )


def sealed_folder(store: Store, slot: Slot, part: Part) -> Path:
    return Path(store.private.incoming, slot.name, f"{part}-sealed")


def _refusal(store: Store, ref: str, flaw: Flaw) -> RefusedError:
    """It names a machine only if an earlier parcel at that ref has proved whose it is."""
    for receipt in _receipts(store):
        if receipt.slot.ref(Part.NOTES) == ref:
            return RefusedError(flaw, f"The parcel from {receipt.manifest.machine}")
    git = f"git -C {shell_word(home_as_tilde(store.repo.root))}" if store.is_home else "git"
    removal = command(f"{git} push --no-verify", remotes.state_remote(store.repo), f":{ref}")
    remedy = f"A machine of yours would send it again with `git hyphae leave`. To take it off: {removal}"
    return RefusedError(flaw, "A parcel on the remote", remedy)


def _receipts(store: Store) -> list[Receipt]:
    found = []
    for clone in list_folder(store.private.received):
        with contextlib.suppress(RecordError):  # one that was cut short is opened again by the next fetch
            found.append(from_json(Receipt, load_json(f"{store.private.received}/{clone}/receipt.json")))
    return found


def _sightings(store: Store) -> Sightings:
    try:
        return from_json(Sightings, load_json(f"{store.private.incoming}/seen.json"))
    except RecordError:
        return Sightings()


def _drop(store: Store, receipt: Receipt) -> None:
    shutil.rmtree(Path(store.private.received, receipt.manifest.clone), ignore_errors=True)
    shutil.rmtree(Path(store.private.incoming, receipt.slot.name), ignore_errors=True)


def _drop_part(store: Store, receipt: Receipt, part: Part) -> None:
    files = Path(store.private.received, receipt.manifest.clone, part)
    remove_file(f"{files}.layer")
    for folder in (
        files,
        Path(store.private.incoming, receipt.slot.name, part),
        sealed_folder(store, receipt.slot, part),
    ):
        shutil.rmtree(folder, ignore_errors=True)


def intake_lock(store: Store) -> Lock:
    return Lock(f"{store.private.incoming}/lock", store.lock.seconds)
