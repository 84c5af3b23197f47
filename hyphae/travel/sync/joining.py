"""Take an upstream's commits into the checked-out branch as `git pull` would, or leave the repo as it was."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.branch_updates import BranchUpdates
from hyphae.git.status import Status
from hyphae.store.layout import in_store
from hyphae.store.report import PREFIX
from hyphae.store.store import Store
from hyphae.system.child_process import Result
from hyphae.text.lines import some_of
from hyphae.threads.resolve import resolve
from hyphae.travel.replant import can_replant, replant
from hyphae.travel.sync.obstacles import MOST_FILES_NAMED, STATUS_SECONDS, blocked
from hyphae.travel.sync.outcomes import RepoStatus, StoppedError
from hyphae.travel.sync.upstream import Upstream


class Joining:
    def __init__(self, store: Store, upstream: Upstream) -> None:
        self.store, self.repo, self.upstream, self.tip = store, store.repo, upstream, upstream.tip
        self.git = BranchUpdates(store.repo, terminal=store.caller.terminal)

    def run(self) -> None:
        had_staged = self.git.has_staged()
        try:
            self._join()
        except BaseException:
            if operation := self.repo.operation():
                self.git.abort(operation)
            elif not had_staged and self.git.has_staged():
                self.git.undo_unrecorded_merge()
            raise

    def _join(self) -> None:
        repo, tip, branch = self.repo, self.tip, self.upstream.branch
        if not repo.head or repo.is_ancestor(repo.head, tip):
            self._see_through(self.git.fast_forward(tip))
        elif can_replant(repo, tip):
            try:
                replant(self.store, tip)
            except HyphaeError as error:
                raise blocked(repo, tip, error.message) from None
        elif rebases := remotes.pull_rebases(repo, branch):
            keeps_merges = rebases in ("merges", "m")
            self._see_through(self.git.rebase(tip, keep_merges=keeps_merges, autostash=self._may_autostash()))
        elif repo.config.get("pull.ff") == "only":
            message = "It has diverged from its upstream, and pull.ff is 'only'. Merge it, or rebase it:"
            raise StoppedError(RepoStatus.DIVERGED, message, "pull --rebase")
        else:
            self._see_through(self.git.merge(tip, f"Merge {self.upstream.name} into {branch}"))

    def _may_autostash(self) -> bool:
        """Follow rebase.autoStash, but only where the stash is sure to go back on, staged parts included."""
        if not self.repo.config.flag("rebase.autostash") or self.git.has_staged():
            return False
        return not set(self.git.incoming_files(self.tip)) & set(Status(self.repo, timeout=STATUS_SECONDS).dirty)

    def _see_through(self, result: Result) -> None:
        """Resolve conflicts in the store until the merge or rebase has ended. Any other conflict raises."""
        while not self._pass_on_notices(result).ok:
            if not (operation := self.repo.operation()):
                raise blocked(self.repo, self.tip, result.reason)
            conflicted = Status(self.repo, timeout=None).conflicted
            if not (conflicted and all(map(in_store, conflicted)) and self._resolve_store()):
                files = [file for file in conflicted if not in_store(file)] or conflicted
                what = f"conflicts in {some_of(files, MOST_FILES_NAMED)}" if files else f"failed: {result.reason}"
                # With pull.rebase unset, a bare `git pull` refuses branches that have diverged.
                pull = "pull --no-rebase" if operation == "merge" else "pull"
                raise StoppedError(RepoStatus.CONFLICT, f"The {operation} {what}. To resolve it yourself:", pull)
            result = self.git.go_on(operation)

    def _pass_on_notices(self, result: Result) -> Result:
        """Git's output is not shown, and the merge driver's notices are in it."""
        for line in result.err.splitlines():
            if line.startswith(PREFIX):
                self.store.report.notify(line.removeprefix(PREFIX).strip())
        return result

    def _resolve_store(self) -> bool:
        try:
            resolve(self.store)
        except HyphaeError:
            return False
        return True
