"""The files of a work tree as git sees them, and where a half-done operation began.

An entry is git's "MODE ID", or empty where there is none.
"""

from __future__ import annotations

import os
import stat

from hyphae.git.objects import quoted
from hyphae.git.repo import HEADS, Repo
from hyphae.system.files import read_text

FILE, EXECUTABLE, LINK, SUBMODULE, ABSENT = "100644", "100755", "120000", "160000", "000000"
LFS_POINTER = b"version https://git-lfs"


def entry_of(mode: str, object_id: str) -> str:
    return "" if mode == ABSENT else f"{mode} {object_id}"


def mode_on_disk(repo: Repo, path: str) -> str:
    """The mode that git would give the file or link at `path`; empty when there is neither."""
    try:
        mode = os.lstat(f"{repo.root}/{path}").st_mode
    except OSError:
        return ""
    if stat.S_ISLNK(mode):
        return LINK
    is_executable = mode & stat.S_IXUSR and repo.config.flag("core.filemode", True)
    return "" if not stat.S_ISREG(mode) else EXECUTABLE if is_executable else FILE


def read_on_disk(repo: Repo, path: str) -> bytes:
    """A file's bytes, or a link's target."""
    full = os.fsencode(f"{repo.root}/{path}")
    if os.path.islink(full):
        return os.readlink(full)
    with open(full, "rb") as file:
        return file.read()


def before_operation(repo: Repo) -> tuple[str, str]:
    """The branch that a rebase or a series of picks began on, and its commit then. Either is empty if it is HEAD's."""
    for folder in ("rebase-merge", "rebase-apply"):
        if commit := read_text(f"{repo.git_dir}/{folder}/orig-head").strip():
            name = read_text(f"{repo.git_dir}/{folder}/head-name").rstrip("\n")
            return name.removeprefix(HEADS) if name.startswith(HEADS) else "", commit
    return "", read_text(f"{repo.git_dir}/sequencer/head").strip()


def cleaned_ids(repo: Repo, paths: list[str], *, write: bool = False) -> list[str]:
    """The blob that `git add` would make of each regular file."""
    if not paths:
        return []
    names = b"".join(quoted(path) + b"\n" for path in paths)
    options = ("-w",) if write else ()
    return repo.must("-c", "core.safecrlf=false", "hash-object", *options, "--stdin-paths", stdin=names).text.split()
