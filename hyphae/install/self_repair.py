"""Keep an installation working after an upgrade or a move, and say so when the hooks are not live."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.install.hooks.scripts import (
    BY_LEFTHOOK,
    UNHEARD,
    has_scripts,
    scripts_are_stale,
    scripts_folder,
    write_scripts,
)
from hyphae.install.settings import set_refspec
from hyphae.store.private_files import PrivateFiles
from hyphae.store.report import PREFIX
from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file
from hyphae.travel.listener import keep_listening, place_listener

FIX = "git hyphae doctor --fix"


def refresh_installation(store: Store) -> None:
    """Renew what `init` wrote, where the package, a setting or the clone's path has changed since."""
    try:
        for repo in {store.repo, store.here or store.repo}:
            if has_scripts(repo) and scripts_are_stale(repo):
                _upgrade(repo)
        if has_scripts(store.repo):
            set_refspec(store)
            if not os.path.exists(store.private.state_place):
                from hyphae.travel.sending.state_place import remember_place

                remember_place(store)
        if store.here:
            _renew_ways_in(Store(store.here, store.here, report=store.report) if store.is_home else store)
        keep_listening(store)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The set-up is out of date ({error}). Run: {FIX}")


def warn_if_not_live(store: Store) -> None:
    """What every command does last: repair what it can, warn of hooks that do not run, and announce an unheard pull."""
    from hyphae.install.hooks import forwarding
    from hyphae.install.hooks.installing import dead_events, disabling_settings

    refresh_installation(store)
    if not (repo := store.here) or not wants_hooks(store):
        return
    if not has_scripts(repo):
        store.report.notify(
            "The hooks are not installed in this clone, so git push carries nothing. Run: git hyphae init"
        )
        return
    if dead := dead_events(repo):
        store.report.notify(f"The hooks are not live ({', '.join(dead)}). Run: {FIX}")
    elif keys := disabling_settings(repo):
        store.report.notify(f"The setting {keys[0]} turns a hook off. Run: git config {keys[0]} true")
    elif forwarding.is_forwarding(repo) and (missing := forwarding.missing_forwarders(repo)):
        store.report.notify(f"Your new {missing[0]} hook does not run yet. Run: {FIX}")
    _catch_up(store, repo)


def wants_hooks(store: Store) -> bool:
    """False where the user turned the hooks off, and in a repo that only serves as other projects' home."""
    is_home_only = os.path.exists(store.project_private.home_only)
    return store.config.flag("hyphae.enabled", True) and not is_home_only


def _upgrade(repo: Repo) -> None:
    from hyphae.install.hooks.slots import own_folder, renew_stubs

    write_scripts(repo)
    renew_stubs(own_folder(repo))
    renew_stubs(PrivateFiles(repo).forwarders)
    if not os.path.exists(PrivateFiles(repo).home_only):
        place_listener(repo)


def _renew_ways_in(project: Store) -> None:
    """The two ways in that can wear off: lefthook's files in the work tree, and the path of the forwarding folder."""
    repo = project.repo
    if os.path.exists(f"{scripts_folder(repo)}/{BY_LEFTHOOK}"):
        from hyphae.install.hooks.lefthook import renew

        renew(repo)
    if os.path.isdir(PrivateFiles(repo).forwarders):
        from hyphae.install.hooks.forwarding import includes_are_stale, start_forwarding

        if includes_are_stale(repo):
            start_forwarding(project)


def _catch_up(store: Store, repo: Repo) -> None:
    """List a clone that was moved under its new path, and announce a pull that ended without a hook."""
    from hyphae.store.known_stores import remember_store

    try:
        remember_store(store.repo.main_root)
        if read_text(unheard := f"{scripts_folder(repo)}/{UNHEARD}"):
            from hyphae.travel.waiting.announce import announce

            remove_file(unheard)
            if text := announce(store):
                store.report.notify(text.removeprefix(f"{PREFIX} "), routine=True)
    except (HyphaeError, OSError):
        pass  # as in a read-only sandbox; the next pull announces
