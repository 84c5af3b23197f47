"""Keep a thread with its branch after `git branch -m`."""

import os

from hyphae.errors import HyphaeError
from hyphae.git.history.branches import default_names, renamings
from hyphae.git.objects import object_id
from hyphae.records.capsule import Version, based_on
from hyphae.records.fields import require_writable
from hyphae.store.layout import STORE
from hyphae.store.store import Store
from hyphae.text.times import SECOND
from hyphae.threads.catalog import Catalog, Place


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
                _move(catalog, version, branch)
                told = f"The thread '{version.name}' follows {version.branch} to its new name, {branch}."
                store.report.notify(told, routine=True)
            except HyphaeError as error:
                store.report.notify(f"The thread '{version.name}' still names the branch {version.branch}. {error}")
    return True


def _is_committed(catalog: Catalog, version: Version) -> bool:
    """Whether no work tree has this version as an uncommitted file."""
    if catalog.place_of(version) not in (Place.HERE, Place.WORK_TREE):
        return True
    repo = catalog.store.repo.linked(os.path.dirname(version.folder))
    return repo.resolve(f"HEAD:{STORE}/{version.file}") == object_id(repo, catalog.content(version))


def _move(catalog: Catalog, version: Version, branch: str) -> None:
    """A committed capsule is left as it is, since a change would stop a switch or a rebase. Its copy moves instead."""
    from hyphae.threads.writing import encode_capsule, next_time, stamp_save, starting_point, write_open

    store, name = catalog.store, version.name
    is_committed = store.setup.rides_branches and _is_committed(catalog, version)
    if store.setup.rides_branches and catalog.place_of(version) is Place.WORK_TREE and not is_committed:
        catalog = Catalog(store.in_work_tree(os.path.dirname(version.folder)))
    capsule, sources = (catalog.read_whole(version), [version]) if is_committed else starting_point(catalog, name)
    require_writable(capsule, f"the thread '{name}'")
    capsule.update(branch=branch, based_on=based_on(sources))
    # The time hardly moves, so that the brief still tells all that has happened since the user's own save.
    stamp_save(catalog, capsule, next_time(catalog, name, by_clock=False))
    if is_committed:
        store.keep(version.file, encode_capsule(capsule))
    else:
        write_open(catalog.store, catalog, capsule)
