"""Choose the way in for hyphae's hooks that leaves everyone else's running, and tell whether they are live."""

from __future__ import annotations

import os

from hyphae.git.repo import Repo
from hyphae.install import forwarding, lefthook, slots
from hyphae.install.scripts import EVENTS, launcher, scripts_folder
from hyphae.store.store import Store
from hyphae.system.files import remove_file, write_file

CONFIG_HOOKS_SINCE = (2, 54)
# Tells the forwarders that git runs hyphae's hooks by itself.
IN_CONFIG = "in-config"


def install_hooks(store: Store) -> str:
    """`store` is the one in the repo that gets the hooks. Returns the way that was taken, in words."""
    repo = store.repo
    theirs = forwarding.users_folder(repo)
    is_own = theirs == slots.own_folder(repo)
    in_config = repo.version() >= CONFIG_HOOKS_SINCE
    # With config hooks a folder is needed only for the armed hook, and any that no other repo shares will do.
    forwards = not is_own and not (in_config and repo.owns(theirs))
    _set_config_hooks(repo, in_config)
    (forwarding.start_forwarding if forwards else forwarding.stop_forwarding)(store)
    in_files = list(EVENTS) if is_own and not in_config else []
    by_lefthook = [
        event for event in in_files if lefthook.holds(f"{theirs}/{event}") and lefthook.can_register(repo, event)
    ]
    lefthook.register(repo, by_lefthook)
    for event in EVENTS:
        (slots.wrap if event in in_files and event not in by_lefthook else slots.unwrap)(store, event)
    slots.link_neighbours(repo)
    return "git config" if in_config else "a forwarding folder" if forwards else "the hooks folder"


def remove_hooks(store: Store) -> None:
    _set_config_hooks(store.repo, False)
    for event in EVENTS:
        slots.unwrap(store, event)
    forwarding.stop_forwarding(store)
    lefthook.register(store.repo, [])
    slots.link_neighbours(store.repo)


def dead_events(repo: Repo) -> list[str]:
    """The events at which git would not run hyphae."""
    scripts = scripts_folder(repo)
    in_config = os.path.exists(f"{scripts}/{IN_CONFIG}")
    if in_config and repo.version() < CONFIG_HOOKS_SINCE:
        return list(EVENTS)
    runs = _runs_from_config if in_config else _runs_from_file
    return [event for event in EVENTS if not (os.access(f"{scripts}/{event}", os.X_OK) and runs(repo, event))]


def _runs_from_config(repo: Repo, event: str) -> bool:
    return repo.config.get(f"hook.hyphae-{event}.event") == event


def _runs_from_file(repo: Repo, event: str) -> bool:
    path = f"{repo.hooks_dir}/{event}"
    if lefthook.holds(path):
        return lefthook.runs_ours(repo, event)
    slot = slots.slot_for(repo.hooks_dir, event)
    return slots.is_stub(slot) and os.access(slot, os.X_OK)


def _set_config_hooks(repo: Repo, wanted: bool) -> None:
    for event in EVENTS:
        command = "f() { " + launcher(event, '"$@"', "return 0") + "; }; f"
        repo.set_config(
            {
                f"hook.hyphae-{event}.command": command if wanted else None,
                f"hook.hyphae-{event}.event": event if wanted else None,
            }
        )
    if wanted:
        write_file(f"{scripts_folder(repo)}/{IN_CONFIG}", "", durable=False)
    else:
        remove_file(f"{scripts_folder(repo)}/{IN_CONFIG}")
