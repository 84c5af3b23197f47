"""resolve, and the merge driver: end git's conflicts in the store, and touch nothing else."""

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.records.capsule import read_capsule
from hyphae.records.names import file_stem, name_from_file, name_key
from hyphae.records.reader import split_conflict, time_of
from hyphae.results import Resolved
from hyphae.store.layout import ACTIVE, CONTENT_FOLDERS, FRUIT, HISTORY, KEEP, POLICY, STORE, TAG, is_content
from hyphae.store.merging import as_two_threads, merge_versions, reconcile, steps_notice
from hyphae.store.store import Store, first_symlink
from hyphae.system.child_process import encode
from hyphae.system.files import MIB, read_file, remove_file, write_file

Stages = tuple[bytes | None, bytes | None, bytes | None]


def run_merge_driver(base_file: str, our_file: str, their_file: str, path: str) -> str:
    """Merge as git's driver does, into `our_file`, and return what to tell the user, if anything.

    A RecordError leaves it to git's own text merge.
    """
    name = path.removeprefix(STORE + "/")
    base, ours, theirs = (_without_markers(name, read_file(file)) or b"" for file in (base_file, our_file, their_file))
    if os.path.isdir(STORE) and (apart := as_two_threads(name, base or None, ours, theirs)):
        # A driver can give git only one file. The other stays uncommitted, like a thread that was just saved.
        for file, data in apart.items():
            if first_symlink(STORE, file):
                raise RecordError("its folder is a symlink, which hyphae never follows")
            write_file(os.path.abspath(our_file if file == name else f"{STORE}/{file}"), data or b"")
        return f"Two threads were begun under one name, so the later one is now in {STORE}/{next(iter(apart))}."
    merged = _merge_both(name, base or None, ours, theirs)
    write_file(os.path.abspath(our_file), merged, durable=False)
    return steps_notice(name, merged, ours, theirs)


def resolve(store: Store) -> Resolved:
    """Merge and stage the store's conflicted files, and say what to type next."""
    with store.lock:
        unmerged = conflicts(store)
        wanted = {blob for conflict in unmerged.values() for blob in (*conflict.sides, *conflict.staged) if blob}
        blobs = objects.read_blobs(store.repo, list(wanted), MIB)
        # history/ comes before active/, so that a closing is there to be found.
        done = [
            name for name in sorted(unmerged, reverse=True) if _resolve_file(store, name, unmerged[name].sides, blobs)
        ]
        changed = _mend_committed_markers(store, set(unmerged))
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


def _resolve_file(store: Store, name: str, versions: list[str], blobs: dict[str, bytes | None]) -> bool:
    """Merge and stage one file, and say whether that worked.

    `blobs` holds the versions of every conflict, since git may have put one file's lines into another.
    """
    try:
        if any(blob and blobs.get(blob) is None for blob in versions):
            raise RecordError("one of its versions is missing, or over the limit of 1 MiB")
        base, ours, theirs = (blobs.get(blob) for blob in versions)
        if typed := _edited_by_hand(store.ignored_path(name), [data or b"" for data in blobs.values()]):
            if sides := split_conflict(typed):
                _, ours, theirs = sides
            elif ours is None or theirs is None:
                ours, theirs = typed, None
            else:
                ours = theirs = typed  # the user has merged it by hand already
        written = _merge(store, name, (base, ours, theirs))
        for path, data in written.items():
            _put(store, path, data)
            if notice := steps_notice(path, data, *(_without_markers(name, side) for side in (ours, theirs))):
                store.report.notify(notice)
    except RecordError as error:
        store.report_unreadable(f"{store.folder}/{name}", error)
        return False
    paths = "".join(f"{STORE}/{path}\0" for path in written)
    store.repo.must("update-index", "--add", "--remove", "-z", "--stdin", stdin=encode(paths))
    return True


