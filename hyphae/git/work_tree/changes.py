"""The files of a work tree as git sees them, and what a stash or a half-done operation keeps beside them.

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


def filters_of(repo: Repo, paths: list[str]) -> dict[str, str]:
    """The name of the clean filter that git runs on each path which has one."""
    drivers = {key[7:].rpartition(".")[0] for key in repo.config.values if key.startswith("filter.")}
    if not (drivers and paths):
        return {}
    names = os.fsencode("".join(f"{path}\0" for path in paths))
    fields = repo.must("check-attr", "-z", "--stdin", "filter", stdin=names).fields
    return {path: driver for path, driver in zip(fields[::3], fields[2::3], strict=True) if driver in drivers}


def cleaned_ids(repo: Repo, paths: list[str], *, write: bool = False) -> list[str]:
    """The blob that `git add` would make of each regular file."""
    if not paths:
        return []
    names = b"".join(quoted(path) + b"\n" for path in paths)
    options = ("-w",) if write else ()
    return repo.must("-c", "core.safecrlf=false", "hash-object", *options, "--stdin-paths", stdin=names).text.split()


def stashes(repo: Repo) -> dict[str, str]:
    """Each stash's commit, with the branch that it was made on; empty for a detached HEAD."""
    if not any(os.path.exists(f"{repo.common_dir}/{name}") for name in ("logs/refs/stash", "reftable")):
        return {}
    listed = repo.run("log", "--walk-reflogs", "--no-show-signature", "--format=%H %s", "refs/stash", "--").text
    # The subject is "WIP on BRANCH: ..." or "On BRANCH: ...", and is never translated.
    starts = (line.partition(":")[0].replace("(no branch)", "").split(" ") for line in listed.split("\n") if line)
    return {words[0]: words[-1] for words in starts}
