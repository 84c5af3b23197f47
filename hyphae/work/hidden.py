"""The changes that `git status` was told not to show. They do not travel, since people hide what is private."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from hyphae.git.repo import Repo
from hyphae.git.status import SUBMODULE, folders_above, hides_untracked
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion
from hyphae.store.layout import STORE
from hyphae.system.child_process import decode
from hyphae.system.files import read_text

# The rows of `ls-files -v --stage`: S is skip-worktree, and lower case is assume-unchanged.
FLAGGED = re.compile(rb"\0([Ssh]) (\d+ \w+) 0\t([^\0]*)")
SUBMODULES = re.compile(rb"\0H %b \w+ 0\t([^\0]*)" % SUBMODULE.encode())


class Hidden(NamedTuple):
    skipped: list[str]
    assumed: list[str]
    untracked: list[str]  # a folder ends in a slash
    submodules: list[str]


def hidden_changes(repo: Repo, accounted_for: Collection[str]) -> Hidden:
    """In one work tree. The paths `accounted_for` travel, or are named already."""
    known = {*accounted_for, STORE, *(os.path.relpath(root, repo.root) for root in repo.work_trees())}

    def is_new(path: str) -> bool:
        return known.isdisjoint((path.rstrip("/"), *folders_above(path)))

    index = b"\0" + repo.must("ls-files", "-v", "--stage", "-z").out
    flagged = {decode(path): (flag, decode(entry)) for flag, entry, path in FLAGGED.findall(index)}
    # A skipped file that is missing lies outside a sparse checkout.
    expected = {
        path: [FileVersion(entry)]
        for path, (flag, entry) in flagged.items()
        if (flag == b"h" or os.path.lexists(f"{repo.root}/{path}")) and is_new(path)
    }
    edited = FilesOnDisk(repo, expected).differing(expected)
    return Hidden(
        [path for path in edited if flagged[path][0] != b"h"],
        [path for path in edited if flagged[path][0] == b"h"],
        list(filter(is_new, _untracked(repo, known))) if hides_untracked(repo) else [],
        list(filter(is_new, _passed_over(repo, index))),
    )


def _untracked(repo: Repo, known: set[str]) -> list[str]:
    """The work tree may be a whole home folder, so only the folders with a `known` path are opened."""
    listing = ("--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "-z")
    found = repo.must(*listing, "--directory", "--no-empty-directory").fields
    mixed = {f"{folder}/" for path in known for folder in folders_above(path)}.intersection(found)
    return sorted({*found, *(repo.must(*listing, "--", *mixed).fields if mixed else ())} - mixed)


def _passed_over(repo: Repo, index: bytes) -> list[str]:
    """The submodules with changes, where a setting such as `submodule.NAME.ignore` may hide them."""
    is_set = any(re.fullmatch(r"submodule\..*\.ignore|diff\.ignoresubmodules", key) for key in repo.config.values)
    if not (is_set or "ignore" in read_text(f"{repo.root}/.gitmodules")):
        return []
    listing = ("--literal-pathspecs", "diff-files", "--name-only", "--ignore-submodules=none", "-z", "--")
    paths = list(map(decode, SUBMODULES.findall(index)))
    return repo.must(*listing, *paths).fields if paths else []