def _edited_by_hand(path: str, versions: list[bytes]) -> bytes | None:
    """The file in the work tree, if the user has edited it since git stopped."""
    data = read_file(path)
    if not data:
        return None
    lines, known = data.splitlines(), [version.splitlines() for version in versions]
    if not split_conflict(data):
        return None if lines in known else data
    is_new = set(lines).difference(*known)
    return (
        data if any(not line.startswith((b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")) for line in is_new) else None
    )


def _merge(store: Store, name: str, stages: Stages) -> dict[str, bytes | None]:
    base, ours, theirs = (_without_markers(name, data) for data in stages)
    if ours is None or theirs is None:
        return reconcile(name, base, ours, theirs, closings=lambda: _closed_files(store, name))
    if apart := _wrongly_paired(store, name, ours, theirs) or as_two_threads(name, base, ours, theirs):
        return apart
    return {name: ours if ours == theirs else _merge_both(name, base, ours, theirs)}


def _wrongly_paired(store: Store, name: str, *sides: bytes) -> dict[str, bytes | None]:
    """Give each side a file of its own if they are two different threads; else return nothing."""
    folder, _, file = name.partition("/")
    if folder not in (ACTIVE, HISTORY) or not is_content(name) or name == KEEP:
        return {}
    threads = {read_capsule(data, file)["thread_name"]: data for data in sides}
    if len(set(map(name_key, threads))) == 1:
        return {}
    stays, moves = sorted(threads, key=lambda thread: (name_key(thread) != name_key(name_from_file(file)), thread))
    stem = f"{folder}/{file_stem(moves)}"
    free = f"{stem}-{os.urandom(2).hex()}" if os.path.lexists(f"{store.folder}/{stem}.yaml") else stem
    return {f"{free}.yaml": threads[moves], name: threads[stays]}


def _merge_both(name: str, base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    if name in (FRUIT, TAG):  # tracked in an older store; a snapshot is not merged
        return max(ours, theirs, key=lambda data: (time_of(data), data))
    if not is_content(name):
        raise RecordError("hyphae does not know this file")
    return merge_versions(name, base, ours, theirs) or b""


def _closed_files(store: Store, active: str) -> dict[str, bytes]:
    stem = os.path.splitext(os.path.basename(active))[0].casefold()
    names = [
        f"{HISTORY}/{name}" for name in store.list_files(store.folder, HISTORY) if name.casefold().startswith(stem)
    ]
    paths = {name: store.ignored_path(name) for name in names if is_content(name)}
    return {name: data for name, path in paths.items() if (data := read_file(path))}


def _mend_committed_markers(store: Store, skip: set[str]) -> list[str]:
    """Merge the files that a clone with no driver committed with conflict markers in them. Returns their names."""
    changed = []
    names = [f"{part}/{name}" for part in CONTENT_FOLDERS for name in store.list_files(store.folder, part)]
    for name in filter(is_content, [*names, POLICY] if not os.path.islink(store.folder) else []):
        try:
            data = None if name in skip else read_file(f"{store.folder}/{name}")
            if sides := _sides_in(name, data):
                for path, merged in reconcile(name, *sides).items():
                    _put(store, path, merged)
                    changed.append(path)
        except RecordError as error:
            store.report_unreadable(f"{store.folder}/{name}", error)
    return changed


def _without_markers(name: str, data: bytes | None) -> bytes | None:
    """A file with the sides of any conflict markers in it merged."""
    return merge_versions(name, *sides) if (sides := _sides_in(name, data)) else data


def _sides_in(name: str, data: bytes | None) -> tuple[bytes | None, bytes, bytes] | None:
    """Base, ours and theirs of a file with conflict markers."""
    if not (data and b"<<<<<<<" in data and is_content(name) and (sides := split_conflict(data))):
        return None
    return sides[0], _without_markers(name, sides[1]) or b"", _without_markers(name, sides[2]) or b""


def _put(store: Store, name: str, data: bytes | None) -> None:
    path = store.ignored_path(name)  # in the work tree, whatever the set-up
    if data is None:
        remove_file(path)
    else:
        write_file(path, data)


# Which files of the store git has left unmerged, and their three versions, path by path.
#
# Capsules look alike, so git may take a new thread for another one's new name, or move it to history/ along with one
# that was closed. Its index then pairs versions that do not belong together, and the commits are asked instead.


class Conflict:
    """The blobs of base, ours and theirs, empty where there is none: as they are, and as git has staged them."""

    def __init__(self) -> None:
        self.sides = self.staged = ["", "", ""]


def conflicts(store: Store) -> dict[str, Conflict]:
    """By path inside the store."""
    found: dict[str, Conflict] = {}
    for field in store.repo.must("ls-files", "--unmerged", "-z", "--", STORE).fields:
        entry, _, path = field.partition("\t")
        _, blob, stage = entry.split(" ")
        found.setdefault(path.removeprefix(STORE + "/"), Conflict()).staged[int(stage) - 1] = blob
    if found and (commits := _commits(store.repo)):
        _undo_renames(store, found, [objects.list_files(store.repo, commit, STORE) for commit in commits])
    return found


def _undo_renames(store: Store, found: dict[str, Conflict], trees: list[dict[str, str]]) -> None:
    """Where git has paired the wrong files, take each path's versions from the three commits' `trees`."""

    def sides_of(name: str) -> list[str]:
        return [tree.get(f"{STORE}/{name}", "") for tree in trees]

    if all(sides_of(name)[1:] == conflict.staged[1:] for name, conflict in found.items()):
        return
    staged = set(store.repo.must("ls-files", "-z", "--", STORE).fields)
    for path in {*trees[1], *trees[2]} - staged:
        base, *sides = sides_of(name := path.removeprefix(STORE + "/"))
        if is_content(name) and set(sides) - {base, ""}:  # one side wrote it, and git has moved it away
            found[name] = Conflict()
    for name in filter(is_content, found):
        found[name].sides = sides_of(name)


def _commits(repo: Repo) -> list[str]:
    """Base, ours and theirs of the merge, rebase or cherry-pick that is under way; none for anything else."""
    if os.path.exists(f"{repo.git_dir}/MERGE_HEAD"):
        theirs = repo.resolve("MERGE_HEAD")
        return [repo.run("merge-base", "HEAD", theirs).text, "HEAD", theirs]
    picked = "REBASE_HEAD" if repo.operation() == "rebase" else "CHERRY_PICK_HEAD"
    theirs = repo.resolve(picked)
    return [repo.resolve(f"{theirs}^"), "HEAD", theirs] if theirs else []
