"""Doctor's checks of what init wrote: the hooks, the merge driver, the refspec and the ignore rules."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from hyphae.git import remotes
from hyphae.git.repo import Repo
from hyphae.install.doctor.finding import Problem
from hyphae.install.hooks import forwarding
from hyphae.install.hooks.installing import dead_events, disabling_settings
from hyphae.install.hooks.scripts import has_scripts, missing_scripts, scripts_are_stale
from hyphae.install.hooks.skipping import is_skipped
from hyphae.install.hooks.slots import own_folder
from hyphae.install.init import set_up
from hyphae.install.receipt import Receipt
from hyphae.install.self_repair import wants_hooks
from hyphae.install.settings import has_driver, has_refspec
from hyphae.store.store import IGNORE_RULES, Store, exclude_file
from hyphae.system import marked_blocks
from hyphae.travel.listener import HOOK, keep_listening, obstacle_to_listening


def check_setup(store: Store) -> Iterator[Problem]:
    def mend() -> None:
        if here and not Receipt(here).is_home_only:
            Receipt(here).take()
        set_up(store)

    repo, here = store.repo, store.here
    if here and wants_hooks(store):
        keep_listening(store)  # it may just have stepped aside
        yield from _check_hooks(here, mend)
    elif not store.config.flag("hyphae.enabled", True):
        yield Problem("hooks", "The hooks are turned off.", "git config hyphae.enabled true")
    if is_skipped():
        yield Problem("hooks", "HYPHAE_SKIP is set, which turns the hooks off.", "unset HYPHAE_SKIP")
    if any(has_scripts(one) and scripts_are_stale(one) for one in (repo, here or repo)):
        yield Problem("program", "The hooks name an installation of hyphae that has moved or changed.", mend=mend)
    if not (has_driver(repo) and has_scripts(repo)):
        yield Problem("driver", "The merge driver is not set up.", mend=mend)
    if not remotes.state_remote(repo):
        command = "git config hyphae.remote NAME" if repo.config.remotes() else "git remote add origin URL"
        yield Problem("remote", f"{store.display(repo.root)} has no remote for state to go to.", command)
    elif not has_refspec(store):
        yield Problem("refspec", "A plain pull does not bring the state ref.", mend=mend)
    if not set(IGNORE_RULES) <= set(marked_blocks.block_lines(exclude_file(repo))):
        yield Problem("ignore", "The ignore rules for this machine's own files are missing.", mend=mend)


def _check_hooks(repo: Repo, mend: Callable[[], None]) -> Iterator[Problem]:
    for key in disabling_settings(repo):
        yield Problem("hooks", f"The setting {key} turns one of hyphae's hooks off.", f"git config {key} true")
    is_forwarding = forwarding.is_forwarding(repo)
    if dead := dead_events(repo):
        yield Problem("hooks", f"The hooks are not live: {', '.join(dead)}.", mend=mend)
    elif missing := missing_scripts(repo):
        yield Problem("hooks", f"Some of hyphae's scripts are missing: {', '.join(missing)}.", mend=mend)
    elif is_forwarding and (missing := forwarding.missing_forwarders(repo)):
        yield Problem("hooks", f"Your own hooks are not forwarded: {', '.join(missing)}.", mend=mend)
    elif is_forwarding and forwarding.users_folder(repo) == own_folder(repo):
        yield Problem("hooks", "Hyphae still sets core.hooksPath, which is no longer needed.", mend=mend)
    elif obstacle := obstacle_to_listening(repo):
        message = f"A plain git push cannot carry state, nor a pull that is up to date announce: {obstacle}."
        if repo.owns(repo.hooks_dir):
            yield Problem("hooks", message, "git hyphae push")
        else:
            yield Problem("hooks", message, mend=mend)
    elif not os.access(f"{repo.hooks_dir}/{HOOK}", os.X_OK):
        yield Problem("hooks", f"The hooks are not live: {HOOK}.", mend=mend)
