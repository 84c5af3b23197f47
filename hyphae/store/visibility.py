"""A thread is as visible as its branch: until that is on the remote, the thread travels only in the parcel."""

from __future__ import annotations

from collections.abc import Collection

from hyphae.errors import RecordError
from hyphae.git import objects, remotes
from hyphae.git.history.branches import other_name_on_remote
from hyphae.git.repo import HEADS
from hyphae.records.thread_version import Version, summarise_file
from hyphae.store.capsule_files import scan_capsules
from hyphae.store.fetched_branches import refs_as_fetched
from hyphae.store.layout import ACTIVE, HISTORY, KEEP, STORE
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
        if version.branch not in going and _mark(version) not in known and not _is_on_remote(store, version.branch)
    ]
    private = {version.file for version in doubtful} - _in_store_already(store, doubtful, names)
    public = [name for name in names if name not in private]
    return [] if private and public == [KEEP] else public


def remember_public(store: Store, versions: Collection[Version], went: Collection[str] = ()) -> None:
    """Note the threads whose branch is on the remote, so that they stay public when it is merged and deleted."""
    public = [version for version in versions if version.branch in went or _is_on_remote(store, version.branch)]
    if not store.setup.holds_other_projects:
        store.seen.add(Saw.PUBLIC, [_mark(version) for version in public if version.branch])


def _is_on_remote(store: Store, branch: str) -> bool:
    """A thread with no branch has nothing to wait for."""
    repo = store.repo
    names = filter(None, (branch, other_name_on_remote(repo, branch)))
    refs = (remotes.tracking_ref(repo, remotes.state_remote(repo), HEADS + name) for name in names)
    return not branch or any(ref in refs_as_fetched(repo) for ref in refs)


def _in_store_already(store: Store, versions: list[Version], changed: Collection[str]) -> set[str]:
    """The files of those threads that the store has an earlier version of, from the same branch."""
    if not versions or not (commit := store.state.base if store.setup.is_side else store.repo.head):
        return set()
    top = "" if store.setup.is_side else f"{STORE}/"
    files = {f"{commit}:{top}{name}": name for name in changed if name.startswith((ACTIVE, HISTORY)) and name != KEEP}
    marks = set()
    for path, data in objects.read_blobs(store.repo, list(files), MIB).items():
        try:
            marks.add(_mark(Version(summarise_file(data or b"", files[path]), files[path])))
        except RecordError:
            continue
    return {version.file for version in versions if _mark(version) in marks}


def _mark(version: Version) -> str:
    return f"{version.key} {version.created_at} {version.branch}"
