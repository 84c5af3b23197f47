"""A private hooks folder that forwards every hook, for a repo whose own is husky's, shared or tracked.

It is switched on by includes at the end of the repo's config, so a tool that sets core.hooksPath again does not
displace it. The folder's absolute path holds only while the repo is where it was. In a repo that was moved or copied a
relative path takes over, which serves the main work tree until hyphae has written the new absolute one.
"""

import os

from hyphae.git.repo import Repo
from hyphae.install.hooks.slots import is_edited, is_stub, set_aside, write_stub
from hyphae.store.layout import PrivateFiles
from hyphae.store.store import Store
from hyphae.system.files import list_folder, remove_file, remove_if_empty
from hyphae.travel.listener import is_only_listener

INCLUDED, INCLUDED_AFTER_A_MOVE = "hyphae/forward.config", "hyphae/forward-relative.config"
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


def includes_are_stale(repo: Repo) -> bool:
    """Whether they were written for another path."""
    present = _present_includes(repo)
    return bool(present) and set(present) != set(_wanted_includes(repo))


def missing_forwarders(repo: Repo) -> list[str]:
    return [name for name in _wanted(repo) if not os.path.exists(f"{forward_folder(repo)}/{name}")]


def start_forwarding(store: Store) -> None:
    repo = store.repo
    _move_out_foreign_hooks(store)
    folder, wanted = forward_folder(repo), _wanted(repo)
    for name in wanted:
        write_stub(f"{folder}/{name}")
    for name in set(IF_PRESENT) - set(wanted):
        if is_stub(f"{folder}/{name}"):
            remove_file(f"{folder}/{name}")
    if not is_forwarding(repo) or includes_are_stale(repo):
        _remove_includes(repo)
        for file, path in ((INCLUDED, folder), (INCLUDED_AFTER_A_MOVE, ".git/hyphae/forward")):
            repo.must("config", "--file", f"{repo.common_dir}/{file}", "core.hooksPath", path)
        for key, file in _wanted_includes(repo):
            repo.must("config", "--add", key, file)
        repo.reload_config()


def stop_forwarding(store: Store) -> None:
    repo = store.repo
    _move_out_foreign_hooks(store)
    _remove_includes(repo)
    remove_file(f"{repo.common_dir}/{INCLUDED}")
    remove_file(f"{repo.common_dir}/{INCLUDED_AFTER_A_MOVE}")
    for name in list_folder(folder := forward_folder(repo)):
        remove_file(f"{folder}/{name}")
    remove_if_empty(folder)


def _move_out_foreign_hooks(store: Store) -> None:
    """Move other tools' hooks to the user's folder. A tool that asks git for the hooks folder writes into ours."""
    folder, theirs = forward_folder(store.repo), users_folder(store.repo)
    for name in list_folder(folder):
        path = f"{folder}/{name}"
        if is_only_listener(path) or (is_stub(path) and not is_edited(path)):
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
    return [*ALWAYS, *(name for name in IF_PRESENT if _is_users_hook(f"{theirs}/{name}"))]


def _is_users_hook(path: str) -> bool:
    return os.access(path, os.X_OK) and not is_only_listener(path)


def _wanted_includes(repo: Repo) -> list[tuple[str, str]]:
    """Each key of the config with its file. Of those that hold, the last one counts."""
    pattern = "".join(f"\\{char}" if char in "*?[]\\" else char for char in repo.common_dir)
    # Without the slash for the main work tree, and with it for the linked ones.
    absolute = [(f"includeif.gitdir:{pattern}{ending}.path", INCLUDED) for ending in ("", "/")]
    is_plain_layout = os.path.basename(repo.common_dir) == ".git"
    return [("includeif.gitdir:**/.git.path", INCLUDED_AFTER_A_MOVE), *absolute] if is_plain_layout else absolute


def _present_includes(repo: Repo) -> list[tuple[str, str]]:
    includes = ((key, files) for key, files in repo.config.values.items() if key.startswith("includeif."))
    return [(key, file) for key, files in includes for file in files if file in (INCLUDED, INCLUDED_AFTER_A_MOVE)]


def _remove_includes(repo: Repo) -> None:
    present = _present_includes(repo)
    for key, file in dict.fromkeys(present):
        repo.must("config", "--fixed-value", "--unset-all", key, file)
    if present:
        repo.reload_config()
