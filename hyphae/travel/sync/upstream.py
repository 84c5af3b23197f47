"""The checked-out branch's upstream: how the branch stands to it, and following a rewrite of it."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.history.rewrite import Relation, compare
from hyphae.store.fetched_branches import move_tracking_ref, refs_as_fetched
from hyphae.store.store import Store
from hyphae.text.lines import counted
from hyphae.travel.destination import has_moved
from hyphae.travel.replant import can_replant, is_rewritten_by_user, replant
from hyphae.travel.sync import obstacles
from hyphae.travel.sync.outcomes import RepoStatus, StoppedError
from hyphae.travel.sync.transfer import Transfer


class Upstream:
    def __init__(self, store: Store, transfer: Transfer | None = None) -> None:
        """With a `transfer` it is fetched first. `tip` is empty while the remote has no branch at all."""
        self.store, self.repo = store, store.repo
        repo, self.branch = store.repo, obstacles.require_upstream(store.repo)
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
            raise obstacles.rewritten_here(standing, self.remote, self.tip)
        if not self.was_rewritten:
            return
        if has_moved(self.store):
            message = f"The new URL of {self.remote} lacks commits that the old one had. To send them there:"
            raise StoppedError(RepoStatus.REWRITTEN, message, "push")
        if standing.dropped[0] in standing.own or not can_replant(self.repo, standing.dropped[0]):
            raise obstacles.rewritten_there(standing, self.remote, self.ref, self.tip)

    def follow_rewrite(self) -> str:
        """Set the branch to the new history, with hyphae's unsent commits on top. Returns what was done, in words."""
        dropped = self.standing.dropped
        try:
            replant(self.store, self.tip)
        except HyphaeError as error:
            raise obstacles.blocked(self.repo, self.tip, str(error), since=dropped[0]) from None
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
        if obstacles.require_upstream(repo) != self.branch:
            raise StoppedError(RepoStatus.BLOCKED, f"It left {self.branch} during the fetch. Try again.")
        if not tip and any(name.startswith(f"refs/remotes/{self.remote}/") for name in repo.refs()):
            raise obstacles.gone_from_remote(repo, self.remote, self.branch)
        return tip
