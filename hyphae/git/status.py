"""A work tree as git sees it: its files, what they hold that no commit does, and where a half-done operation began.

An entry is git's "MODE ID", or empty where there is none.
"""

import os
import stat
from collections.abc import Sequence
from typing import NamedTuple

from hyphae.git.objects import empty_tree, quoted
from hyphae.git.repo import HEADS, Repo
from hyphae.system.files import read_text

FILE, EXECUTABLE, LINK, SUBMODULE, ABSENT = "100644", "100755", "120000", "160000", "000000"
LFS_POINTER = b"version https://git-lfs"
STATUS_SECONDS = 5
EMPTY_BLOBS = ("e69de29bb2d1d6434b8b", "473a0f4c3be8a93681a2")  # how its id begins in SHA-1 and in SHA-256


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


class Change(NamedTuple):
    """One path that `git status` shows, with the entries that HEAD and the index have for it."""

    path: str
    in_head: str = ""
    in_index: str = ""  # in a conflict, our side
    is_unstaged: bool = False  # the file differs from the index, or is untracked
    file_mode: str = ""  # as git sees it under core.fileMode and core.symlinks; empty for a deleted file
    is_untracked: bool = False
    intent: str = ""  # the mode that `git add -N` noted
    is_unmerged: bool = False
    is_repo: bool = False  # a submodule with changes of its own, or a repo that is not tracked

    @property
    def is_staged(self) -> bool:
        return self.in_head != self.in_index


def hides_untracked(repo: Repo) -> bool:
    return repo.config.get("status.showuntrackedfiles").lower() in ("no", "false", "off", "0")


class Status:
    """One `git status`. It does not write the index. In its lists of paths, a folder ends in a slash."""

    def __init__(self, repo: Repo, *paths: str, timeout: float | None = None, unread: Sequence[str] = ()) -> None:
        """A user who hides untracked files, as in a repo of dotfiles, has them listed only under `paths`.

        `unread` are untracked folders that git is not to look into.
        """
        hidden = not paths and hides_untracked(repo)
        self.has_untracked, self.unread = not hidden, list(unread)
        self.head = ""
        self.changes: dict[str, Change] = {}
        self.ignored: list[str] = []
        options = ["--untracked-files=no"] if hidden else ["--untracked-files=all", "--ignored=matching"]
        options += ["--porcelain=v2", "-z", "--no-renames", "--branch", "--no-ahead-behind"]
        pathspecs = [*paths, *(f":(exclude,literal){folder.rstrip('/')}" for folder in unread)]
        maybe_intents = []
        for field in repo.must("--no-optional-locks", "status", *options, "--", *pathspecs, timeout=timeout).fields:
            if field.startswith("# branch.oid "):
                self.head = field.removeprefix("# branch.oid ").replace("(initial)", "")
            elif field[0] == "1":
                maybe_intents += self._add_tracked(field)
            elif field[0] == "u":
                self._add_unmerged(field)
            elif field[0] == "?":
                self._add_untracked(repo, field[2:])
            elif field[0] == "!":
                self.ignored.append(field[2:])
        if maybe_intents:
            self._find_intents(repo, maybe_intents)

    @property
    def untracked(self) -> list[str]:
        changes = self.changes.values()
        return [*(c.path + "/" * c.is_repo for c in changes if c.is_untracked), *self.unread]

    @property
    def conflicted(self) -> list[str]:
        return [path for path, change in self.changes.items() if change.is_unmerged]

    @property
    def dirty(self) -> list[str]:
        """All that differs from HEAD, the untracked files included."""
        return sorted([*(path for path, c in self.changes.items() if not c.is_untracked), *self.untracked])

    def _add_tracked(self, field: str) -> list[Change]:
        """Returns the change if it may come from `git add -N`."""
        _, states, submodule, head_mode, index_mode, file_mode, head_id, index_id, path = field.split(" ", 8)
        self.changes[path] = change = Change(
            path,
            entry_of(head_mode, head_id),
            entry_of(index_mode, index_id),
            is_unstaged=states[1] != ".",
            file_mode="" if file_mode == ABSENT else file_mode,
            is_repo=submodule[0] == "S" and states[1] != ".",
        )
        return [change] if states[1] == "A" or (states in (".D", "DD") and index_id.startswith(EMPTY_BLOBS)) else []

    def _add_unmerged(self, field: str) -> None:
        _, _, submodule, _, our_mode, _, file_mode, _, our_id, _, path = field.split(" ", 10)
        ours = entry_of(our_mode, our_id)
        mode, is_repo = "" if file_mode == ABSENT else file_mode, submodule[0] == "S"
        self.changes[path] = Change(
            path, ours, ours, is_unstaged=True, file_mode=mode, is_unmerged=True, is_repo=is_repo
        )

    def _add_untracked(self, repo: Repo, listed: str) -> None:
        path = listed.rstrip("/")
        change = self.changes.get(path, Change(path))  # after `git rm --cached` a path is listed twice
        self.changes[path] = change._replace(
            is_untracked=True, is_unstaged=True, is_repo=path != listed, file_mode=mode_on_disk(repo, path)
        )

    def _find_intents(self, repo: Repo, candidates: list[Change]) -> None:
        """Status hides the mode of an entry from `git add -N`, and once its file is gone calls it an empty file."""
        options = ("--cached", "--ita-visible-in-index", "-z", "--no-renames")
        fields = repo.must("diff-index", *options, self.head or empty_tree(repo), "--").fields
        sides = {path: line[1:].split(" ") for line, path in zip(fields[::2], fields[1::2], strict=True)}
        for path in (candidate.path for candidate in candidates):
            change = self.changes[path]
            if path in sides:
                head_mode, intent, head_id, *_ = sides[path]
                self.changes[path] = change._replace(in_head=entry_of(head_mode, head_id), in_index="", intent=intent)
            elif not change.in_index:
                self.changes[path] = change._replace(intent=change.in_head.partition(" ")[0])


def superproject(repo: Repo) -> str:
    """The top of the work tree that has this repo as a submodule; empty if none does."""
    return repo.run("rev-parse", "--show-superproject-working-tree").text


def folders_above(path: str) -> list[str]:
    return [path[:position] for position, char in enumerate(path) if char == "/"]
