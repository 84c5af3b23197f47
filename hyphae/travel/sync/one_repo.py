"""Sync one repo: fetch, commit, merge or rebase, push. Where it cannot go on, the repo is left as it was."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.remotes import BEHIND, REFUSED, SENT
from hyphae.git.repo import HEADS
from hyphae.git.status import Status
from hyphae.store.commit import commit_capsules, describe_files, uncommitted
from hyphae.store.layout import in_store
from hyphae.store.store import Store
from hyphae.system.child_process import Result
from hyphae.threads.resolve import resolve
from hyphae.travel.replant import can_replant, replant
from hyphae.travel.sync.commit_all import WorkCommit, safe_files
from hyphae.travel.sync.pull import STATUS_SECONDS, blocked, refuse_to_overwrite_ignored, require_settled
from hyphae.travel.sync.transfer import StoppedError, Transfer, require_upstream

MOST_TRIES = 4
NO_EDITOR = {"GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true"}


class RepoSync:
    def __init__(self, store: Store, *, commits_store: bool, commit_all: bool, progress: Callable[[str], None]) -> None:
        """`store` is the one in this repo's own work tree, whether or not the repo has any capsule."""
        self.store, self.repo, self.progress = store, store.repo, progress
        self.commits_store = commits_store and os.path.lexists(store.folder)
        self.commit_all = commit_all
        self.transfer = Transfer(self.repo, store.caller.terminal, progress)
        self.steps: list[str] = []
        self.planned_files: list[str] = []
        self._undo: list[Callable[[], object]] = []
        self._has_capsule_commit = False

    def plan(self) -> None:
        """Fill `steps` with what `run` would do, by what was last fetched."""
        repo, branch = self.repo, require_upstream(self.repo)
        remote, ref = self._destination(branch)
        files = safe_files(self.store, self.left_uncommitted()) if self.commit_all else []
        names = uncommitted(self.store) if self.commits_store else []
        self.planned_files = [*files, *(f".hyphae/{name}" for name in names)]
        tip = repo.refs().get(self._upstream_name(branch), "")
        incoming = self._count(tip, repo.head)
        outgoing = self._count(repo.head, repo.refs().get(remotes.tracking_ref(repo, remote, ref), tip))
        outgoing += bool(files) + bool(names)
        joining = "rebase onto" if remotes.pull_rebases(repo, branch) else "merge"
        steps = {
            f"fetch {remotes.upstream(repo, branch)[0]}": True,
            f"commit {len(files)} other file(s)": files,
            f"commit {describe_files(names)}": names,
            f"{joining} {f'{incoming} commit(s)' if incoming else 'what is new'}": True,
            f"push {outgoing} commit(s) of {branch} to {remote}": outgoing,
        }
        self.steps = [step for step, needed in steps.items() if needed]

    def run(self) -> None:
        with self.transfer.lock:
            self.repo.moved()
            destination = self._destination(require_upstream(self.repo))
            try:
                self._exchange(*destination)
            except BaseException:
                while self._undo:
                    self._undo.pop()()
                    self.steps.clear()
                raise

    def left_uncommitted(self) -> list[str]:
        return Status(self.repo, timeout=STATUS_SECONDS).dirty

    def _exchange(self, remote: str, ref: str) -> None:
        repo, branch = self.repo, self.repo.branch()
        for attempt in range(MOST_TRIES):
            tip = self.transfer.fetch_upstream()
            if require_upstream(repo) != branch:
                raise StoppedError("blocked", f"It left {branch} during the sync. Sync again.")
            if attempt == 0:
                self._commit()
            self._integrate(tip)
            if repo.head in ("", repo.refs().get(remotes.tracking_ref(repo, remote, ref))):
                return
            verdict, reason = self.transfer.push(remote, ref)
            if verdict == SENT:
                self.steps.append("pushed")
                return
            if verdict != BEHIND or (remote, ref) != remotes.upstream(repo, branch):
                raise self._push_failure(remote, ref, verdict, reason)
        raise StoppedError("rejected", f"Other pushes kept reaching {remote} first. Sync again.")

    def _push_failure(self, remote: str, ref: str, verdict: str, reason: str) -> StoppedError:
        if reason.startswith("no answer"):
            self._undo.clear()  # the remote may have got the commits
            return StoppedError("offline", f"{remote} gave {reason}. Sync again.")
        advice = "Run git push there to see more."
        if verdict == BEHIND:
            advice = f"It has commits that this clone lacks. Run: git pull {remote} {ref.removeprefix(HEADS)}"
        elif verdict == REFUSED and self._has_capsule_commit:
            advice = "To keep threads off this branch: git hyphae init --side"
        return StoppedError("rejected", f"The push to {remote} failed: {reason}. {advice}")

    def _count(self, commit: str, known: str) -> int:
        return int(self.repo.must("rev-list", "--count", commit, *[f"^{known}"][: bool(known)]).text) if commit else 0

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
        require_settled(self.repo)
        with self._turn_to_sign("committing"):
            if self.commit_all and (files := safe_files(self.store, self.left_uncommitted())):
                work = WorkCommit(self.repo)
                self._undo.append(work.take_back)
                if count := work.make(
                    files, f"chore: sync work in progress from {self.store.identity.machine}", self._git
                ):
                    self.steps.append(f"committed {count} other file(s)")
            if self.commits_store and (commit := commit_capsules(self.store)):
                self._undo.append(commit.take_back)
                self._has_capsule_commit = True
                self.steps.append(f"committed {describe_files(commit.names)}")

    def _integrate(self, tip: str) -> None:
        repo = self.repo
        if not tip or (repo.head and repo.is_ancestor(tip, repo.head)):
            return
        refuse_to_overwrite_ignored(repo, tip)
        with self._turn_to_sign("pulling"), self.store.lock if self.store.exists else nullcontext():
            had_staged = self._has_staged()
            try:
                self._join(tip)
            except BaseException:
                if operation := repo.operation():
                    self._git(operation, "--abort")
                elif not had_staged and self._has_staged():  # a merge cut short before it could record itself
                    self._git("reset", "--merge")
                raise
        self._undo.clear()
        self.steps += [] if "pulled" in self.steps else ["pulled"]

    def _join(self, tip: str) -> None:
        repo, branch = self.repo, self.repo.branch()
        if not repo.head or repo.is_ancestor(repo.head, tip):
            self._settle(self._git("merge", "--ff-only", "--no-autostash", "--quiet", tip), tip)
        elif can_replant(repo, tip):
            try:
                replant(self.store, tip)
            except HyphaeError as error:
                raise blocked(repo, tip, error.message) from None
        elif rebases := remotes.pull_rebases(repo, branch):
            options = ["--rebase-merges"] if rebases in ("merges", "m") else []
            options += ["--autostash" if self._may_autostash(tip) else "--no-autostash"]
            self._settle(self._git("rebase", "--quiet", "--fork-point", *options, self._upstream_name(branch)), tip)
        elif repo.config.get("pull.ff") == "only":
            raise StoppedError(
                "diverged", "It has diverged from its upstream, and pull.ff is 'only'. Merge or rebase it."
            )
        else:
            message = f"Merge {self._upstream_name(branch).removeprefix('refs/remotes/')} into {branch}"
            self._settle(self._git("merge", "--no-edit", "--no-autostash", "--quiet", "-m", message, tip), tip)

    def _turn_to_sign(self, step: str) -> AbstractContextManager[None]:
        """A signature may need a passphrase, and so the terminal."""
        self.progress(step)
        signs = self.store.caller.terminal and self.repo.config.flag("commit.gpgsign")
        return self.transfer.at_terminal(step) if signs else nullcontext()

    def _upstream_name(self, branch: str) -> str:
        return remotes.tracking_ref(self.repo, *remotes.upstream(self.repo, branch))

    def _has_staged(self) -> bool:
        return not self.repo.run("diff", "--cached", "--quiet").ok

    def _may_autostash(self, tip: str) -> bool:
        """Follow rebase.autoStash, but only where the stash is sure to go back on, staged parts included."""
        repo = self.repo
        if not repo.config.flag("rebase.autostash") or self._has_staged():
            return False
        incoming = repo.must("diff", "--name-only", "--no-renames", "-z", f"HEAD...{tip}").fields
        return not set(incoming) & set(self.left_uncommitted())

    def _settle(self, result: Result, tip: str) -> None:
        """See a merge or rebase through conflicts in the store. The caller backs out of any other."""
        while not result.ok:
            operation = self.repo.operation()
            if not operation:
                raise blocked(self.repo, tip, result.reason)
            conflicted = Status(self.repo, timeout=None).conflicted
            try:
                if not conflicted or not all(map(in_store, conflicted)):
                    raise HyphaeError(result.reason)
                resolve(self.store)
            except HyphaeError:
                theirs = [file for file in conflicted if not in_store(file)] or conflicted
                what = f"conflicts in {', '.join(theirs[:10])}" if conflicted else f"failed: {result.reason}"
                raise StoppedError("conflict", f"The {operation} {what}. Run git pull there and settle it.") from None
            result = (
                self._git("commit", "--quiet", "--no-edit", "--cleanup=strip")
                if operation == "merge"
                else self._git("rebase", "--continue")
            )

    def _git(self, *args: str, env: dict[str, str] | None = None) -> Result:
        result = self.repo.run(*args, env=NO_EDITOR | (env or {}), hooks=True, terminal=self.store.caller.terminal)
        self.repo.moved()
        return result
