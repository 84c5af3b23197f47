"""What version 0.2.0 left readable on the remote: take it off once it is sealed, and read its code when asked to.

machine/upgrade.py takes it in first.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

from hyphae.errors import RecordError
from hyphae.git import remotes, transfer
from hyphae.git.commits import changes_between
from hyphae.git.repo import Repo
from hyphae.git.transfer import Outcome
from hyphae.machine.plain_state import is_users, plain_record
from hyphae.machine.upgrade import was_upgraded
from hyphae.parcel.intake import list_parcel_refs
from hyphae.parcel.ledger import clone_id
from hyphae.parcel.manifest import Manifest
from hyphae.parcel.outgoing import remove_refs
from hyphae.parcel.plain import PLAIN_REF, PlainCode, PlainParcel, fetch_plain_code, plain_author
from hyphae.parcel.received import parcels
from hyphae.records.shapes import ObjectId, from_json
from hyphae.records.writer import write_document
from hyphae.store.layout import BRANCHES, EVENTS, FRUITS, PARCELS, PATCHES, PROJECTS, is_content
from hyphae.store.notes import REMINDERS
from hyphae.store.seen import Saw
from hyphae.store.store import Store
from hyphae.system.files import file_id
from hyphae.text.lines import command, one_line, some_of
from hyphae.travel import advice
from hyphae.travel.publishing import OnStateRef
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import Lineage, State, Upstream, Work, WorkManifest
from hyphae.work.offers import Sender


def finish_upgrade(store: Store) -> None:
    """After a send that reached the remote whole, so that the sealed replacement of all this clone's is there."""
    machine, clone = store.identity.machine, clone_id(store)
    names = plain_files_of(store, machine, {clone})
    if (names or _with_own_paths(store)) and not (outcome := take_off_plain_state(store, names)).ok:
        store.report.notify(
            f"What the earlier version of hyphae sent is still readable on the remote ({outcome.reason}). "
            f"To try again: {advice.LEAVE}"
        )
    elif _may_be_purged(store) and store.seen.is_first_time("purge"):
        git, remote = advice.git_for(store), remotes.state_remote(store.repo)
        purge = command(f"{git} push --no-verify", remote, f":{store.state.ref}")
        purge += " && git hyphae status && git hyphae leave" if store.setup.is_side else ""
        store.report.notify(
            f"All your machines have upgraded. What they sent before is still readable in the history of "
            f"{store.state.ref}. To drop that history: {purge}"
        )


def plain_files_of(store: Store, machine: str, clones: set[str] | None = None) -> list[str]:
    """One of the user's machines' files on the state ref. Of its parcels' labels, only those of `clones` if given."""
    found, machine_id = [], file_id(machine, store.identity.author)
    for name in store.state.all_names():
        folder, _, rest = name.partition("/")
        if folder in (FRUITS, EVENTS, PATCHES):
            is_its = rest.partition("/")[0].removesuffix(".yaml") == machine_id
        elif folder == PARCELS:
            is_its = _clone_of(name) in clones if clones else _label(store, name).get("machine") == machine
        elif folder in (REMINDERS, BRANCHES):
            is_its = is_users(store, record := plain_record(store, name)) and record.get("machine") == machine
        else:
            is_its = False
        found += [name] if is_its else []
    return found


def take_off_plain_state(store: Store, names: list[str]) -> Outcome:
    """Remove these files from the state ref, and the parcels that those among them which are labels describe."""
    clones = {_clone_of(name) for name in names if name.startswith(PARCELS)}
    if clones and not (outcome := take_off_plain(store, clones)).ok:
        return outcome
    changes = dict.fromkeys(names) | _with_own_paths(store)
    for name, data in changes.items():
        store.state.write(name, data)

    def push(update: transfer.RefUpdate, options: Sequence[str] = ()) -> Outcome:
        remote = remotes.state_remote(store.repo)
        return transfer.push(store.repo, remote, [update], terminal=store.caller.terminal)[update.ref]

    return OnStateRef(store, changes, ()).publish(push).outcome


def _with_own_paths(store: Store) -> dict[str, bytes]:
    """With --side the projects stay on the state ref. These name this machine's paths, and are given without."""
    cleaned = {}
    for name in store.state.names(PROJECTS) if store.setup.is_side else []:
        record = plain_record(store, name)
        places = [place for place in record.get("places", []) if isinstance(place, dict)]
        others = [it for it in places if store.identity.is_elsewhere(it.get("machine", ""), it.get("author", ""))]
        if others != places:
            kept = {key: value for key, value in record.items() if key != "places"}
            edited = {"edited_at": record.get("timestamp", "")}
            cleaned[name] = write_document(kept | edited | ({"places": others} if others else {}))
    return cleaned


def _may_be_purged(store: Store) -> bool:
    """Whether every machine has taken its plain files off, and the ref has never held a colleague's."""
    state = store.state
    if not state.base or state.names(FRUITS) or state.names(PARCELS) or "purge" in store.seen.marks(Saw.WARNED):
        return False
    if not all(
        is_users(store, plain_record(store, name))
        for name in state.all_names()
        if name.endswith(".yaml") and is_content(name)
    ):
        return False
    log = ("log", "--no-show-signature", "--format=%an", state.base)
    had_fruits = store.repo.run(*log, "-1", "--", FRUITS).out
    return bool(had_fruits) and not any(map(store.identity.is_other_author, store.repo.run(*log).text.split("\n")))


