"""The other stores on this machine. A read of knowledge covers them all."""

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.places.copies import Copies
from hyphae.store.store import Store, known_stores, open_home, remember_store
from hyphae.system.files import home_as_tilde
from hyphae.system.lock import HOOK_SECONDS


def reachable_stores(store: Store) -> list[Store]:
    """Every store on this machine, this one first. One that has vanished or is broken is left out.

    Call it without the store's lock: it may take another store's, whose holder may be waiting for ours.
    """
    stores = {store.repo.common_dir: store}
    own_roots = store.repo.work_trees()
    for root in map(os.path.realpath, known_stores()):
        if root in own_roots or not os.path.lexists(f"{root}/.git"):
            continue
        try:
            repo = Repo(root, timeout=HOOK_SECONDS)
            if repo.root == root and repo.common_dir not in stores:
                repo.stay_offline()
                other = report_to(store, Store(repo, repo, lock_seconds=HOOK_SECONDS))
                Copies(other)  # takes in its last fetch
                stores[repo.common_dir] = other
        except (HyphaeError, OSError) as error:
            store.report.notify(f"The store in {home_as_tilde(root)} was left out. {error}")
    return list(stores.values())


def any_store(folder: str) -> Store | None:
    """For a read from a folder outside git: some store on this machine, from which the others are reached."""
    for root in known_stores():
        try:
            return Store(open_home(root), None, folder)
        except HyphaeError:
            continue
    return None


def report_to(store: Store, other: Store) -> Store:
    """Make another store report to this one's caller, with paths that say where it is."""
    other.report, other.caller.via = store.report, store.caller.via
    other.is_home = True
    return other


def remember(store: Store) -> None:
    """Put the store on this machine's list, by which other projects find it."""
    try:
        remember_store(store.repo.main_root)
    except OSError as error:
        store.report.notify(f"Other projects on this machine will not see this store: {error}.")


def store_name(store: Store) -> str:
    return home_as_tilde(store.repo.main_root)
