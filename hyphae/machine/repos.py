"""Which repos `fruit`, `status` and `sync` cover, and the `repos` command that changes the list."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git.repo import NoRepoError, Repo
from hyphae.git.status import STATUS_SECONDS
from hyphae.store.store import Store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import expand, home_as_tilde, read_text, write_file

if TYPE_CHECKING:
    from hyphae.results import Repos


DISK_SECONDS = 1
VARIABLES = ("HYPHAE_REPOS", "HYPHAE_EXTRA_REPOS")


def listed_repos(store: Store) -> dict[str, str]:
    """Each repo's real path, and what lists it. The store's repo comes first."""
    found = [(store.repo.root, "store")] + ([(store.here.root, "current")] if store.here else [])
    for variable in VARIABLES:
        found += [(path, variable) for path in os.environ.get(variable, "").split(":")]
    for repo in filter(None, (store.repo, store.here)):
        found += [(path and expand(path, repo.main_root), "hyphae.repo") for path in repo.config.all("hyphae.repo")]
    found = [(expand(path.strip(), store.repo.main_root), source) for path, source in found if path.strip()]
    real = _real_paths(store, [path for path, _ in found])
    listed: dict[str, str] = {}
    for path, source in found:
        listed.setdefault(real[path], source)
    return listed


def _real_paths(store: Store, paths: list[str]) -> dict[str, str]:
    """A path on a mount that does not answer stays as it is."""
    opened = {repo.root for repo in (store.repo, store.here) if repo}
    real = {path: path for path in paths}
    if others := [path for path in real if path not in opened]:
        real.update((path, found) for path, found in _ask_disk(os.path.realpath, others).items() if found)
    return real


def _ask_disk(question: Callable[[str], str], paths: list[str]) -> dict[str, str | None]:
    """The answer for each path; None where the disk gives none in time."""
    # With a single item `in_parallel` would start no thread, and so could not give up.
    answers = in_parallel(question, [*paths, "/"], DISK_SECONDS)
    return {path: answer if isinstance(answer, str) else None for path, answer in zip(paths, answers, strict=False)}


def home_users(store: Store) -> list[str]:
    """The projects on this machine that were set up with this store as their home."""
    return [expand(line) for line in read_text(store.private.home_users).split("\n") if line]


def set_home_user(store: Store, project: str, *, uses: bool) -> None:
    with store.lock:
        if (project in home_users(store)) != uses:
            projects = [path for path in home_users(store) if path != project] + [project] * uses
            write_file(store.private.home_users, "".join(f"{home_as_tilde(path)}\n" for path in projects))


def covered_repos(store: Store) -> list[str]:
    """The listed repos, and the other projects of a home store, so that a push in one does not drop the rest."""
    listed = listed_repos(store)
    others = [path for path in home_users(store) if path not in listed]
    return [*listed, *still_there(others)]


def still_there(paths: list[str]) -> list[str]:
    """Those of the folders that have not been removed. One on a mount that does not answer is kept."""
    found = _ask_disk(lambda path: path if os.path.isdir(path) else "", paths) if paths else {}
    return [path for path, answer in found.items() if answer != ""]


def open_listed(store: Store, path: str, location: str = "") -> Repo:
    """Open a listed repo. Raises NotFoundError if nothing is at the path, and HyphaeError if it is no repo."""
    for repo in (store.repo, store.here):
        if repo and repo.root == path:
            return repo
    if not os.path.isdir(path):
        raise NotFoundError("the folder is missing")
    try:
        repo = Repo(path, timeout=STATUS_SECONDS, location=location)
    except NoRepoError as error:
        raise HyphaeError("it is not a git repository" if error.is_outside else error.message) from None
    if repo.root != os.path.realpath(path):
        raise HyphaeError("it is not the top of a git repository")
    return repo


def list_repos(store: Store) -> Repos:
    def status(path: str) -> str:
        return "present" if os.path.exists(f"{path}/.git") else "not_a_repo" if os.path.isdir(path) else "missing"

    listed = listed_repos(store)
    statuses = _ask_disk(status, list(listed))
    return {
        "status": "repos",
        "repos": [
            {"path": home_as_tilde(path), "source": source, "status": statuses[path] or "no_answer"}
            for path, source in listed.items()
        ],
    }


def add_repo(store: Store, path: str) -> Repos:
    if not os.path.isdir(folder := expand(path, store.cwd)):
        raise HyphaeError(f"There is no folder {path}.", "Clone the repo first, or correct the path.")
    root = Repo(folder).root
    if root != store.repo.root and not _entries(store, store.repo, root):
        store.repo.must("config", "--add", "hyphae.repo", home_as_tilde(root))
        store.repo.reload_config()
    return list_repos(store)


def remove_repo(store: Store, path: str) -> Repos:
    (root,) = _real_paths(store, [expand(path, store.cwd)]).values()
    removed = False
    for repo in filter(None, (store.repo, store.here)):
        for entry in _entries(store, repo, root):
            removed |= repo.run("config", "--fixed-value", "--unset-all", "hyphae.repo", entry).ok
        repo.reload_config()
    if not removed:
        source = listed_repos(store).get(root)
        if source in (*VARIABLES, "hyphae.repo"):
            place = source if source in VARIABLES else "your global git config"
            raise HyphaeError(f"{home_as_tilde(root)} is listed in {place}.", "Take it out there.")
        raise NotFoundError(
            f"{home_as_tilde(root)} is not among the added repos.", "To see them: git hyphae repos list"
        )
    return list_repos(store)


def _entries(store: Store, repo: Repo, root: str) -> list[str]:
    """The values of `hyphae.repo` in a repo's config that lead to `root`."""
    paths = {entry: expand(entry, repo.main_root) for entry in repo.config.all("hyphae.repo")}
    real = _real_paths(store, list(paths.values()))
    return [entry for entry, path in paths.items() if real[path] == root]
