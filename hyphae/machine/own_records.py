"""This clone's threads, nodes and projects that the remote's store lacks so far. They travel in its parcel."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.history.commit_changes import file_changes
from hyphae.git.repo import HEADS
from hyphae.git.status import Status
from hyphae.machine.fruits import Fruits
from hyphae.parcel.ledger import is_lost
from hyphae.places.copies import Copies, all_notes, covers, twin_name
from hyphae.places.flat_records import DELETIONS_PREFIX, deleted_records
from hyphae.records.capsule import Version, summarise_file
from hyphae.records.names import file_stem, name_from_file, name_key
from hyphae.records.reader import time_of
from hyphae.store.allowed_secrets import record_holds_secret, text_holds_secret
from hyphae.store.commit import Screening, uncommitted
from hyphae.store.journal import Journal
from hyphae.store.layout import ACTIVE, CONTENT_FOLDERS, HISTORY, KEEP, POLICY, SIDE_MARKER, STORE, is_content
from hyphae.store.notes import FRUIT_NOTE, RECORDS, REMINDERS
from hyphae.store.store import Store, first_symlink
from hyphae.store.visibility import note_unpushed
from hyphae.system.files import MIB, home_as_tilde, list_folder, load_json, read_file, save_json
from hyphae.threads.catalog import Catalog, in_folder
from hyphae.work.stays import THREADS, stay

if TYPE_CHECKING:
    from hyphae.results import Stay


class OwnRecords:
    """Files are named by their paths inside the store. Working them out changes nothing."""

    def __init__(self) -> None:
        self.records: dict[str, bytes] = {}  # for the parcel
        self.kept: dict[str, bytes] = {}  # this clone's copies, as they lay on disk
        self.to_keep: dict[str, bytes] = {}  # and as they should
        self.uncommitted: list[str] = []  # in this work tree, where records are tracked files
        self.for_state_ref: dict[str, bytes | None] = {}  # None is a removal
        self.held_back: list[Stay] = []  # for a secret, or because they cannot be read


def own_records(store: Store, status: Status | None = None, going: Collection[str] = ()) -> OwnRecords:
    """`status` is that of the store's repo, if it has been read. The commits `going` count as pushed."""
    found = OwnRecords()
    found.kept, found.uncommitted = kept_records(store), uncommitted(store, status)
    changes = store.state.changes(_edited_by_hand(store) if store.setup.is_side else [])
    for name, error in store.state.unreadable.items():
        cause = f"{store.display(store.state.path(name))} stays behind ({error.cause})."
        found.held_back.append(stay(THREADS, cause, "Shorten or remove it."))
    if not store.setup.is_side:
        found.for_state_ref = {name: None for name, data in changes.items() if data is None and not is_content(name)}
        found.records = found.to_keep = _of_tracked_store(store, found, going)
        return found
    fit = {SIDE_MARKER, *_fit(store, store.state.folder, list(filter(is_content, changes)), found)}
    found.for_state_ref = {name: data for name, data in changes.items() if name in fit or data is None}
    found.to_keep = _still_needed(store, found.kept)  # adopted from another clone, or from before `init --side`
    found.records = found.to_keep | {
        name: data for name, data in found.for_state_ref.items() if data and _is_record(name)
    }
    return found


def follow_later_saves(store: Store) -> list[str]:
    """With --side, replace each unsent record that the user has gone on with in another clone. Returns their names.

    Else this clone would publish words that were taken out there.
    """
    if not (store.setup.is_side and any(map(_is_record, store.state.unsent()))):
        return []
    state, others, changed = store.state, all_notes(store)[1:], []
    note_unpushed(store, others=others)
    for folder in filter(os.path.isdir, (notes.path(RECORDS) for notes in others)):
        closings = in_folder(store, folder, HISTORY)
        with store.lock:
            for name in filter(_is_record, state.unsent()):
                with contextlib.suppress(RecordError):
                    if (ours := state.read(name)) and (later := _later_file(store, folder, closings, name, ours)):
                        state.write(later, _read(folder, later) or ours)
                        if later != name:
                            state.write(name, None)
                        changed += [name, later]
    return changed


def _later_file(store: Store, folder: str, closings: list[Version], name: str, ours: bytes) -> str:
    """The file among another clone's records that was made from `ours`; empty if there is none."""
    state, theirs = store.state, _read(folder, name)
    if theirs == ours or not (theirs or closings):
        return ""
    if name.startswith(ACTIVE):
        version = Version(summarise_file(ours, name), name)
        if theirs and Version(summarise_file(theirs, name), name).is_based_on(version):
            return name
        for closing in (one for one in closings if one.key == version.key and not theirs):
            if (closing.is_based_on(version) or closing.stamp == version.stamp) and not state.read(closing.file):
                return closing.file
    # A node, or an edit by hand, names no source. But what the ref had before it was deleted holds nothing of ours.
    if not (theirs and state.lost_base and state.base and time_of(theirs) >= time_of(ours)):
        return ""
    before, now = (store.repo.resolve(f"{commit}:{name}") for commit in (state.lost_base, state.base))
    return name if before == state.blob_id(ours) and not now else ""


