"""resolve, and the merge driver: end git's conflicts in the store, and touch nothing else."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.process import encode
from hyphae.git.repo import Repo
from hyphae.records.merge import split_conflict
from hyphae.store.files import MIB, list_folder, read_file, remove_file, too_large, write_file
from hyphae.store.layout import ACTIVE, CONTENT_FOLDERS, FRUIT, HISTORY, POLICY, STORE, TAG, is_content
from hyphae.store.merging import fold_into_closing, merge_versions
from hyphae.store.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.results import Resolved

    Stages = tuple[bytes | None, bytes | None, bytes | None]


def run_merge_driver(base_file: str, our_file: str, their_file: str, path: str) -> None:
    """Merge as git's driver does, into `our_file`. A RecordError leaves it to git's own text merge."""
    base, ours, theirs = (read_file(file) or b"" for file in (base_file, our_file, their_file))
    merged = _merge_both(path.removeprefix(STORE + "/"), base or None, ours, theirs)
    write_file(os.path.abspath(our_file), merged, durable=False)


def resolve(store: Store) -> Resolved:
    with store.lock:
        unmerged = _unmerged(store.repo)
        done = [name for name in sorted(unmerged, reverse=True) if _settle(store, name, unmerged[name])]
        changed = _settle_markers(store, set(unmerged))
    if left := sorted(set(unmerged) - set(done)):
        raise HyphaeError(
            f"These could not be merged: {', '.join(f'{STORE}/{name}' for name in left)}.",
            "Edit them, then git add them. Both versions are in git's index.",
            files=[f"{STORE}/{name}" for name in done],
        )
    operation = store.repo.operation()
    others = bool(store.repo.run("ls-files", "--unmerged").out)
    step = ("git commit" if operation == "merge" else f"git {operation} --continue") if operation else ""
    return {
        "status": "resolved",
        "files": [f"{STORE}/{name}" for name in sorted(done + changed)],
        "next": f"settle your own conflicts, then {step or 'git add them'}" if others else step,
    }


def _unmerged(repo: Repo) -> dict[str, list[str]]:
    """The blobs of base, ours and theirs for each conflicted file of the store."""
    stages: dict[str, list[str]] = {}
    for field in repo.must("ls-files", "--unmerged", "-z", "--", STORE).fields:
        entry, _, path = field.partition("\t")
        _, blob, stage = entry.split(" ")
        stages.setdefault(path.removeprefix(STORE + "/"), ["", "", ""])[int(stage) - 1] = blob
    return stages


def _settle(store: Store, name: str, stage_blobs: list[str]) -> bool:
    try:
        blobs = objects.read_blobs(store.repo, [blob for blob in stage_blobs if blob], MIB)
        if None in blobs.values():
            raise too_large()
        base, ours, theirs = (blobs.get(blob) for blob in stage_blobs)
        edited = read_file(f"{store.folder}/{name}")
        if edited and None not in (ours, theirs) and edited not in (ours, theirs) and not split_conflict(edited):
            written: dict[str, bytes | None] = {name: edited}  # the user has merged it by hand already
        else:
            written = _merge(store, name, (base, ours, theirs))
        for path, data in written.items():
            _put(store, path, data)
    except RecordError as error:
        store.report(f"{store.folder}/{name}", error)
        return False
    paths = "".join(f"{STORE}/{path}\0" for path in written)
    store.repo.must("update-index", "--add", "--remove", "-z", "--stdin", stdin=encode(paths))
    return True


def _merge(store: Store, name: str, stages: Stages) -> dict[str, bytes | None]:
    base, ours, theirs = (_without_markers(name, data) for data in stages)
    merged = ours or theirs if ours is None or theirs is None else _merge_both(name, base, ours, theirs)
    removed_on_one_side = name.startswith(ACTIVE + "/") and None in (ours, theirs) and is_content(name)
    if merged and removed_on_one_side and (folded := fold_into_closing(base, merged, _closed_files(store, name))):
        return {folded[0]: folded[1], name: None}
    return {name: merged}


def _merge_both(name: str, base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    if name in (FRUIT, TAG):  # tracked in an older store; a snapshot is not merged
        return max(ours, theirs, key=lambda data: (_time_in(data), data))
    if not is_content(name):
        raise RecordError("hyphae does not know this file")
    return merge_versions(name, base, ours, theirs) or b""


def _closed_files(store: Store, active: str) -> dict[str, bytes]:
    stem = os.path.splitext(os.path.basename(active))[0].casefold()
    names = [
        f"{HISTORY}/{name}" for name in list_folder(f"{store.folder}/{HISTORY}") if name.casefold().startswith(stem)
    ]
    return {name: data for name in names if is_content(name) and (data := read_file(f"{store.folder}/{name}"))}


def _settle_markers(store: Store, skip: set[str]) -> list[str]:
    """Files whose markers a clone with no driver committed."""
    changed = []
    folders = [folder for folder in CONTENT_FOLDERS if not os.path.islink(f"{store.folder}/{folder}")]
    names = [f"{folder}/{name}" for folder in folders for name in list_folder(f"{store.folder}/{folder}")]
    for name in filter(is_content, [*names, POLICY] if not os.path.islink(store.folder) else []):
        try:
            data = None if name in skip else read_file(f"{store.folder}/{name}")
            if (merged := _without_markers(name, data)) != data:
                _put(store, name, merged)
                changed.append(name)
        except RecordError as error:
            store.report(f"{store.folder}/{name}", error)
    return changed


def _without_markers(name: str, data: bytes | None) -> bytes | None:
    sides = split_conflict(data) if data and b"<<<<<<<" in data and is_content(name) else None
    return merge_versions(name, *sides) if sides else data


def _put(store: Store, name: str, data: bytes | None) -> None:
    path = store.ignored_path(name)  # in the work tree, whatever the set-up
    if data is None:
        remove_file(path)
    else:
        write_file(path, data)


def _time_in(data: bytes) -> int:
    from hyphae.records.reader import read_document
    from hyphae.records.times import parse_time

    return parse_time(str(read_document(data).get("timestamp", "")))
