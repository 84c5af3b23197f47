"""Fetch and push one repo's branch while other repos do the same, and tell how it stands to its upstream."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hyphae.errors import HyphaeError
from hyphae.git import remotes, transfer
from hyphae.git.history.rewrite import Relation, compare
from hyphae.git.outcome import FAILED, LOGIN, NO_SUCH_REF, Outcome
from hyphae.git.repo import Repo
from hyphae.records.secrets import strip_credentials
from hyphae.store.fetched_branches import move_tracking_ref, refs_as_fetched
from hyphae.store.store import Store
from hyphae.system.files import file_id, state_home
from hyphae.system.lock import Lock
from hyphae.text.lines import counted
from hyphae.travel.destination import has_moved
from hyphae.travel.replant import can_replant, is_rewritten_by_user, replant
from hyphae.travel.sync.outcomes import (
    RepoStatus,
    StoppedError,
    blocked,
    gone_from_remote,
    require_upstream,
    rewritten_here,
    rewritten_there,
)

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


# The checked-out branch's upstream: how the branch stands to it, and following a rewrite of it.


class Upstream:
    def __init__(self, store: Store, transfer: Transfer | None = None) -> None:
        """With a `transfer` it is fetched first. `tip` is empty while the remote has no branch at all."""
        self.store, self.repo = store, store.repo
        repo, self.branch = store.repo, require_upstream(store.repo)
        self.remote, self.ref = remotes.upstream(repo, self.branch)
        self.tracking = remotes.tracking_ref(repo, self.remote, self.ref)
        self.name = self.tracking.removeprefix("refs/remotes/")
        self.tip = self._fetch(transfer) if transfer else refs_as_fetched(repo).get(self.tracking, "")
        self.standing = compare(repo, self.branch, self.tip, self.tracking)

    @property
    def was_rewritten(self) -> bool:
        return self.standing.relation is Relation.REWRITTEN

    def require_no_lost_commits(self) -> None:
        """Stop at a rewrite, unless it was made on the remote and this clone has no commit of the user's on top."""
        standing = self.standing
        if is_rewritten_by_user(self.repo, standing):
            raise rewritten_here(standing, self.remote, self.tip)
        if not self.was_rewritten:
            return
        if has_moved(self.store):
            message = f"The new URL of {self.remote} lacks commits that the old one had. To send them there:"
            raise StoppedError(RepoStatus.REWRITTEN, message, "push")
        if standing.dropped[0] in standing.own or not can_replant(self.repo, standing.dropped[0]):
            raise rewritten_there(standing, self.remote, self.ref, self.tip)

    def follow_rewrite(self) -> str:
        """Set the branch to the new history, with hyphae's unsent commits on top. Returns what was done, in words."""
        dropped = self.standing.dropped
        try:
            replant(self.store, self.tip)
        except HyphaeError as error:
            raise blocked(self.repo, self.tip, str(error), since=dropped[0]) from None
        return (
            f"followed the rewrite of {self.name}, which dropped {counted(len(dropped), 'commit')} "
            f"(it was at {dropped[0][:12]})"
        )

    def mark_taken_in(self) -> None:
        """Only now does the tracking ref move. Any sooner, it would disarm `git push --force-with-lease`."""
        if self.tip:
            move_tracking_ref(self.repo, self.remote, self.ref, self.tip)

    def _fetch(self, transfer: Transfer) -> str:
        repo, tip = self.repo, transfer.fetch(self.remote, self.ref)
        repo.moved()
        if require_upstream(repo) != self.branch:
            raise StoppedError(RepoStatus.BLOCKED, f"It left {self.branch} during the fetch. Try again.")
        if not tip and any(name.startswith(f"refs/remotes/{self.remote}/") for name in repo.refs()):
            raise gone_from_remote(repo, self.remote, self.branch)
        return tip