def keep_only(store: Store, records: dict[str, bytes], before: dict[str, bytes]) -> None:
    """Make `records` this clone's copies. One that a save has changed since `before` was read stays as it is."""
    if records != before:
        with store.lock:
            present = kept_records(store)
            for name in {*records, *before}:
                if records.get(name) != before.get(name) == present.get(name):
                    store.keep(name, records.get(name))


def kept_records(store: Store) -> dict[str, bytes]:
    folder = store.private.kept
    names = (f"{part}/{file}" for part in CONTENT_FOLDERS for file in list_folder(f"{folder}/{part}"))
    return {name: data for name in names if _is_record(name) and (data := _read(folder, name))}


def not_in_parcel(store: Store, records: dict[str, bytes]) -> list[str]:
    """Those that the parcel on the remote lacks."""
    sent = _in_parcel(store) if records else {}
    return [name for name, data in records.items() if sent.get(name) != objects.object_id(store.repo, data)]


def _in_parcel(store: Store) -> dict[str, str]:
    return {} if is_lost(store) else load_json(store.private.records_sent)


def mark_in_parcel(store: Store, records: dict[str, bytes], notes: dict[str, str]) -> None:
    """`notes` are the `written_notes` from before the parcel was packed."""
    marks = {name: objects.object_id(store.repo, data) for name, data in records.items()} | notes
    if marks != load_json(store.private.records_sent):
        save_json(store.private.records_sent, marks)


def written_notes(store: Store) -> dict[str, str]:
    """A digest of each note that holds the user's own words."""
    words = {name: store.notes.read(name) or b"" for name in store.notes.names(REMINDERS)}
    if (fruit := Fruits(store).own()) and (texts := [fruit.written[key] for key in ("priorities", "working_memory")]):
        words |= {FRUIT_NOTE: "\0".join(texts).encode("utf-8", "replace")} if any(texts) else {}
    return {name: objects.object_id(store.repo, data) for name, data in words.items()}


def unsent_notes(store: Store) -> list[str]:
    sent = _in_parcel(store)
    return [name for name, digest in written_notes(store).items() if sent.get(name) != digest]


def on_no_remote(store: Store, found: OwnRecords) -> list[str]:
    """The records that exist only here: neither in the parcel nor on a pushed branch."""
    names = not_in_parcel(store, found.records)
    pushed = {one.new for one in file_changes(store.repo, ["--max-count=200", "--remotes"], STORE)} if names else set()
    return [name for name in names if objects.object_id(store.repo, found.records[name]) not in pushed]


def _of_tracked_store(store: Store, found: OwnRecords, going: Collection[str]) -> dict[str, bytes]:
    """The kept copies, with what was typed by hand in any work tree, or committed on a branch that was never pushed."""
    records = dict(found.kept)
    for root in store.repo.work_trees():
        folder = f"{root}/{STORE}"
        changed = found.uncommitted if root == store.repo.root else _uncommitted_in(store, root)
        fit = set(_fit(store, folder, changed, found))
        for name in filter(_is_record, dict.fromkeys([*changed, *records])):
            if (data := _read(folder, name)) and (
                name in fit or (name not in changed and _is_clean(store, name, data, records))
            ):
                _add(records, name, data, root if name in changed else "")
    for name, data in _in_unpushed_commits(store, going).items():
        if name not in records and _is_clean(store, name, data, records):
            records[name] = data
    return _still_needed(store, _vanished(store, records) | records)


def _vanished(store: Store, records: dict[str, bytes]) -> dict[str, bytes]:
    """The last saves that are nowhere any more, as after a force-push. A `git rm` leaves them in history, and holds."""
    journal = Journal(store.private, "threads")
    open_names = (str(name) for name, _, is_open in journal.latest().values() if is_open)
    files = {name: f"{ACTIVE}/{file_stem(name)}.yaml" for name in open_names}
    if all(file in records or os.path.exists(f"{store.folder}/{file}") for file in files.values()):
        return {}
    from hyphae.threads.listing import vanished

    names = vanished(store, Catalog(store))
    return {files[name]: data for name in names for data in journal.versions(name_key(name))[:1]}


