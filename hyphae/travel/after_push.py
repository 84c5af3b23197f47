"""The second step of a push: once the user's branch has gone through, send what is hyphae's."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git import objects, remotes
from hyphae.git.remotes import BEHIND, FAILED, REFUSED, SENT
from hyphae.git.repo import HEADS, Repo
from hyphae.store.commit import CapsuleCommit, commit_capsules, describe_files
from hyphae.store.layout import STORE
from hyphae.store.store import Store
from hyphae.system.paths import home_as_tilde
from hyphae.travel.announce import known_versions, mark_known
from hyphae.travel.home import send_home_capsules
from hyphae.travel.state_ref import Delivery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record

STAY = "Threads stay behind"


class PushedTip:
    """The push sent `commit`, the tip of the checked-out `branch`, to `ref` on the remote.

    `options` are its push options, and `by_hand` is the same push as a `git hyphae push`.
    """

    def __init__(self, branch: str, commit: str, ref: str, options: list[str], by_hand: str) -> None:
        self.branch, self.commit, self.ref, self.options, self.by_hand = branch, commit, ref, options, by_hand


def carry(store: Store, snapshot: Record | None, tip: PushedTip | None = None) -> bool:
    """Send the state ref, and uncommitted capsules on top of `tip` or from the home repo. A notice says what went.

    Returns whether the state ref is up to date.
    """
    delivery = Delivery(store, snapshot)
    if not delivery.remote:
        store.report.notify(no_remote(store))
        return False
    commit = _commit_on(store, tip) if tip else None
    capsules = moved = ""
    if store.is_home:
        capsules = send_home_capsules(store, delivery)
    elif tip and commit and _deliver(store, delivery, commit, tip):
        capsules = describe_files(commit.names)
        moved = f"; HEAD moved to {commit.id[:7]}, hyphae's commit on top of {tip.branch}"
        moved += "" if tip.ref == HEADS + tip.branch else f", pushed as {tip.ref.removeprefix(HEADS)}"
    delivery.send()
    went, trouble = delivery.report()
    if went := [item for items in (capsules, *went) for item in items.split(" and ") if item]:
        place = f"{delivery.remote} of {home_as_tilde(store.repo.root)}" if store.is_home else delivery.remote
        listed = f"{', '.join(went[:-1])} and {went[-1]}" if len(went) > 1 else went[0]
        store.report.notify(f"Sent {listed} to {place}{moved}. {trouble}".strip(), routine=not (moved or trouble))
    elif trouble:
        store.report.notify(trouble)
    return delivery.state[0] == SENT


def no_remote(store: Store) -> str:
    git = f"git -C {home_as_tilde(store.repo.root)}" if store.is_home else "git"
    if store.repo.config.remotes():
        return f"State stays behind: it is not clear which remote it goes to. Run: {git} config hyphae.remote NAME"
    return f"State stays behind: there is no remote. Run: {git} remote add origin URL"


def _commit_on(store: Store, tip: PushedTip) -> CapsuleCommit | None:
    try:
        if reason := _obstacle(store.repo, tip):
            raise HyphaeError(reason)
        return commit_capsules(store)
    except HyphaeError as error:
        store.report.notify(f"{STAY}. {error} To send them: {tip.by_hand}")
        return None


def _obstacle(repo: Repo, tip: PushedTip) -> str:
    tags = repo.start("for-each-ref", "--count=1", "--points-at", tip.commit, "refs/tags")
    superproject = repo.start("rev-parse", "--show-superproject-working-tree")
    is_tagged, is_submodule = tags.finish().out, superproject.finish().out
    if (repo.branch(), repo.head) != (tip.branch, tip.commit):
        return "HEAD moved during the push."
    if is_submodule:
        return "A commit in a submodule would leave its superproject modified."
    return "HEAD is tagged, and a commit would move the branch past the tag." if is_tagged else ""


def _deliver(store: Store, delivery: Delivery, commit: CapsuleCommit, tip: PushedTip) -> bool:
    """A commit that the remote may have got stays: one that is unpushed is harmless, one that is missing is not."""
    delivery.branch_options = tip.options  # such as ci.skip
    verdict, reason = delivery.send(tip.ref, commit.id)
    if verdict == FAILED:
        there = remotes.remote_tip(store.repo, delivery.remote, tip.ref, timeout=5)
        if there is None and reason.startswith("no answer"):
            store.report.notify(
                f"{delivery.remote} gave {reason}; HEAD moved to hyphae's commit {commit.id[:7]}. Run: git push"
            )
            return False
        verdict = SENT if there == commit.id else FAILED
    if verdict == SENT:
        _mark_own(store, commit)
        return True
    advice = {
        BEHIND: f"another push reached {tip.branch} first. Run: git hyphae sync",
        REFUSED: f"{delivery.remote} refused hyphae's commit ({reason}). "
        "To keep them off your branches: git hyphae init --side",
        FAILED: f"the second push failed ({reason}). Run: {tip.by_hand}",
    }
    kept = "" if commit.take_back() else f" (hyphae's commit {commit.id[:7]} stays, since {tip.branch} has moved on)"
    store.report.notify(f"{STAY}{kept}: {advice[verdict]}")
    return False


def _mark_own(store: Store, commit: CapsuleCommit) -> None:
    """What this clone just sent is no news to it."""
    (before, _, _), (after, _, _) = objects.describe(store.repo, [f"{commit.parent}:{STORE}", f"{commit.id}:{STORE}"])
    if after and (not before or f"{before} head" in known_versions(store)):
        mark_known(store, [f"{after} head", f"{after} tip"])