def _clone_of(label: str) -> str:
    return os.path.basename(label).removesuffix(".json").partition("--")[2]


def _label(store: Store, name: str) -> dict[str, object]:
    """Empty for a colleague's."""
    return plain_record(store, name) if name.startswith(f"{PARCELS}/{plain_author(store)}--") else {}


# The code in a plain parcel.


@dataclass(frozen=True)
class PlainWork:
    serial: int
    head: ObjectId
    index: ObjectId
    work_tree: ObjectId
    commits: int
    files: int
    is_copy: bool
    lineage: Lineage
    intent_to_add: dict[str, str]
    filtered: list[str]
    remote: str
    remote_url: str
    remote_ref: str
    remote_tip: ObjectId
    has_upstream: bool
    stayed: list[str]


@dataclass(frozen=True)
class PlainManifest:
    machine: str
    project: str
    project_url: str
    root_commit: ObjectId
    prerequisites: dict[ObjectId, int]
    branches: dict[str, PlainWork]


class _PlainParcel(PlainParcel):
    def __init__(self, store: Store, code: PlainCode, plain: PlainManifest) -> None:
        time = max((work.serial for work in plain.branches.values()), default=0)
        project = (plain.project, plain.project_url, plain.root_commit)
        sealer = Manifest(code.clone, one_line(plain.machine, 100), store.identity.author, "", "", *project, 0, time)
        super().__init__(store, sealer, plain.prerequisites, code.bundle)
        self._plain = plain.branches
        self.works = {key: _work(work) for key, work in plain.branches.items()}

    def unpack(self, repo: Repo) -> None:
        """Version 0.2.0 stored a file byte for byte unless it named it as filtered."""
        super().unpack(repo)
        for key, plain in self._plain.items():
            changed = changes_between(repo, plain.index, plain.work_tree)
            self.works[key].raw[:] = [
                path for path, change in changed.items() if change.new and path not in plain.filtered
            ]


def plain_senders(store: Store) -> list[Sender]:
    """For `arrive --unverified`: the code that the user's name left in plain parcels, newest first. It fetches."""
    found, superseded = [], _sealing_clones(store)
    for code in (code for code in fetch_plain_code(store) if code.clone not in superseded):
        try:
            parcel = _PlainParcel(store, code, from_json(PlainManifest, json.loads(code.manifest)))
        except (RecordError, ValueError, RecursionError):
            store.report.notify(f"The unencrypted parcel {code.clone} is damaged, so it was not used.")
            continue
        found.append(Sender(parcel, WorkManifest(parcel.works, places=dict.fromkeys(list(parcel.works)[:1], "."))))
    return sorted(found, key=lambda sender: -sender.parcel.sealed_at)


def machines_with_plain_code(store: Store) -> list[str]:
    """Those whose labels show code that this clone has not taken over. It needs no network."""
    names = store.state.names(PARCELS) if was_upgraded(store) else []
    if not (labels := {_clone_of(name): label for name in names if (label := _label(store, name))}):
        return []
    take_overs, superseded = WorkLedger(store.here).take_overs() if store.here else {}, _sealing_clones(store)
    machines = []
    for clone, label in labels.items():
        try:
            branches = from_json(_Label, label).branches if clone not in superseded else {}
        except RecordError:
            continue
        taken = {key: take_over.lineage.get(clone, 0) for key, take_over in take_overs.items()}
        if any(work.serial > taken.get(key, 0) for key, work in branches.items()):
            machines.append(one_line(str(label.get("machine", clone)), 40))
    return list(dict.fromkeys(machines))


def plain_code_notice(store: Store) -> str:
    """For a person, never for an agent. Empty when no plain code waits."""
    if not (machines := machines_with_plain_code(store)):
        return ""
    return (
        f"An earlier version of hyphae left code that says it is from {some_of(machines)}, but cannot prove it. "
        "Upgrade there and run `git hyphae leave`, or take it as it is: git hyphae arrive --unverified"
    )


@dataclass(frozen=True)
class _Serial:
    serial: int


@dataclass(frozen=True)
class _Label:
    branches: dict[str, _Serial]


def _sealing_clones(store: Store) -> set[str]:
    """What lies unsealed under their ids is out of date, or forged."""
    return {clone_id(store), *(parcel.clone for parcel in parcels(store))}


def _work(plain: PlainWork) -> Work:
    return Work(
        State(plain.head, plain.index, plain.work_tree),
        serial=plain.serial,
        time=plain.serial,
        commits=plain.commits,
        files=plain.files,
        lineage=plain.lineage,
        is_copy=plain.is_copy,
        upstream=Upstream(plain.remote, plain.remote_url, plain.remote_ref, plain.remote_tip, plain.has_upstream),
        intent_to_add=plain.intent_to_add,
        raw=[],  # `unpack` fills it
        stayed=plain.stayed,
    )


def take_off_plain(store: Store, clones: set[str]) -> Outcome:
    """Under whichever name these clones sent."""
    listed = list_parcel_refs(store)
    refs = {ref: tip for ref, tip in listed.tips.items() if (match := PLAIN_REF.fullmatch(ref)) and match[2] in clones}
    return next((outcome for outcome in remove_refs(store, refs).values() if not outcome.ok), listed.outcome)
