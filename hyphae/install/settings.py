"""What the repo that holds a store needs from git: the merge driver, and a fetch that brings the state ref."""

from __future__ import annotations

import os

from hyphae.git.remotes import state_remote, state_source
from hyphae.git.repo import Repo
from hyphae.install.hooks.scripts import launcher
from hyphae.store.layout import STORE
from hyphae.store.state.files import MIRROR
from hyphae.store.store import Store
from hyphae.system import marked_blocks

DRIVER = {
    "merge.hyphae.driver": launcher("merge-driver", "%O %A %B %P", "exec git merge-file %A %O %B"),
}
ATTRIBUTES = [f"/{STORE}/**/*.{extension} merge=hyphae" for extension in ("yaml", "yml")]


def attributes_file(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "info", "attributes")


def has_driver(repo: Repo) -> bool:
    configured = all(repo.config.get(key) == value for key, value in DRIVER.items())
    return configured and marked_blocks.block_lines(attributes_file(repo)) == ATTRIBUTES


def set_driver(repo: Repo, *, wanted: bool = True) -> None:
    # The first release also gave the driver a name, which git does not need.
    repo.set_config({**DRIVER} if wanted else dict.fromkeys([*DRIVER, "merge.hyphae.name"]))
    marked_blocks.set_lines(attributes_file(repo), ATTRIBUTES if wanted else [])


def has_refspec(store: Store) -> bool:
    return _refspecs(store.repo) == _wanted_refspecs(store)


def set_refspec(store: Store, *, wanted: bool = True) -> None:
    """Make a plain fetch bring the state ref, as `hyphae.remote` and `hyphae.ref` name it now."""
    repo = store.repo
    present, needed = _refspecs(repo), _wanted_refspecs(store) if wanted else set()
    for key, refspec in present - needed:
        repo.must("config", "--fixed-value", "--unset-all", key, refspec)
    for key, refspec in needed - present:
        repo.must("config", "--add", key, refspec)
        repo.config.values.setdefault(key, []).append(refspec)
    if present - needed:
        repo.reload_config()


def _refspecs(repo: Repo) -> set[tuple[str, str]]:
    keys = (f"remote.{remote}.fetch" for remote in repo.config.remotes())
    return {(key, refspec) for key in keys for refspec in repo.config.all(key) if refspec.endswith(f":{MIRROR}*")}


def _wanted_refspecs(store: Store) -> set[tuple[str, str]]:
    key = f"remote.{state_remote(store.repo)}.fetch"
    # With no refspec, as in a bare clone, `git pull` takes the remote's HEAD. Ours alone would break that.
    has_own = any(not refspec.endswith(f":{MIRROR}*") for refspec in store.repo.config.all(key))
    # With a push URL that leads to a fork, a pull would bring the state of the wrong repo.
    is_same_repo = state_source(store.repo) == state_remote(store.repo)
    return {(key, store.unrefreshed_state.refspec)} if has_own and is_same_repo else set()
