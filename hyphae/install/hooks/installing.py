"""Choose the way in for hyphae's hooks that leaves everyone else's running, and tell whether they are live."""

import os

from hyphae.git.repo import Repo
from hyphae.install.hooks import forwarding, lefthook, slots
from hyphae.install.program import EVENTS, IN_CONFIG, OLDER_GIT, launcher, scripts_folder, wanted
from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file, write_file
from hyphae.travel.listener import place_listener, remove_listener

CONFIG_HOOKS_SINCE = (2, 54)


def install_hooks(store: Store) -> str:
    """Make git run hyphae's scripts in `store`'s repo. Returns where the hooks went, in words."""
    repo = store.repo
    users_folder = forwarding.users_folder(repo)
    is_own_folder = users_folder == slots.own_folder(repo)
    in_config = repo.version() >= CONFIG_HOOKS_SINCE and not os.path.exists(f"{scripts_folder(repo)}/{OLDER_GIT}")
    # With config hooks a folder is needed only for the listener, and any that no other repo shares will do.
    forwards = not is_own_folder and not (in_config and repo.owns(users_folder))
    _set_config_hooks(repo, in_config)
    if forwards:
        forwarding.start_forwarding(store)
    else:
        forwarding.stop_forwarding(store)
    _set_file_hooks(store, wanted(repo) if is_own_folder and not in_config else [])
    if not is_own_folder:
        _remove_listeners(repo)
    place_listener(repo)
    return "git config" if in_config else "a forwarding folder" if forwards else "the hooks folder"


def remove_hooks(store: Store) -> None:
    _remove_listeners(store.repo)
    _set_config_hooks(store.repo, False)
    forwarding.stop_forwarding(store)
    _set_file_hooks(store, [])


def adapt_to_this_git(store: Store) -> bool:
    """Move the hooks from the config into files, for good, if this git ignores them there. Says whether it did."""
    repo = store.repo
    if repo.version() >= CONFIG_HOOKS_SINCE:
        _note_capable_git(repo)
        return False
    write_file(f"{scripts_folder(repo)}/{OLDER_GIT}", "", durable=False)
    install_hooks(store)
    return True


def dead_events(repo: Repo) -> list[str]:
    """The events at which git would not run hyphae."""
    scripts = scripts_folder(repo)
    in_config = os.path.exists(f"{scripts}/{IN_CONFIG}")
    if in_config and repo.version() < CONFIG_HOOKS_SINCE:
        return wanted(repo)
    runs = _runs_from_config if in_config else _runs_from_file
    return [event for event in wanted(repo) if not (os.access(f"{scripts}/{event}", os.X_OK) and runs(repo, event))]


def disabling_settings(repo: Repo) -> list[str]:
    """The keys of git's config that switch off one of hyphae's hooks, by its name or by its event."""
    keys = [f"hook.{prefix}{event}.enabled" for prefix in ("hyphae-", "") for event in wanted(repo)]
    in_config = os.path.exists(f"{scripts_folder(repo)}/{IN_CONFIG}")
    return [key for key in keys if in_config and not repo.config.flag(key, True)]


def _runs_from_config(repo: Repo, event: str) -> bool:
    name = f"hook.hyphae-{event}"
    return repo.config.get(f"{name}.event") == event and repo.config.get(f"{name}.command") == _command(event)


def _runs_from_file(repo: Repo, event: str) -> bool:
    path = f"{repo.hooks_dir}/{event}"
    if lefthook.holds(path):
        return lefthook.runs_ours(repo, event)
    slot = slots.slot_for(repo.hooks_dir, event)
    return slots.is_stub(slot) and os.access(slot, os.X_OK)


def _set_file_hooks(store: Store, events: list[str]) -> None:
    """Run exactly these events from the repo's own hooks folder: by lefthook where it holds one, else by a stub."""
    repo, folder = store.repo, slots.own_folder(store.repo)
    by_lefthook = [
        event for event in events if lefthook.holds(f"{folder}/{event}") and lefthook.can_register(repo, event)
    ]
    lefthook.register(repo, by_lefthook)
    for event in EVENTS:
        if event in events and event not in by_lefthook:
            slots.wrap(store, event)
        else:
            slots.unwrap(store, event)
    slots.link_neighbours(repo)


def _set_config_hooks(repo: Repo, in_config: bool) -> None:
    settings: dict[str, str | None] = {}
    for event in EVENTS:
        is_on = in_config and event in wanted(repo)
        settings[f"hook.hyphae-{event}.command"] = _command(event) if is_on else None
        settings[f"hook.hyphae-{event}.event"] = event if is_on else None
    repo.set_config(settings)
    if in_config:
        _note_capable_git(repo)
    else:
        remove_file(f"{scripts_folder(repo)}/{IN_CONFIG}")


def _command(event: str) -> str:
    return "f() { " + launcher(event, '"$@"', "return 0") + "; }; f"


def _note_capable_git(repo: Repo) -> None:
    """Let the listener see, without starting a process, that this git runs the hooks in the config."""
    path = f"{scripts_folder(repo)}/{IN_CONFIG}"
    exec_path = os.environ.get("GIT_EXEC_PATH") or repo.must("--exec-path").text
    if exec_path not in (known := read_text(path)).split("\n"):
        write_file(path, f"{known}{exec_path}\n", durable=False)


def _remove_listeners(repo: Repo) -> None:
    """A hooks folder inside the work tree, such as husky's, has a listener in each work tree."""
    users_folder = forwarding.users_folder(repo)
    in_work_trees = [users_folder.replace(repo.root, root, 1) for root in repo.work_trees()]
    for folder in {slots.own_folder(repo), repo.hooks_dir, *in_work_trees}:
        remove_listener(folder)
