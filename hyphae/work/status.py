"""The status of a work tree as a hand-over sees it: a large untracked folder is one item, and is not walked again."""

import itertools
import os
from collections import Counter

from hyphae.git.repo import Repo
from hyphae.git.status import SUBMODULE, Status, folders_above
from hyphae.store.cache import Cache, section_for
from hyphae.store.layout import PrivateFiles, in_store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import files_under, read_text

MOST_IN_A_FOLDER = 1000
# Where one of these is what makes a new folder large, the user's own files beside it still travel.
MADE_BY_TOOLS = ("node_modules", "venv", ".venv", "vendor", "target", "build", "dist")


def status_of(repo: Repo, timeout: float | None = None) -> Status:
    """Its `unread` are the large folders. A work tree inside this one is no change of this one's."""
    private = PrivateFiles(repo)
    cache, section = Cache(private.cache), section_for("large-folders", repo.root)
    remembered: dict[str, list[str]] = cache.load(section, {})
    still_large = [folder for folder, rules in remembered.items() if _is_still_large(repo, folder, rules)]
    status = Status(repo, timeout=timeout, unread=still_large)
    for root in repo.work_trees() if any(change.is_repo for change in status.changes.values()) else ():
        if (change := status.changes.get(os.path.relpath(root, repo.root))) and change.is_untracked:
            del status.changes[change.path]
    if found := tuple(_large_folders(repo, status)):
        status.changes = {p: c for p, c in status.changes.items() if c.is_staged or not p.startswith(found)}
        status.unread += found
    if status.unread != list(remembered) and os.path.isdir(private.folder):
        cache.save(section, {folder: _ignore_rules(repo, folder) for folder in status.unread})
    return status


def is_large(root: str, folder: str) -> bool:
    return any(itertools.islice(files_under(root, folder), MOST_IN_A_FOLDER, None))


def stash_list(repo: Repo) -> list[list[str]]:
    """Each stash's commit, time and message; the newest first."""
    if not any(os.path.exists(f"{repo.common_dir}/{name}") for name in ("logs/refs/stash", "reftable")):
        return []
    listing = ("log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%H %ct %gs", "refs/stash", "--")
    return [row.split(" ", 2) for row in repo.run(*listing).fields]


def unpushed_submodules(repo: Repo) -> list[str]:
    """The submodules whose pointer names a commit that was made here, and that none of their remotes has."""
    if not os.path.exists(f"{repo.root}/.gitmodules"):
        return []
    listed = repo.run("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$").fields
    paths = [path for row in listed if os.path.exists(f"{repo.root}/{(path := row.partition(chr(10))[2])}/.git")]
    rows = repo.run("--literal-pathspecs", "ls-files", "--stage", "-z", "--", *paths).fields if paths else []
    pointers = [(row.partition("\t")[2], row.split(" ")[1]) for row in rows if row.startswith(SUBMODULE)]

    def is_only_here(pointer: tuple[str, str]) -> bool:
        path, commit = pointer
        inside = ("-C", path, "--git-dir=.git")
        if not repo.run(*inside, "rev-list", "-1", commit, "--not", "--remotes", "--").out:
            return False
        # A shallow submodule fetches its commit by id, so no tracking ref leads there.
        moves = repo.run(*inside, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--").text
        how = [move.partition(" ")[2] for move in moves.split("\n") if move.startswith(commit)]
        return not how or not how[-1].startswith(("checkout:", "clone:"))

    answers = in_parallel(is_only_here, pointers)
    return [path for (path, _), answer in zip(pointers, answers, strict=True) if answer is True]


def _large_folders(repo: Repo, status: Status) -> list[str]:
    untracked = [path for path, change in status.changes.items() if change.is_untracked and not in_store(path)]
    if len(untracked) <= MOST_IN_A_FOLDER:
        return []
    counts = Counter(folder for path in untracked for folder in folders_above(path))
    large = [folder for folder, count in sorted(counts.items()) if count > MOST_IN_A_FOLDER]
    large = [folder for folder in large if not _has_tracked_files(repo, folder)]
    found = []
    for top in _outermost(large):
        parts = _outermost([f for f in large if f"{f}/".startswith(f"{top}/") and os.path.basename(f) in MADE_BY_TOOLS])
        found += parts if counts[top] - sum(counts[part] for part in parts) <= MOST_IN_A_FOLDER else [top]
    return [f"{folder}/" for folder in found]


def _outermost(folders: list[str]) -> list[str]:
    return [folder for folder in folders if set(folders).isdisjoint(folders_above(folder))]


def _is_still_large(repo: Repo, folder: str, rules: list[str]) -> bool:
    return rules == _ignore_rules(repo, folder) and is_large(repo.root, folder) and not _has_tracked_files(repo, folder)


def _has_tracked_files(repo: Repo, folder: str) -> bool:
    """In the index, or in HEAD alone."""
    listing = ("--literal-pathspecs", "ls-files", *([f"--with-tree={repo.head}"] if repo.head else []))
    return bool(repo.must(*listing, "--", folder).out)


def _ignore_rules(repo: Repo, folder: str) -> list[str]:
    """The texts that decide whether a folder is ignored. When one changes, git counts its files again."""
    own = f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/ignore"
    files = [os.path.expanduser(repo.config.get("core.excludesfile", own)), f"{repo.common_dir}/info/exclude"]
    files += [f"{repo.root}/{above}/.gitignore" for above in (".", *folders_above(folder))]
    return [read_text(file) for file in files]
