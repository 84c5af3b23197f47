"""Sync one repo: fetch, commit, merge or rebase, push. Where it cannot go on, the repo is left as it was."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.branch_updates import BranchUpdates, CommitRefusedError, WorkCommit
from hyphae.git.history.rewrite import Relation, commits_beyond, compare
from hyphae.git.repo import HEADS
from hyphae.git.status import Status
from hyphae.git.transfer import BEHIND, LOGIN, READ_ONLY, REFUSED, UNKNOWN, Outcome
from hyphae.records.secrets import is_secret_file
from hyphae.store.allowed_secrets import bytes_hold_secret
from hyphae.store.branches import refs_as_fetched
from hyphae.store.commit import commit_capsules, files_in_words, uncommitted
from hyphae.store.layout import STORE, in_store
from hyphae.store.store import PREFIX, Store
from hyphae.system.child_process import Result
from hyphae.system.files import MIB
from hyphae.text.lines import some_of
from hyphae.threads.resolve import resolve
from hyphae.travel.advice import warn_of_exposure
from hyphae.travel.destination import find_obstacle, has_moved, is_other_remote
from hyphae.travel.publishing import committable
from hyphae.travel.replant import can_replant, is_rewritten_by_user, replant
from hyphae.travel.sync import outcomes
from hyphae.travel.sync.outcomes import (
    MOST_FILES_NAMED,
    STATUS_SECONDS,
    RepoStatus,
    StoppedError,
    Transfer,
    Upstream,
    blocked,
    login_failed,
    require_destination,
    require_ignored_files_safe,
    require_no_conflicts,
    require_upstream,
    rewritten_here,
    rewritten_there,
)

MOST_TRIES = 4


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
        remote, ref = require_destination(repo, branch)
        upstream = Upstream(self.store)
        upstream.require_no_lost_commits()
        files = safe_files(self.store, self.left_uncommitted()) if self.commit_all else []
        names = self._capsules_to_commit()
        self.planned_files = [*files, *(f"{STORE}/{name}" for name in names)]
        pushed = refs_as_fetched(repo).get(remotes.tracking_ref(repo, remote, ref), upstream.tip)
        outgoing = len(commits_beyond(repo, repo.head, [pushed, *upstream.standing.dropped[:1]]))
        self.steps = [f"fetch {upstream.remote}"]
        if files:
            self.steps.append(f"commit {len(files)} other file(s)")
        if names:
            self.steps.append(f"commit {files_in_words(names)}")
        if upstream.was_rewritten:
            self.steps.append(f"follow the rewrite of {upstream.name}")
        else:
            incoming = len(commits_beyond(repo, upstream.tip, [repo.head]))
            joining = "rebase onto" if remotes.pull_rebases(repo, branch) else "merge"
            self.steps.append(f"{joining} {incoming} commit(s)" if incoming else f"{joining} what is new")
        if count := outgoing + bool(files) + bool(names):
            self.steps.append(f"push {count} commit(s) of {branch} to {remote}")

    def run(self) -> None:
        with self.transfer.lock:
            self.repo.moved()
            destination = require_destination(self.repo, require_upstream(self.repo))
            try:
                self._exchange(*destination)
            except BaseException:
                while self._undo:
                    self._undo.pop()()
                    self.steps.clear()
                raise

    def left_uncommitted(self) -> list[str]:
        return Status(self.repo, timeout=outcomes.STATUS_SECONDS).dirty

    def _exchange(self, remote: str, ref: str) -> None:
        for attempt in range(MOST_TRIES):
            upstream = Upstream(self.store, self.transfer)
            upstream.require_no_lost_commits()
            # As in a fork, which pulls from one repo and pushes to another.
            is_triangle = (remotes.push_source(self.repo, remote), ref) != (upstream.remote, upstream.ref)
            there = self._fetch_destination(remote, ref) if is_triangle else upstream.tip
            require_no_conflicts(self.repo)
            if upstream.was_rewritten:
                self._follow_rewrite(upstream)
            if attempt == 0:
                self._commit_users_files()  # first, so that a hook of theirs that refuses leaves nothing to take back
                self._commit_store()
            self._take_in(upstream)
            if self.repo.head in ("", there):
                return
            if self.commits_store:
                warn_of_exposure(self.store, remote, {ref: self.repo.head})
            outcome = self.transfer.push(remote, ref, there)
            if outcome.ok:
                self.steps.append("pushed")
                return
            if outcome.verdict != BEHIND or is_triangle:
                raise self._push_failure(remote, ref, outcome)
        raise StoppedError(RepoStatus.REJECTED, f"Other pushes kept reaching {remote} first. Sync again.")

    def _fetch_destination(self, remote: str, ref: str) -> str:
        """The tip of the branch that is pushed to. Sync never pulls that one, but must not undo a rewrite of it."""
        repo = self.repo
        if tip := self.transfer.fetch(remotes.push_source(repo, remote), ref):
            standing = compare(repo, repo.branch(), tip, remotes.tracking_ref(repo, remote, ref), is_pushed_to=True)
            if standing.relation is Relation.REWRITTEN:
                raise rewritten_there(standing, remote, ref, tip)
            if is_rewritten_by_user(repo, standing):
                raise rewritten_here(standing, remote, tip)
        return tip

    def _follow_rewrite(self, upstream: Upstream) -> None:
        self._commit_store()  # an uncommitted capsule could be in the way, where a committed one is merged
        with self._turn_to_sign("pulling"):
            self.steps.append(upstream.follow_rewrite())
        self._undo.clear()
        upstream.mark_taken_in()

    def _commit_users_files(self) -> None:
        if self.commit_all and (files := safe_files(self.store, self.left_uncommitted())):
            work = WorkCommit(self.repo, terminal=self.store.caller.terminal)
            self._undo.append(work.take_back)
            try:
                with self._turn_to_sign("committing"):
                    count = work.make(files, f"chore: sync work in progress from {self.store.identity.machine}")
            except CommitRefusedError as error:
                raise StoppedError(RepoStatus.COMMIT_FAILED, str(error)) from None
            if count:
                self.steps.append(f"committed {count} other file(s)")

    def _commit_store(self) -> None:
        # Threads wait while nobody has confirmed the remote's new URL. The send that follows says so.
        if not (names := self._capsules_to_commit()) or (has_moved(self.store) and find_obstacle(self.store)):
            return
        with self._turn_to_sign("committing"):
            commit = commit_capsules(self.store, [self.repo.branch()], names)
        if commit:
            self._undo.append(commit.take_back)
            self._has_capsule_commit = True
            self.steps.append(f"committed {files_in_words(commit.names)}")

    def _capsules_to_commit(self) -> list[str]:
        """None where the branch goes to another remote than threads do, whose readers are not meant to get them."""
        store, branch = self.store, self.repo.branch()
        if not self.commits_store or is_other_remote(store, remotes.push_remote(self.repo, branch)):
            return []
        return committable(store, uncommitted(store), [branch])

    def _take_in(self, upstream: Upstream) -> None:
        repo, tip = self.repo, upstream.tip
        if tip and not (repo.head and repo.is_ancestor(tip, repo.head)):
            require_ignored_files_safe(repo, tip)
            with self._turn_to_sign("pulling"), self.store.lock if self.store.exists else nullcontext():
                Joining(self.store, upstream).run()
            self._undo.clear()
            if "pulled" not in self.steps:
                self.steps.append("pulled")
        upstream.mark_taken_in()

    def _push_failure(self, remote: str, ref: str, outcome: Outcome) -> StoppedError:
        failed = f"The push to {remote} failed: {outcome.reason}."
        if outcome.verdict == UNKNOWN:
            self._undo.clear()  # the remote may have got the commits
            return StoppedError(
                RepoStatus.OFFLINE, f"The push to {remote} may have landed ({outcome.reason}). Sync again."
            )
        if outcome.verdict == LOGIN:
            return login_failed(remote, outcome)
        if outcome.verdict == READ_ONLY:
            return StoppedError(
                RepoStatus.REJECTED, f"{failed} You may only read it: push to a fork, or ask for access."
            )
        if outcome.verdict == BEHIND:
            message = f"{failed} It has commits that this clone lacks. Run:"
            # With pull.rebase unset, a bare `git pull` refuses branches that have diverged.
            pull = "pull" if "pull.rebase" in self.repo.config.values else "pull --no-rebase"
            return StoppedError(RepoStatus.REJECTED, message, pull, remote, ref.removeprefix(HEADS))
        if outcome.verdict == REFUSED and self._has_capsule_commit:
            return StoppedError(RepoStatus.REJECTED, f"{failed} To keep threads off this branch:", "hyphae init --side")
        return StoppedError(RepoStatus.REJECTED, f"{failed} To see more:", "push")

    def _turn_to_sign(self, step: str) -> AbstractContextManager[None]:
        """Report a step, and have the terminal alone for it if a signature may need a passphrase."""
        self.progress(step)
        signs = self.store.caller.terminal and self.repo.config.flag("commit.gpgsign")
        return self.transfer.at_terminal(step) if signs else nullcontext()


# Take an upstream's commits into the checked-out branch as `git pull` would, or leave the repo as it was.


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


# sync --commit-all: which of the user's changed files may be committed.


SEARCHED_BYTES = 20 * MIB


def safe_files(store: Store, dirty: list[str]) -> list[str]:
    """Those of `dirty` to commit. A submodule is left out: its new commit may exist only here."""
    root = store.repo.root
    files = [file for file in dirty if not in_store(file) and not os.path.lexists(f"{root}/{file}/.git")]
    held = dict.fromkeys(file for file in files if _holds_secret(store, file))
    if held:
        named = some_of(list(held), 10)
        store.report.notify(f"{os.path.basename(root)}: not committed, as they may hold secrets: {named}")
    return [file for file in files if file not in held]


def _holds_secret(store: Store, file: str) -> bool:
    path = f"{store.repo.root}/{file}"
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    with open(path, "rb") as opened:
        return is_secret_file(file) or bytes_hold_secret(store, opened.read(SEARCHED_BYTES))
