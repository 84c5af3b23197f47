"""Fetch and push one repo's branch while other repos do the same, so that prompts must take turns."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hyphae.git import transfer
from hyphae.git.outcome import FAILED, LOGIN, NO_SUCH_REF, Outcome
from hyphae.git.repo import Repo
from hyphae.records.secrets import strip_credentials
from hyphae.system.files import file_id, state_home
from hyphae.system.lock import Lock
from hyphae.travel.sync.outcomes import RepoStatus, StoppedError

TRANSFER_SECONDS = 120
ASKING = "asking"  # the step during which git has the terminal
# Git stays on the terminal, where Ctrl-C reaches it, but neither it nor ssh asks anything there.
SILENT = {**transfer.NO_PROMPT, "SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}

_terminal = threading.Lock()


class Transfer:
    def __init__(self, repo: Repo, terminal: bool, progress: Callable[[str], None] = lambda step: None) -> None:
        self.repo, self.terminal, self.progress = repo, terminal, progress
        # Two work trees of one repo, or two syncs, must not fetch and merge at the same time.
        self.lock = Lock(f"{state_home()}/sync/{file_id(repo.common_dir)}", 300)
        self._has_asked = False

    def fetch(self, remote: str, ref: str) -> str:
        """Fetch one branch, and return its tip; empty when the remote has no such branch. No ref moves here."""
        tips: dict[str, str] = {}

        def attempt() -> Outcome:
            found = transfer.fetch_tips(self.repo, remote, ref, terminal=self.terminal, timeout=TRANSFER_SECONDS)
            tips.update(found.tips)
            return found.outcome

        # An ssh that may not ask does not always say that it wanted to.
        outcome = self._try("fetching", attempt, ask_after=(LOGIN, FAILED))
        shown = strip_credentials(remote)  # it may be a push URL
        if outcome.verdict == LOGIN:
            raise login_failed(shown, outcome)
        if not outcome.ok and outcome.verdict != NO_SUCH_REF:
            message = f"Could not fetch from {shown}: {outcome.reason}. Try again when it answers."
            raise StoppedError(RepoStatus.OFFLINE, message)
        return tips.get(ref, "")

    def push(self, remote: str, ref: str, tip: str) -> Outcome:
        """Push HEAD as it was read, through the user's pre-push hook. `tip` is where `ref` was fetched at."""
        # Always a fast-forward. The lease keeps it from bringing back commits that were dropped since the fetch.
        lease = tip if tip and self.repo.is_ancestor(tip, self.repo.head) else None
        updates = [transfer.RefUpdate(ref, self.repo.head, lease)]

        def attempt() -> Outcome:
            options = {"terminal": self.terminal, "hooks": True}
            return transfer.push(self.repo, remote, updates, **options, timeout=TRANSFER_SECONDS)[ref]

        outcome = self._try("pushing", attempt, ask_after=(LOGIN,))
        self.repo.moved()
        return outcome

    @contextmanager
    def at_terminal(self, then: str) -> Iterator[None]:
        """Have the terminal alone. `then` is the step to report afterwards."""
        with _terminal:
            self.progress(ASKING)
            try:
                yield
            finally:
                self.progress(then)

    def _try(self, step: str, attempt: Callable[[], Outcome], *, ask_after: tuple[str, ...]) -> Outcome:
        """First with no prompt, beside the other repos. After one of the verdicts `ask_after`, at the terminal."""
        self.progress(step)
        if not self._has_asked:
            outcome = self._without_prompts(attempt)
            if not (self.terminal and outcome.verdict in ask_after):
                return outcome
        self._has_asked = True
        with self.at_terminal(step):
            return attempt()

    def _without_prompts(self, attempt: Callable[[], Outcome]) -> Outcome:
        usual = self.repo.env
        self.repo.env = {**usual, **SILENT}
        try:
            return attempt()
        finally:
            self.repo.env = usual


def login_failed(remote: str, outcome: Outcome) -> StoppedError:
    message = f"Could not log in to {remote}: {outcome.reason}. Check your credentials, or sync at a terminal."
    return StoppedError(RepoStatus.LOGIN_FAILED, message)