def _add(records: dict[str, bytes], name: str, data: bytes, work_tree: str) -> None:
    """Take a work tree's version in place of the kept one. With `work_tree`, a version of its own is kept beside."""
    kept = records.get(name, data)
    with contextlib.suppress(RecordError):
        if kept == data or time_of(kept) == time_of(data) or covers(name, data, kept):
            records[name] = data
        elif work_tree and not covers(name, kept, data):
            records[twin_name(name, work_tree)] = data


def _still_needed(store: Store, records: dict[str, bytes]) -> dict[str, bytes]:
    """Leave out what is published or deleted, and a thread that a later save or closing was made from."""
    records = Copies(store).unpublished(records) if records else {}
    capsules = {name for name in records if name.startswith((ACTIVE, HISTORY))}
    deleted = deleted_records(store) if records.keys() - capsules else {}
    ended = set()
    for name in (name for name in records.keys() - capsules if deleted and DELETIONS_PREFIX not in name):
        record_id = name_from_file(os.path.basename(name)).partition("-")[0]
        with contextlib.suppress(RecordError):
            ended |= {name} if record_id in deleted and time_of(records[name]) <= deleted[record_id] else set()
    if any(name.startswith(ACTIVE) for name in capsules):
        catalog = Catalog(store)
        for versions in catalog.versions.values():
            later = [other for other in versions if other.closed_at or not store.identity.is_other_author(other.author)]
            for version in (one for one in versions if one.file in capsules and not one.closed_at):
                is_replaced = any(
                    other.is_based_on(version) or (other.closed_at and other.stamp == version.stamp) for other in later
                )
                ended |= {version.file} if is_replaced and catalog.content(version) == records[version.file] else set()
    return {name: data for name, data in records.items() if name not in ended}


def _uncommitted_in(store: Store, root: str) -> list[str]:
    try:
        return uncommitted(store.in_work_tree(root)) if os.path.isdir(f"{root}/{STORE}") else []
    except HyphaeError:
        return []  # the fruit names a work tree that cannot be read


def _in_unpushed_commits(store: Store, going: Collection[str]) -> dict[str, bytes]:
    repo, refs = store.repo, store.repo.refs()
    pushed = {commit for ref, commit in refs.items() if ref.startswith("refs/remotes/")}
    if not (tips := sorted({commit for ref, commit in refs.items() if ref.startswith(HEADS)} - {*pushed, *going})):
        return {}

    def latest() -> dict[str, str]:
        changes = reversed(file_changes(repo, [*tips, "--not", "--remotes"], STORE))
        return {change.path[len(STORE) + 1 :]: change.new for change in changes}

    changed = store.cache.remember("unpushed-records", (tips, sorted(pushed)), latest)
    wanted = {name: blob for name, blob in changed.items() if blob and _is_record(name)}
    blobs = objects.read_blobs(repo, list(set(wanted.values())), MIB)
    return {name: data for name, blob in wanted.items() if (data := blobs.get(blob))}


def _edited_by_hand(store: Store) -> list[str]:
    """The files of the state folder that differ from what was sent."""
    state, repo = store.state, store.repo
    sent = store.cache.remember("state-files", state.base, lambda: objects.list_files(repo, state.base))
    edited = [POLICY] if os.path.exists(state.path(POLICY)) else []
    for part in (part for part in CONTENT_FOLDERS if os.path.isdir(state.path(part))):
        blobs, _ = store.cache.scan(
            "blobs", state.path(part), lambda file: _is_record(f"{ACTIVE}/{file}"), lambda data, _: state.blob_id(data)
        )
        edited += [f"{part}/{file}" for file, blob in blobs.items() if sent.get(f"{part}/{file}") != blob]
    return edited


def _fit(store: Store, folder: str, names: list[str], found: OwnRecords) -> list[str]:
    screening, repo = Screening(store, folder, names), home_as_tilde(store.repo.root)
    found.held_back += [stay(THREADS, cause, remedy, repo=repo, count=1) for cause, remedy in screening.held_back()]
    return screening.fit


def _is_clean(store: Store, name: str, data: bytes, records: dict[str, bytes]) -> bool:
    """For a committed file. It travels with the user's own commit, so leaving it out needs no word."""
    if records.get(name) == data:
        return True
    try:
        time_of(data)
    except RecordError:
        return False
    return not (text_holds_secret(store, os.path.basename(name)) or record_holds_secret(store, data))


def _is_record(name: str) -> bool:
    return is_content(name) and name not in (KEEP, POLICY)


def _read(folder: str, name: str) -> bytes | None:
    try:
        return None if first_symlink(folder, name) else read_file(f"{folder}/{name}")
    except RecordError:
        return None  # whoever lists or commits the file names it
