"""Threads that a push from this branch and work tree does not carry."""

from __future__ import annotations

import os
import zlib
from collections.abc import Collection, Iterator

from hyphae.errors import HyphaeError, RecordError
from hyphae.git.remotes import state_remote
from hyphae.git.repo import HEADS
from hyphae.knowledge.work_tree_copies import orphan_folders
from hyphae.machine.push_advice import TO_SEND, push_advice
from hyphae.records.thread_version import Version
from hyphae.results.status import Stay
from hyphae.store.commit_checks import uncommitted
from hyphae.store.commit_message import describe_files
from hyphae.store.layout import KEEP, STORE
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde, read_file, read_text
from hyphae.text.lines import shell_word
from hyphae.threads.catalog import Catalog
from hyphae.work.stays import THREADS, stay

MOST_WARNINGS = 3


def stranded_threads(store: Store, pushed: Collection[str] = ()) -> list[Stay]:
    """One item for each work tree or branch that holds some. `pushed` are the commits that are going now."""
    if store.is_side or store.is_home:
        return []
    return [*_in_other_work_trees(store), *_on_unpushed_branches(store, pushed)]


def warn_of_stranded(store: Store, pushed: Collection[str] = ()) -> None:
    for item in stranded_threads(store, pushed)[:MOST_WARNINGS]:
        store.report.notify(f"{item['cause']} {item['remedy']}")


def warn_of_orphaned_nodes(store: Store) -> None:
    """Tell of knowledge nodes that only a removed work tree held."""
    if orphan_folders(store):
        from hyphae.knowledge.recovery import warn_of_orphans

        warn_of_orphans(store)


def not_backed_up(store: Store, folder: str, names: list[str]) -> list[str]:
    """Those of the files in a work tree's store whose words the remote's state ref lacks."""
    copied, unsent = (set(read_text(store.private.backed_up).split()), store.state.unsent()) if names else ((), ())

    def is_backed_up(name: str) -> bool:
        try:
            data = read_file(f"{folder}/{name}")
            if data is None or name == KEEP:  # after a closing, it is the file in history/ that has to travel
                return True
            # The copy may have been merged with another machine's edit since.
            return name not in unsent and (backup_mark(name, data) in copied or store.state.read(name) == data)
        except RecordError:
            return False

    return [name for name in names if not is_backed_up(name)]


def backup_mark(name: str, data: bytes) -> str:
    """Names one version of a file in the list of those that were copied to the state ref."""
    return f"{zlib.crc32(os.fsencode(name)):08x}{zlib.crc32(data):08x}{len(data):x}"


def _in_other_work_trees(store: Store) -> Iterator[Stay]:
    for root in store.repo.work_trees():
        if root != store.repo.root and os.path.isdir(f"{root}/{STORE}"):
            try:
                other = store.repo.linked(root)
                names = not_backed_up(store, f"{root}/{STORE}", uncommitted(Store(other, other)))
            except HyphaeError:
                continue
            if names:
                cause = f"Another work tree holds {describe_files(names)} that only a push from there carries."
                push = f"git -C {shell_word(os.path.relpath(root, store.cwd))} hyphae push"
                yield stay(
                    THREADS, cause, TO_SEND, command=push, repo=home_as_tilde(root), branch=other.branch(), files=names
                )


def _on_unpushed_branches(store: Store, pushed: Collection[str]) -> Iterator[Stay]:
    tips = store.repo.refs()
    if all(commit == store.repo.head for ref, commit in tips.items() if ref.startswith(HEADS)):
        return
    catalog, files_on = Catalog(store), dict[str, list[str]]()
    for newest in catalog.open_threads():
        if store.identity.is_elsewhere(newest.machine, newest.author) or newest.folder == catalog.here:
            continue
        copies = [version for version in catalog.versions[newest.key] if version.stamp == newest.stamp]
        refs = [ref for version in copies for ref in version.refs]
        only_local = all(ref.startswith(HEADS) and tips[ref] not in pushed for ref in refs)
        if refs and only_local and not any(_is_on_state_ref(store, version) for version in copies):
            files_on.setdefault(refs[0].removeprefix(HEADS), []).append(newest.file)
    for branch, files in files_on.items():
        cause = f"The branch {branch} holds {describe_files(files)} that no remote has."
        lead, push = push_advice("git", store.repo, state_remote(store.repo) or "origin", branch)
        yield stay(THREADS, cause, lead, command=push, repo=home_as_tilde(store.repo.root), branch=branch, files=files)


def _is_on_state_ref(store: Store, version: Version) -> bool:
    return version.folder == store.state.folder and version.file not in store.state.unsent()
