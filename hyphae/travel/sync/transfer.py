"""Fetch and push one repo's branch while other repos do the same, so that prompts must take turns."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.remotes import FAILED, SENT
from hyphae.git.repo import Repo
from hyphae.system.lock import Lock
from hyphae.system.paths import file_id, state_home

TRANSFER_SECONDS = 120
ASKING = "asking"  # the step during which git has the terminal
# Git stays on the terminal, where Ctrl-C reaches it, but neither it nor ssh asks anything.
SILENT = {**remotes.NO_PROMPT, "SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}
LOGIN_FAILURES = ("could not read", "authentication failed")
GONE = "couldn't find remote ref"

_terminal = threading.Lock()


class StoppedError(HyphaeError):
    """A repo is left as it is. `status` says why in one word."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


class Transfer:
    def __init__(self, repo: Repo, terminal: bool, progress: Callable[[str], None] = lambda step: None) -> None:
        self.repo, self.terminal, self.progress = repo, terminal, progress
        # Two work trees of one repo, or two syncs, must not fetch and merge at the same time.
        self.lock = Lock(f"{state_home()}/sync/{file_id(repo.common_dir)}", 300)
        self.fetched_from = ""

    def fetch_upstream(self) -> str:
        """The tip of the checked-out branch's upstream; empty while the remote has no branch at all."""
        repo, branch = self.repo, require_upstream(self.repo)
        remote, ref = remotes.upstream(repo, branch)
        tracking = remotes.tracking_ref(repo, remote, ref)

        def fetch() -> tuple[str, str]:
            # Naming the branch tells a deleted one from the stale ref that it leaves here.
            result = remotes.fetch(
                repo, remote, required=f"+{ref}:{tracking}", terminal=self.terminal, timeout=TRANSFER_SECONDS
            )
            return (SENT, "") if result.ok else (FAILED, result.reason)

        reason = self._try("fetching", fetch)[1]
        if GONE in reason:
            if not any(name.startswith(f"refs/remotes/{remote}/") for name in repo.refs()):
                return ""
            raise StoppedError(
                "no_upstream", f"{branch} is gone from {remote}. Switch branches, or run: git push -u {remote} HEAD"
            )
        if reason:
            raise StoppedError("offline", f"Could not fetch from {remote}: {reason}. Try again when it answers.")
        self.fetched_from = remote
        return repo.refs()[tracking]

    def push(self, remote: str, ref: str) -> tuple[str, str]:
        """Push HEAD as it was read, through the user's pre-push hook."""
        commits = {ref: self.repo.head}

        def push() -> tuple[str, str]:
            options = {"terminal": self.terminal, "hooks": True}
            return remotes.push(self.repo, remote, commits, **options, timeout=TRANSFER_SECONDS)[ref]

        verdict, reason = self._try("pushing", push)
        self.repo.moved()
        return verdict, reason

    @contextmanager
    def at_terminal(self, then: str) -> Iterator[None]:
        with _terminal:
            self.progress(ASKING)
            try:
                yield
            finally:
                self.progress(then)

    def _try(self, step: str, attempt: Callable[[], tuple[str, str]]) -> tuple[str, str]:
        """First with no prompt, beside the other repos. If that fails for a login, again and alone at the terminal."""
        self.progress(step)
        usual = self.repo.env
        try:
            self.repo.env = {**usual, **SILENT, "LANGUAGE": "en"}
            verdict, reason = attempt()
            if self.terminal and verdict == FAILED and reason.lower().startswith(LOGIN_FAILURES):
                self.repo.env = {**usual, "LANGUAGE": "en"}
                with self.at_terminal(step):
                    verdict, reason = attempt()
        finally:
            self.repo.env = usual
        return verdict, reason


def require_upstream(repo: Repo) -> str:
    """The checked-out branch, where it can be pulled."""
    if operation := repo.operation():
        raise StoppedError("in_progress", f"A {operation} is in progress. Finish or abort it first.")
    if not (branch := repo.branch()):
        raise StoppedError("detached", "HEAD is detached. Switch to a branch first.")
    if not repo.config.remotes():
        raise StoppedError("no_upstream", "It has no remote. Run: git remote add origin URL")
    remote, ref = remotes.upstream(repo, branch)
    if not ref or remote not in repo.config.remotes():
        raise StoppedError(
            "no_upstream", f"{branch} has no upstream. Run: git push -u {remotes.state_remote(repo) or 'origin'} HEAD"
        )
    if not remotes.tracking_ref(repo, remote, ref):
        raise StoppedError(
            "no_upstream", f"This clone does not track {branch}. Run: git remote set-branches --add {remote} {branch}"
        )
    return branch
