"""A commit of some of the user's changed files, through their own hooks, which can be taken back."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.branch_updates import BranchUpdates
from hyphae.git.index import copy_index
from hyphae.git.objects import diff_commits, empty_tree
from hyphae.git.repo import HEADS, Repo
from hyphae.system.child_process import encode
from hyphae.system.files import remove_file

STAGE = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")


class CommitRefusedError(HyphaeError):
    """By git, or by a hook of the user's."""


class WorkCommit:
    def __init__(self, repo: Repo, *, terminal: bool) -> None:
        self.git = BranchUpdates(repo, terminal=terminal)
        self.repo, self.parent, self.branch = repo, repo.head, HEADS + repo.branch()
        self.id = ""
        self._index = repo.must("write-tree").text
        # A tree cannot hold what `git add -N` has marked.
        self._intended = repo.must("diff", "--name-only", "--no-renames", "--diff-filter=A", "-z").out

    def make(self, files: list[str], message: str) -> int:
        """Commit `files`, and return how many files the commit holds."""
        repo = self.repo
        # In an index of its own, so that what else is staged stays out. `commit --only` fails on a file turned folder.
        index = {"GIT_INDEX_FILE": f"{repo.git_dir}/index-hyphae-{os.urandom(4).hex()}"}
        try:
            copy_index(repo, index["GIT_INDEX_FILE"])
            repo.must("read-tree", "--reset", self.parent or empty_tree(repo), env=index)
            repo.must(*STAGE, stdin=_listed(files), env=index)
            if repo.run("diff", "--cached", "--quiet", env=index).ok:
                return 0
            made = self.git.commit(message, index["GIT_INDEX_FILE"])
        finally:
            remove_file(index["GIT_INDEX_FILE"])
        if not made.ok:
            raise CommitRefusedError(f"The commit failed: {made.reason}.", "Run git commit there to see more.")
        self.id = repo.head
        committed = diff_commits(repo, self.parent, self.id)  # a hook may have added to it
        repo.must(*STAGE, stdin=_listed(list(dict.fromkeys([*files, *committed]))))
        return len(committed)

    def take_back(self) -> None:
        """Undo the commit, if there is one, and stage what was staged before."""
        repo = self.repo
        if not self.id or not repo.move_ref(self.branch, self.parent, self.id, "take back").ok:
            return
        repo.run("read-tree", "--reset", self._index)
        if self._intended:
            add = ("--literal-pathspecs", "add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
            repo.run(*add, stdin=self._intended)


def _listed(names: list[str]) -> bytes:
    return encode("".join(f"{name}\0" for name in names))
