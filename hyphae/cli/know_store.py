"""The store for commands that concern the whole machine, and so work outside a repo too."""

import os

from hyphae.cli.invocation import Invocation
from hyphae.git.repo import NoRepoError
from hyphae.store.other_stores import any_store
from hyphae.store.store import Store, open_store


def nearest_store(invocation: Invocation, path: str = "") -> Store:
    """This folder's; else that of `path`, if one is given; else any."""
    try:
        return invocation.store
    except NoRepoError:
        store = Store(open_store(path).repo, None, os.getcwd()) if path else any_store(os.getcwd())
        if store is None:
            raise
    invocation.store, invocation.checks_hooks = store, False
    return store
