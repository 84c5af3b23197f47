"""uninstall: take out hooks, config, ignore rules and attributes. The data stays."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.install.hooks import remove_hooks
from hyphae.install.receipt import Receipt
from hyphae.install.scripts import remove_scripts
from hyphae.install.settings import set_driver, set_refspec
from hyphae.machine.repos import home_users, set_home_user
from hyphae.results.install import Uninstalled
from hyphae.store.layout import FRUIT, TAG
from hyphae.store.store import Store, exclude_file, store_of
from hyphae.system import marked_blocks
from hyphae.system.files import write_file
from hyphae.system.paths import expand, home_as_tilde
from hyphae.travel.push_hook import disarm_all
from hyphae.travel.state_ref import unsent_state


def uninstall(folder: str = "") -> tuple[Store, Uninstalled]:
    here = Repo(expand(folder), inherit=not folder)
    own = Store(here, here)
    try:
        store = store_of(here)
    except HyphaeError:  # a home that has gone must not keep the hooks here
        store = own
    kept = store.content_folder
    if store.exists and unsent_state(store):
        store.report.notify(
            "Some state has not travelled. It stays under the git directory. To send it: git hyphae push"
        )
    if store.is_home:
        set_home_user(store, here.main_root, uses=False)
        if not home_users(store) and Receipt(store.repo).is_home_only:
            _take_out(Store(store.repo, store.repo), store)
    _take_out(own, store)
    return store, {"status": "uninstalled", "kept": home_as_tilde(kept)}


def _take_out(own: Store, told: Store) -> None:
    repo = own.repo
    disarm_all(repo)
    own.report = told.report
    remove_hooks(own)
    if Receipt(repo).lfs_came_later and not os.path.lexists(f"{repo.hooks_dir}/pre-push"):
        repo.run("lfs", "update", hooks=True)  # the stub has stood in for its hooks, which large files need
    set_driver(repo, wanted=False)
    set_refspec(own, wanted=False)
    if marked_blocks.block_lines(exclude_file(repo)):
        for root in repo.work_trees():
            _keep_ignored(own.folder.replace(repo.root, root, 1))
    marked_blocks.set_lines(exclude_file(repo), [])
    remove_scripts(repo)
    if gone := Receipt(repo).put_back():
        told.report.notify(f"These settings went too: {', '.join(gone)}", routine=True)


def _keep_ignored(folder: str) -> None:
    """With the ignore rules gone, `git add -A` would publish what was meant for this machine."""
    local = [name for name in (FRUIT, TAG) if os.path.exists(f"{folder}/{name}")]
    if local and not os.path.islink(folder) and not os.path.lexists(f"{folder}/.gitignore"):
        write_file(f"{folder}/.gitignore", "".join(f"/{name}\n" for name in (".gitignore", *local)))
