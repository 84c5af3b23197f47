"""Sync one repo: fetch, commit, merge or rebase, push. Where it cannot go on, the repo is left as it was."""

from __future__ import annotations

import os
from contextlib import nullcontext

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.remotes import BEHIND, REFUSED, SENT
from hyphae.git.repo import HEADS
from hyphae.git.status import Status
from hyphae.records.secrets import has_secret, is_secret_file
from hyphae.records.text import decode
from hyphae.store.files import MIB
from hyphae.store.layout import in_store
from hyphae.store.store import Store
from hyphae.threads.resolve import resolve
from hyphae.workspace.commit import all_ours, commit_capsules, describe_files, uncommitted
from hyphae.workspace.pull import TRANSFER_SECONDS, StoppedError, fetch_upstream, require_upstream
from hyphae.workspace.replant import replant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hyphae.git.process import Result

MOST_TRIES = 4
NO_EDITOR = {"GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true"}
SEARCHED_BYTES = 20 * MIB


class RepoSync:
    def __init__(self, store: Store, *, commit_all: bool, progress: Callable[[str], None]) -> None:
        """`store` is the one in this repo's own work tree, whether or not the repo has any capsule."""
        self.store, self.repo, self.progress = store, store.repo, progress
        self.commit_all = commit_all
        self.steps: list[str] = []
        self._undo: list[Callable[[], object]] = []

    def plan(self) -> None:
        """Fill `steps` with what `run` would do, by what was last fetched."""
        branch = require_upstream(self.repo)
        remote = self._destination(branch)[0]
        self.steps.append(f"fetch {remotes.upstream(self.repo, branch)[0]}")
        self.steps += [f"commit {describe_files(names)}"] if (names := uncommitted(self.store)) else []
        self.steps += (
            [f"commit {len(files)} other file(s)"] if self.commit_all and (files := self._safe_files()) else []
        )
        self.steps += ["rebase" if remotes.pull_rebases(self.repo, branch) else "merge", f"push {branch} to {remote}"]

    def run(self) -> None:
        remote, ref = self._destination(require_upstream(self.repo))
        reason = ""
        for attempt in range(MOST_TRIES):
            self.progress("fetching")
            tip = fetch_upstream(self.repo, self.store.terminal)
            try:
                if attempt == 0:
                    self._commit()
                self._integrate(tip)
            except HyphaeError:
                self._take_back()
                raise
            if self.repo.head in ("", self.repo.refs().get(remotes.tracking_ref(self.repo, remote, ref))):
                return
            self.progress("pushing")
            pushes = remotes.push(
                self.repo,
                remote,
                {ref: self.repo.head},
                terminal=self.store.terminal,
                hooks=True,
                timeout=TRANSFER_SECONDS,
            )
            verdict, reason = pushes[ref]
            self.repo.moved()
            if verdict == SENT:
                self.steps.append("pushed")
                return
            if verdict != BEHIND:
                self._take_back()
                hint = (
                    " To keep threads off this branch: git hyphae init --side"
                    if verdict == REFUSED and self.store.exists
                    else ""
                )
                raise StoppedError("rejected", f"The push to {remote} failed: {reason}.{hint}")
        raise StoppedError("rejected", f"{remote} kept moving ({reason}). Sync again.")

    def left_uncommitted(self) -> list[str]:
        return Status(self.repo, timeout=TRANSFER_SECONDS).dirty

    def _destination(self, branch: str) -> tuple[str, str]:
        remote = remotes.push_remote(self.repo, branch)
        ref = remotes.push_destination(self.repo, branch, remote)
        pulls_from, merged = remotes.upstream(self.repo, branch)
        if remote == pulls_from and ref != merged and self.repo.config.get("push.default", "simple") == "simple":
            raise StoppedError(
                "no_upstream", f"{branch} has no upstream of its own name. Run: git push -u {remote} HEAD"
            )
        return remote, ref

    def _commit(self) -> None:
        """The user's files first, so that a hook of theirs that refuses leaves nothing to take back."""
        if self.commit_all and (files := self._safe_files()):
            self._commit_files(files)
        if commit := commit_capsules(self.store):
            self._undo.append(commit.take_back)
            self.steps.append(f"committed {describe_files(commit.names)}")

    def _safe_files(self) -> list[str]:
        files = [file for file in self.left_uncommitted() if not in_store(file) and not file.endswith("/")]
        held = [file for file in files if self._holds_secret(file)]
        if held:
            name = os.path.basename(self.repo.root)
            self.store.notify(f"{name}: not committed, as they may hold secrets: {', '.join(held[:10])}")
        return [file for file in files if file not in held]

    def _holds_secret(self, file: str) -> bool:
        path = f"{self.repo.root}/{file}"
        if os.path.islink(path) or not os.path.isfile(path):
            return False
        with open(path, "rb") as opened:
            return is_secret_file(file) or has_secret(decode(opened.read(SEARCHED_BYTES)))

    def _commit_files(self, files: list[str]) -> None:
        repo, head, branch = self.repo, self.repo.head, HEADS + self.repo.branch()
        index = repo.must("write-tree").text
        self._undo.append(lambda: repo.run("read-tree", "--reset", index))
        names = "\0".join(files).encode("utf-8", "surrogateescape") + b"\0"
        repo.must("update-index", "--add", "--remove", "-z", "--stdin", stdin=names)
        message = f"chore: sync work in progress from {self.store.machine}"
        only = ("--only", "--pathspec-from-file=-", "--pathspec-file-nul")
        made = self._git("--literal-pathspecs", "commit", "--quiet", "-m", message, *only, stdin=names)
        if not made.ok:
            raise StoppedError("commit_failed", f"The commit failed: {made.reason}.")
        commit = repo.head
        self._undo[-1] = lambda: (
            repo.move_ref(branch, head, commit, "take back").ok and repo.run("read-tree", "--reset", index)
        )
        self.steps.append(f"committed {len(files)} other file(s)")

    def _take_back(self) -> None:
        while self._undo:
            self._undo.pop()()
            self.steps.clear()

    def _integrate(self, tip: str) -> None:
        repo, branch = self.repo, self.repo.branch()
        if repo.head and repo.is_ancestor(tip, repo.head):
            return
        self.progress("pulling")
        rebases = remotes.pull_rebases(repo, branch)
        with self.store.lock if self.store.exists else nullcontext():
            if not repo.head or repo.is_ancestor(repo.head, tip):
                self._settle(self._git("merge", "--ff-only", "--no-autostash", "--quiet", tip))
            elif all_ours(repo, tip):
                try:
                    replant(self.store, tip)
                except HyphaeError as error:
                    raise StoppedError("blocked", str(error)) from None
            elif rebases:
                options = ["--rebase-merges"] if rebases in ("merges", "m") else []
                options += ["--autostash" if self._may_autostash(tip) else "--no-autostash"]
                self._settle(self._git("rebase", "--quiet", "--fork-point", *options, self._upstream_name(branch)))
            elif repo.config.get("pull.ff") == "only":
                raise StoppedError(
                    "diverged", "It has diverged from its upstream, and pull.ff is 'only'. Merge or rebase it."
                )
            else:
                self._settle(self._git("merge", "--no-edit", "--no-autostash", "--quiet", self._upstream_name(branch)))
        self._undo.clear()
        self.steps.append("pulled")

    def _upstream_name(self, branch: str) -> str:
        return remotes.tracking_ref(self.repo, *remotes.upstream(self.repo, branch))

    def _may_autostash(self, tip: str) -> bool:
        """Follow rebase.autoStash, but only where the stash is sure to go back on."""
        if not self.repo.config.flag("rebase.autostash"):
            return False
        incoming = self.repo.must("diff", "--name-only", "--no-renames", "-z", f"HEAD...{tip}").fields
        return not set(incoming) & set(self.left_uncommitted())

    def _settle(self, result: Result) -> None:
        """See a merge or rebase through conflicts in the store; back out of any other."""
        while not result.ok:
            operation = self.repo.operation()
            if not operation:
                raise StoppedError("blocked", f"Could not pull: {result.reason}.")
            conflicted = Status(self.repo, timeout=None).conflicted
            try:
                if not conflicted or not all(map(in_store, conflicted)):
                    raise HyphaeError(result.reason)
                resolve(self.store)
            except HyphaeError:
                self._git(operation, "--abort")
                what = f"conflicts in {', '.join(conflicted[:10])}" if conflicted else f"failed: {result.reason}"
                raise StoppedError("conflict", f"The {operation} {what}. Run git pull there and settle it.") from None
            result = (
                self._git("commit", "--quiet", "--no-edit")
                if operation == "merge"
                else self._git("rebase", "--continue")
            )

    def _git(self, *args: str, stdin: bytes = b"") -> Result:
        result = self.repo.run(*args, stdin=stdin, env=NO_EDITOR, hooks=True, terminal=self.store.terminal)
        self.repo.moved()
        return result
