"""Changes to the checked-out branch and its files."""

import os
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git.index import copy_index
from hyphae.git.objects import diff_commits, empty_tree
from hyphae.git.repo import HEADS, Repo
from hyphae.system.child_process import Result, encode
from hyphae.system.files import remove_file

NO_EDITOR = {"GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true"}


class BranchUpdates(NamedTuple):
    """Commits, merges and rebases. The user's own hooks run, and no editor opens."""

    repo: Repo
    terminal: bool = False

    def commit(self, message: str, index_file: str) -> Result:
        return self._run("commit", "--quiet", "-m", message, env={"GIT_INDEX_FILE": index_file})

    def fast_forward(self, tip: str) -> Result:
        return self._run("merge", "--ff-only", "--no-autostash", "--quiet", tip)

    def merge(self, tip: str, message: str) -> Result:
        return self._run("merge", "--no-edit", "--no-autostash", "--quiet", "-m", message, tip)

    def rebase(self, tip: str, *, keep_merges: bool, autostash: bool) -> Result:
        options = ["--rebase-merges"] if keep_merges else []
        return self._run("rebase", "--quiet", *options, "--autostash" if autostash else "--no-autostash", tip)

    def go_on(self, operation: str) -> Result:
        """Continue a merge or a rebase whose conflicts have been resolved."""
        if operation == "merge":
            return self._run("commit", "--quiet", "--no-edit", "--cleanup=strip")
        return self._run("rebase", "--continue")

    def abort(self, operation: str) -> None:
        self._run(operation, "--abort")

    def undo_unrecorded_merge(self) -> None:
        """For a merge that was cut short before it wrote MERGE_HEAD, which `--abort` needs."""
        self._run("reset", "--merge")

    def has_staged(self) -> bool:
        return not self.repo.run("diff", "--cached", "--quiet").ok

    def incoming_files(self, tip: str) -> list[str]:
        """The files that `tip` has changed since it parted from HEAD."""
        return self.repo.must("diff", "--name-only", "--no-renames", "-z", f"HEAD...{tip}").fields

    def _run(self, *args: str, env: dict[str, str] | None = None) -> Result:
        result = self.repo.run(*args, env=NO_EDITOR | (env or {}), hooks=True, terminal=self.terminal)
        self.repo.moved()
        return result


def switch_files(repo: Repo, old: str, new: str) -> Result:
    """Take the index and the work tree from one commit to another. Git refuses where an edit is in the way."""
    repo.run("update-index", "-q", "--refresh")
    return repo.run("read-tree", "-m", "-u", old or empty_tree(repo), new or empty_tree(repo))


def ignored_among(repo: Repo, paths: list[str]) -> list[str]:
    if not paths:
        return []
    names = encode("".join(f"./{path}\0" for path in paths))  # a leading colon would be read as a pathspec's
    return [path.removeprefix("./") for path in repo.run("check-ignore", "-z", "--stdin", stdin=names).fields]


# A commit of some of the user's changed files, through their own hooks, which can be taken back.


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
