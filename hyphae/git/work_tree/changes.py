"""What `git status` shows of a work tree, with the mode and blob that HEAD and the index have for each path.

An entry is git's "MODE ID", or empty where there is none.
"""

from __future__ import annotations

import os
import stat

from hyphae.git.objects import empty_tree
from hyphae.git.repo import HEADS, Repo
from hyphae.system.files import read_text

FILE, EXECUTABLE, LINK, SUBMODULE, ABSENT = "100644", "100755", "120000", "160000", "000000"
EMPTY_BLOBS = ("e69de29bb2d1d6434b8b", "473a0f4c3be8a93681a2")  # how its id begins in SHA-1 and in SHA-256


class Change:
    def __init__(self, path: str, in_head: str = "", in_index: str = "") -> None:
        self.path, self.in_head, self.in_index = path, in_head, in_index
        self.is_unstaged = False  # the file differs from the index, or is untracked
        self.file_mode = ""  # as git sees it under core.fileMode and core.symlinks; empty for a deleted file
        self.is_untracked = False
        self.intent = ""  # the mode that `git add -N` noted
        self.is_unmerged = False
        self.is_repo = False  # a submodule with changes of its own, or a repo that is not tracked

    @property
    def is_staged(self) -> bool:
        return self.in_head != self.in_index


class WorkTreeStatus:
    def __init__(self, repo: Repo, timeout: float | None = None) -> None:
        """Untracked files are listed unless the user hides them. The index is not written."""
        hidden = repo.config.get("status.showuntrackedfiles").lower() in ("no", "false", "off", "0")
        options = ("--porcelain=v2", "-z", "--no-renames", "--branch", "--no-ahead-behind")
        listing = f"--untracked-files={'no' if hidden else 'all'}"
        self.head = ""
        self.changes: dict[str, Change] = {}
        self._maybe_intents: list[Change] = []
        for field in repo.must("--no-optional-locks", "status", *options, listing, timeout=timeout).fields:
            if field.startswith("# branch.oid "):
                self.head = field.removeprefix("# branch.oid ").replace("(initial)", "")
            elif field[0] == "1":
                self._add_tracked(field)
            elif field[0] == "u":
                self._change(field.split(" ", 10)[10]).is_unmerged = True
            elif field[0] == "?":
                change = self._change(field[2:].rstrip("/"))  # after `git rm --cached` a path is listed twice
                change.is_untracked = change.is_unstaged = True
                change.is_repo = field.endswith("/")
                change.file_mode = mode_on_disk(repo, change.path)
        if self._maybe_intents:
            self._find_intents(repo)

    def _find_intents(self, repo: Repo) -> None:
        """Status hides the mode of an entry from `git add -N`, and once its file is gone calls it an empty file."""
        options = ("--cached", "--ita-visible-in-index", "-z", "--no-renames")
        fields = repo.must("diff-index", *options, self.head or empty_tree(repo), "--").fields
        sides = {path: line[1:].split(" ") for line, path in zip(fields[::2], fields[1::2], strict=True)}
        for change in self._maybe_intents:
            if change.path in sides:
                head_mode, change.intent, head_id, *_ = sides[change.path]
                change.in_head, change.in_index = "" if head_mode == ABSENT else f"{head_mode} {head_id}", ""
            elif not change.in_index:
                change.intent = change.in_head.partition(" ")[0]

    def _change(self, path: str) -> Change:
        return self.changes.setdefault(path, Change(path))

    def _add_tracked(self, field: str) -> None:
        _, states, submodule, head_mode, index_mode, file_mode, head_id, index_id, path = field.split(" ", 8)
        change = self._change(path)
        change.in_head = "" if head_mode == ABSENT else f"{head_mode} {head_id}"
        change.in_index = "" if index_mode == ABSENT else f"{index_mode} {index_id}"
        if states[1] == "A" or (states in (".D", "DD") and index_id.startswith(EMPTY_BLOBS)):
            self._maybe_intents.append(change)
        change.is_unstaged = states[1] != "."
        change.file_mode = "" if file_mode == ABSENT else file_mode
        change.is_repo = submodule[0] == "S" and change.is_unstaged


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


def quoted(path: str) -> bytes:
    """A path in C quotes, for the commands that take no -z."""
    escaped = os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return b'"' + escaped.replace(b"\n", b"\\n").replace(b"\r", b"\\r") + b'"'


def stashes(repo: Repo) -> dict[str, str]:
    """Each stash's commit, with the branch that it was made on; empty for a detached HEAD."""
    if not any(os.path.exists(f"{repo.common_dir}/{name}") for name in ("logs/refs/stash", "reftable")):
        return {}
    listed = repo.run("log", "--walk-reflogs", "--no-show-signature", "--format=%H %s", "refs/stash", "--").text
    # The subject is "WIP on BRANCH: ..." or "On BRANCH: ...", and is never translated.
    starts = (line.partition(":")[0].replace("(no branch)", "").split(" ") for line in listed.split("\n") if line)
    return {words[0]: words[-1] for words in starts}
