"""Changes to the checked-out branch and its files."""

from __future__ import annotations

from hyphae.git.objects import empty_tree
from hyphae.git.repo import Repo
from hyphae.system.child_process import Result, encode

NO_EDITOR = {"GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true"}


class BranchUpdates:
    """Commits, merges and rebases. The user's own hooks run, and no editor opens."""

    def __init__(self, repo: Repo, *, terminal: bool = False) -> None:
        self.repo, self.terminal = repo, terminal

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
