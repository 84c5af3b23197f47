"""A thread is as visible as its branch: until that is on the remote, the thread travels only in the parcel."""

import re
from collections.abc import Collection

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects, remotes
from hyphae.git.history.branches import RENAMED, moves_of, other_name_on_remote
from hyphae.git.repo import HEADS, Repo
from hyphae.records.capsule import Version, summarise_file
from hyphae.records.fields import as_text
from hyphae.records.names import name_key
from hyphae.store.branches import refs_as_fetched, scan_capsules
from hyphae.store.layout import ACTIVE, HISTORY, KEEP, KNOWLEDGE, STORE
from hyphae.store.seen import Saw
from hyphae.store.store import Store
from hyphae.system.files import MIB


def publishable(store: Store, names: Collection[str], going: Collection[str] = ()) -> list[str]:
    """Those of the store's changed files that all who read the remote may see, once the branches `going` are there."""
    parts = () if store.setup.holds_other_projects else {name.partition("/")[0] for name in names} & {ACTIVE, HISTORY}
    versions = [
        Version(summary, file)
        for part in parts
        for name, summary in scan_capsules(store, store.content_folder, part)[0].items()
        if (file := f"{part}/{name}") in names
    ]
    known = store.seen.marks(Saw.PUBLIC) if versions else set()
    doubtful = [
        version
        for version in versions
        if version.branch not in going and _mark(version) not in known and not _is_on_remote(store, version)
    ]
    private = {version.file for version in doubtful} - _in_store_already(store, doubtful, names)
    private |= _private_summaries(store, names, private)
    public = [name for name in names if name not in private]
    return [] if private and public == [KEEP] else public


def was_never_public(store: Store, version: Version) -> bool:
    """Whether the thread has only ever belonged to branches that the remote lacks."""
    on_any_branch = _mark(version).removesuffix(version.branch)
    if store.setup.holds_other_projects or any(mark.startswith(on_any_branch) for mark in store.seen.marks(Saw.PUBLIC)):
        return False
    return not (_is_on_remote(store, version) or _in_store_already(store, [version], [version.file]))


def remember_public(store: Store, versions: Collection[Version], went: Collection[str] = ()) -> None:
    """Note the threads whose branch is on the remote, so that they stay public when it is merged and deleted."""
    public = [version for version in versions if version.branch in went or _is_on_remote(store, version)]
    if not store.setup.holds_other_projects:
        store.seen.add(Saw.PUBLIC, [_mark(version) for version in public if version.branch])


def _is_on_remote(store: Store, version: Version) -> bool:
    """Whether the thread's branch is there. One that was saved on a detached HEAD goes by its commit."""
    repo, branch, remote = store.repo, version.branch, remotes.state_remote(store.repo)
    if not branch:
        if not re.fullmatch("[0-9a-f]{4,64}", version.commit):
            return True  # typed by hand, so it has nothing to wait for
        unpushed = repo.run("rev-list", "--max-count=1", version.commit, "--not", f"--remotes={remote}", "--")
        return unpushed.ok and not unpushed.text
    names = [branch] if _is_the_same_branch(repo, remote, branch) else []
    # An upstream of another name may only be where the branch began.
    if (other := other_name_on_remote(repo, branch)) and any(
        move.note.startswith(f"{RENAMED}{other} ") for move in moves_of(repo, HEADS + branch)
    ):
        names.append(other)
    return any(remotes.tracking_ref(repo, remote, HEADS + name) in refs_as_fetched(repo) for name in names)


def _is_the_same_branch(repo: Repo, remote: str, branch: str) -> bool:
    """False for a local branch that only shares its name with someone else's."""
    ref, tracking = HEADS + branch, remotes.tracking_ref(repo, remote, HEADS + branch)
    local, there = repo.refs().get(ref), refs_as_fetched(repo).get(tracking)
    if not (local and there) or local == there or remotes.upstream(repo, branch)[1] == ref:
        return True
    return any(move.note == "update by push" for move in moves_of(repo, tracking)) or repo.is_ancestor(there, local)


def _private_summaries(store: Store, names: Collection[str], private: set[str]) -> set[str]:
    """A node that sums up a thread is first published together with the thread's closing, or after it."""
    nodes = () if store.setup.holds_other_projects else (name for name in names if name.startswith(KNOWLEDGE))
    if not (threads := {name: key for name in nodes if (key := _summarised_thread(store, name))}):
        return set()
    closings = scan_capsules(store, store.content_folder, HISTORY)[0]
    public = {Version(closings[name], name).key for name in closings if f"{HISTORY}/{name}" not in private}
    top = _top_of_store(store)
    return {name for name, key in threads.items() if key not in public and not (top and store.repo.resolve(top + name))}


def _summarised_thread(store: Store, name: str) -> str:
    """The key of the thread whose closing a node sums up; empty for any other node."""
    try:
        if b"\nthread:" not in (data := store.read(name) or b""):
            return ""
        from hyphae.records.reader import read_document

        return name_key(as_text(read_document(data).get("thread")))
    except HyphaeError:
        return ""


def _in_store_already(store: Store, versions: list[Version], changed: Collection[str]) -> set[str]:
    """The files of those threads that the store has an earlier version of, from the same branch."""
    if not versions or not (top := _top_of_store(store)):
        return set()
    files = {top + name: name for name in changed if name.startswith((ACTIVE, HISTORY)) and name != KEEP}
    marks = set()
    for path, data in objects.read_blobs(store.repo, list(files), MIB).items():
        try:
            marks.add(_mark(Version(summarise_file(data or b"", files[path]), files[path])))
        except RecordError:
            continue
    return {version.file for version in versions if _mark(version) in marks}


def _top_of_store(store: Store) -> str:
    """What git's name for a file of the committed store starts with; empty before the first commit."""
    if store.setup.is_side:
        return store.state.base and f"{store.state.base}:"
    return store.repo.head and f"{store.repo.head}:{STORE}/"


def _mark(version: Version) -> str:
    return f"{version.key} {version.created_at} {version.branch}"
