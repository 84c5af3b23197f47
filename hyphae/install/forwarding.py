"""A private hooks folder that forwards every hook, for a repo whose own is husky's, shared or tracked.

It is switched on by an include that holds only at this path. A tool that sets core.hooksPath again does not displace
it, and a repo that is moved or copied gets its own hooks back.
"""

from __future__ import annotations

import os

from hyphae.git.repo import Repo
from hyphae.install.slots import is_edited, is_stub, set_aside, write_stub
from hyphae.store.private_files import PrivateFiles
from hyphae.store.store import Store
from hyphae.system.files import list_folder, remove_file, remove_if_empty

INCLUDED = "hyphae/forward.config"
ALWAYS = (
    "applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg",
    "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-receive", "update",
    "post-receive", "post-update", "pre-auto-gc", "post-rewrite", "sendemail-validate",
)  # fmt: skip
# These are costly, or change what git does by being there.
IF_PRESENT = (
    "reference-transaction", "post-index-change", "push-to-checkout", "proc-receive", "p4-changelist",
    "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit",
)  # fmt: skip


def forward_folder(repo: Repo) -> str:
    return PrivateFiles(repo).forwarders


def users_folder(repo: Repo) -> str:
    """The real path of the folder that git would take hooks from without hyphae."""
    named = [path for path in repo.config.all("core.hookspath") if not path.endswith("/hyphae/forward")]
    folder = os.path.join(repo.root, os.path.expanduser(named[-1])) if named else f"{repo.common_dir}/hooks"
    return os.path.realpath(folder)


def is_forwarding(repo: Repo) -> bool:
    return repo.hooks_dir == forward_folder(repo)


def missing_forwarders(repo: Repo) -> list[str]:
    return [name for name in _wanted(repo) if not os.path.exists(f"{forward_folder(repo)}/{name}")]


def start_forwarding(store: Store) -> None:
    repo = store.repo
    _rehome_strangers(store)
    folder, wanted = forward_folder(repo), _wanted(repo)
    for name in wanted:
        write_stub(f"{folder}/{name}")
    for name in set(IF_PRESENT) - set(wanted):
        if is_stub(f"{folder}/{name}"):
            remove_file(f"{folder}/{name}")
    if not is_forwarding(repo):
        _remove_includes(repo)
        repo.must("config", "--file", f"{repo.common_dir}/{INCLUDED}", "core.hooksPath", folder)
        pattern = "".join(f"\\{char}" if char in "*?[]\\" else char for char in repo.common_dir)
        for ending in ("", "/"):  # the main work tree, and the linked ones
            repo.must("config", "--add", f"includeIf.gitdir:{pattern}{ending}.path", INCLUDED)
        repo.reload_config()


def stop_forwarding(store: Store) -> None:
    repo = store.repo
    _rehome_strangers(store)
    _remove_includes(repo)
    remove_file(f"{repo.common_dir}/{INCLUDED}")
    for name in list_folder(folder := forward_folder(repo)):
        remove_file(f"{folder}/{name}")
    remove_if_empty(folder)


def _rehome_strangers(store: Store) -> None:
    """A tool that asks git for the hooks folder writes into ours. Its hooks go where they would have gone."""
    from hyphae.travel.push_hook import is_armed_hook

    folder, theirs = forward_folder(store.repo), users_folder(store.repo)
    for name in list_folder(folder):
        path = f"{folder}/{name}"
        if is_armed_hook(path) or (is_stub(path) and not is_edited(path)):
            continue
        if is_stub(path) or os.path.lexists(f"{theirs}/{name}") or not os.path.isdir(theirs):
            set_aside(store, path)
        else:
            import shutil

            shutil.move(path, f"{theirs}/{name}")
            store.report.notify(
                f"The {name} hook that was written into hyphae's folder is now in {store.display(theirs)}"
            )


def _wanted(repo: Repo) -> list[str]:
    theirs = users_folder(repo)
    return [*ALWAYS, *(name for name in IF_PRESENT if os.access(f"{theirs}/{name}", os.X_OK))]


def _remove_includes(repo: Repo) -> None:
    keys = [key for key, values in repo.config.values.items() if key.startswith("includeif.") and INCLUDED in values]
    for key in keys:
        repo.must("config", "--fixed-value", "--unset-all", key, INCLUDED)
    if keys:
        repo.reload_config()
