"""Keep a thread with its branch after `git branch -m`."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.history.branches import default_names, renamings
from hyphae.records.thread_version import Version
from hyphae.store.store import Store
from hyphae.text.times import SECOND
from hyphae.threads.catalog import Catalog


def new_branch_names(store: Store, catalog: Catalog | None = None) -> dict[Version, str]:
    """The user's open threads whose branch has been renamed here since their last save, each with its new name."""
    renamed = renamings(store.here) if store.here else {}
    # Whoever renames main to a topic's name does not mean every thread that was ever saved there.
    if not (former_names := renamed.keys() - default_names(store.here or store.repo)):
        return {}
    catalog = catalog or Catalog(store)
    return {
        version: renaming.branch
        for version in catalog.open_threads()
        if version.branch in former_names and not catalog.ownership.other_owner(version)
        for renaming in renamed[version.branch]
        # An earlier save was on another branch of that name. After a later one, another machine has gone on with it.
        if renaming.since <= version.written_at // SECOND <= renaming.until
    }


def follow_renamed_branches(store: Store, catalog: Catalog | None = None) -> bool:
    """Write the new names into those threads. No hook hears of a renaming, so each save and send looks for one.

    Returns whether there were any, in which case the caller's `catalog` is out of date.
    """
    if not new_branch_names(store, catalog):
        return False
    with store.lock:
        catalog = Catalog(store)
        for version, branch in new_branch_names(store, catalog).items():
            try:
                if _move(catalog, version, branch):
                    told = f"The thread '{version.name}' follows {version.branch} to its new name, {branch}."
                    store.report.notify(told, routine=True)
            except HyphaeError as error:
                store.report.notify(f"The thread '{version.name}' still names the branch {version.branch}. {error}")
    return True


def _move(catalog: Catalog, version: Version, branch: str) -> bool:
    """A committed capsule is left as it is, since a change would stop a switch or a rebase. Its copy moves instead.

    Returns False while there is no copy yet.
    """
    from hyphae.records.fields import require_writable
    from hyphae.records.thread_version import based_on
    from hyphae.threads.stamping import stamp_save
    from hyphae.threads.writing import encode_capsule, next_time, starting_point, write_open

    store, name = catalog.store, version.name
    copies = [copy for copy in catalog.named(name) if copy.folder == catalog.backup and copy.stamp == version.stamp]
    if store.commits_on_branch and not copies and version.folder != catalog.here:
        if not version.folder:
            return False
        catalog = Catalog(store.in_work_tree(os.path.dirname(version.folder)))
    capsule, sources = (catalog.read(copies[0]), copies[:1]) if copies else starting_point(catalog, name)
    require_writable(capsule, f"the thread '{name}'")
    capsule.update(branch=branch, based_on=based_on(sources))
    # The time hardly moves, so that the brief still tells all that has happened since the user's own save.
    stamp_save(catalog, capsule, next_time(catalog, name, by_clock=False))
    if copies:
        store.state.write(copies[0].file, encode_capsule(capsule))
    else:
        write_open(catalog.store, catalog, capsule)
    return True
