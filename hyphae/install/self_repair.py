"""Keep an installation working after an upgrade or a move, and say so when the hooks are not live."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.install.scripts import BY_LEFTHOOK, has_scripts, scripts_are_stale, scripts_folder, write_scripts
from hyphae.install.settings import set_refspec
from hyphae.store.store import Store


def refresh_installation(store: Store) -> None:
    """Renew what `init` wrote, where the package or a setting has changed since."""
    try:
        for repo in {store.repo, store.here or store.repo}:
            if has_scripts(repo) and scripts_are_stale(repo):
                write_scripts(repo)
        if has_scripts(store.repo):
            set_refspec(store)
        if store.here and os.path.exists(f"{scripts_folder(store.here)}/{BY_LEFTHOOK}"):
            from hyphae.install.lefthook import renew

            renew(store.here)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The set-up is out of date ({error}). Run: git hyphae doctor --fix")


def warn_if_not_live(store: Store) -> None:
    from hyphae.install import forwarding
    from hyphae.install.hooks import dead_events

    refresh_installation(store)
    if not (repo := store.here) or not wants_hooks(store):
        return
    if not has_scripts(repo):
        store.report.notify(
            "The hooks are not installed in this clone, so git push carries nothing. Run: git hyphae init"
        )
    elif dead := dead_events(repo):
        store.report.notify(f"The hooks are not live ({', '.join(dead)}). Run: git hyphae doctor --fix")
    elif forwarding.is_forwarding(repo) and (missing := forwarding.missing_forwarders(repo)):
        store.report.notify(f"Your new {missing[0]} hook does not run yet. Run: git hyphae doctor --fix")


def wants_hooks(store: Store) -> bool:
    """False where the user turned them off, and in a repo that only serves as other projects' home."""
    from hyphae.install.receipt import Receipt

    return store.config.flag("hyphae.enabled", True) and not Receipt(store.here or store.repo).is_home_only
