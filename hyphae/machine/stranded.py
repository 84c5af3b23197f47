"""Threads that a push from this branch and work tree does not carry."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.remotes import state_remote
from hyphae.git.repo import HEADS, Repo
from hyphae.knowledge.spare_copies import orphan_folders
from hyphae.store.commit import describe_files, uncommitted
from hyphae.store.layout import STORE
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator


def stranded(store: Store, pushed: Collection[str] = ()) -> list[tuple[str, str]]:
    """For each place, a sentence and the command that sends its threads. `pushed` are commits that are going now."""
    if store.is_side or store.is_home:
        return []
    return [*_in_other_work_trees(store), *_on_unpushed_branches(store, pushed)]


def warn_of_stranded(store: Store, pushed: Collection[str] = ()) -> None:
    for sentence, command in stranded(store, pushed)[:3]:
        store.report.notify(f"{sentence} To send it: {command}")


def warn_of_orphaned_nodes(store: Store) -> None:
    """Tell of knowledge nodes that only a removed work tree held."""
    if orphan_folders(store):
        from hyphae.knowledge.recovery import warn_of_orphans

        warn_of_orphans(store)


def _in_other_work_trees(store: Store) -> Iterator[tuple[str, str]]:
    for root in store.repo.work_trees():
        if root != store.repo.root and os.path.isdir(f"{root}/{STORE}"):
            from shlex import quote

            try:
                other = Repo(root)
                names = uncommitted(Store(other, other))
            except HyphaeError:
                continue
            if names:
                sentence = f"Another work tree holds {describe_files(names)} that only a push from there carries."
                yield sentence, f"git -C {quote(os.path.relpath(root, store.cwd))} hyphae push"


def _on_unpushed_branches(store: Store, pushed: Collection[str]) -> Iterator[tuple[str, str]]:
    tips = store.repo.refs()
    if all(commit == store.repo.head for ref, commit in tips.items() if ref.startswith(HEADS)):
        return
    catalog, waiting = Catalog(store), dict[str, list[str]]()
    for newest in catalog.open_threads():
        if store.identity.is_elsewhere(newest.machine, newest.author) or newest.folder == catalog.here:
            continue
        refs = [
            ref for version in catalog.versions[newest.key] if version.stamp == newest.stamp for ref in version.refs
        ]
        if refs and all(ref.startswith(HEADS) and tips[ref] not in pushed for ref in refs):
            waiting.setdefault(refs[0].removeprefix(HEADS), []).append(newest.file)
    for branch, files in waiting.items():
        from shlex import quote

        command = f"git push -u {quote(state_remote(store.repo) or 'origin')} {quote(branch)}"
        yield f"The branch {branch} holds {describe_files(files)} that no remote has.", command
