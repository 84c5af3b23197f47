"""The second step of a push: once the user's branch has gone through, send what is hyphae's."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git import transfer
from hyphae.git.outcome import DONE, FAILED, UNKNOWN, Outcome
from hyphae.git.repo import HEADS, Repo
from hyphae.store.commit import CapsuleCommit, commit_capsules
from hyphae.store.commit_message import describe_files
from hyphae.store.layout import is_content
from hyphae.store.store import Store
from hyphae.system.paths import home_as_tilde
from hyphae.travel import advice, push_hook
from hyphae.travel.backup import Backup
from hyphae.travel.delivery import Delivery
from hyphae.travel.parcels import Outgoing
from hyphae.travel.push_plan import ANY_BRANCH, PushedTip
from hyphae.travel.seen import mark_own_branch_commit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from hyphae.records import Record

STAY = "Threads stay behind"
CHECK_SECONDS = 5


def follow_through(store: Store, pid: int, updates: str) -> None:
    """Step 2. `updates` are the refs that the git process `pid` has just moved, as lines of OLD NEW REF."""
    if not (repo := store.here):
        return
    if not updates.strip():  # --recurse-submodules closes the hook's stdin, but the tracking refs are right
        updates = "\n".join(f"- {commit} {ref}" for ref, commit in repo.refs().items())
    moved = [line for line in updates.split("\n") if line.count(" ") > 1 and line.split(" ")[1].strip("0")]

    def has_come(awaited: str) -> bool:
        return any(awaited in line if awaited == ANY_BRANCH else line.endswith(awaited) for line in moved)

    if plan := push_hook.claim(repo, pid, has_come):
        carry(store, plan["snapshot"], PushedTip(**plan["tip"]) if plan["tip"] else None)


def carry(
    store: Store, snapshot: Record | None, tip: PushedTip | None = None, *, on_branch: Collection[str] = ()
) -> Delivery:
    """Send the state and the parcel, and uncommitted capsules on top of `tip` or from the home.

    A notice says what went. `on_branch` are files that the user's own push has carried.
    """
    delivery = Delivery(store, snapshot)
    if obstacle := delivery.obstacle():
        store.report.notify(advice.sentence(obstacle))
        return delivery
    commit, copied = _commit_and_copy(store, tip) if tip else (None, [])
    delivery.parcel = Outgoing(store, [commit.id] if commit else [])
    carried, moved = [], ""
    if store.is_home:
        from hyphae.travel.home import send_home_capsules

        home = send_home_capsules(store, delivery)
        carried, delivery.threads_stay = home.names, bool(home.stays)
        for item in home.stays:
            store.report.notify(advice.sentence(item))
    elif tip and commit and _deliver(store, delivery, commit, tip):
        carried = commit.names
        moved = f"; HEAD moved to {commit.id[:7]}, hyphae's commit on top of {tip.branch}"
        moved += "" if tip.ref == HEADS + tip.branch else f", pushed as {tip.ref.removeprefix(HEADS)}"
    delivery.send()
    committed = [name for name in copied if tip and name not in tip.capsules]
    went, trouble = delivery.report(besides={*carried, *committed, *on_branch})
    if tip and tip.capsules and not carried and any(map(is_content, delivery.sent)):
        moved = ", on the state ref"
    _tell(store, delivery.remote, [*(describe_files(carried).split(" and ") if carried else []), *went], moved, trouble)
    return delivery


def no_remote(store: Store) -> str:
    return advice.sentence(advice.no_remote(store))


def _tell(store: Store, remote: str, went: list[str], how: str, trouble: str) -> None:
    if went:
        place = f"{remote} of {home_as_tilde(store.repo.root)}" if store.is_home else remote
        listed = f"{', '.join(went[:-1])} and {went[-1]}" if len(went) > 1 else went[0]
        store.report.notify(f"Sent {listed} to {place}{how}. {trouble}".strip(), routine=not (how or trouble))
    elif trouble:
        store.report.notify(trouble)


def _commit_and_copy(store: Store, tip: PushedTip) -> tuple[CapsuleCommit | None, list[str]]:
    """Hyphae's commit, if one is to be made and can be; and the files that were copied to the state ref."""
    repo, copied = store.repo, []
    try:
        reason = _obstacle(repo, tip)
        if not reason:
            copied = Backup(store, tip.capsules, with_nodes=not tip.takes_commit).write()
        if not (tip.capsules and tip.takes_commit):
            return None, copied
        if reason := reason or ("A commit in a submodule would leave its superproject modified." * repo.is_submodule()):
            raise HyphaeError(reason)
        return commit_capsules(store, tip.capsules), copied
    except HyphaeError as error:
        copied += _copy_nodes(store, tip) if copied else []
        store.report.notify(f"{STAY}{', uncommitted' if copied else ''}. {error} To push them: {tip.by_hand}")
        return None, copied


def _copy_nodes(store: Store, tip: PushedTip) -> list[str]:
    return Backup(store, tip.capsules, with_nodes=True).write()


def _obstacle(repo: Repo, tip: PushedTip) -> str:
    """Why this push may take no capsule, neither as a commit nor as a copy."""
    if (repo.branch(), repo.head) != (tip.branch, tip.commit):
        return "HEAD moved during the push."
    if operation := repo.operation():
        return f"A {operation} is in progress."
    if tip.capsules and tip.takes_commit and repo.is_tagged(tip.commit):
        return "HEAD is tagged, and a commit would move the branch past the tag."
    return ""


def _deliver(store: Store, delivery: Delivery, commit: CapsuleCommit, tip: PushedTip) -> bool:
    """Push hyphae's commit, and take it back if the remote surely did not get it. Returns whether it went."""
    outcome = delivery.send(transfer.RefUpdate(tip.ref, commit.id, lease=tip.commit), tip.options)
    if outcome.verdict in (FAILED, UNKNOWN):
        there = transfer.list_remote(store.repo, delivery.remote, tip.ref, timeout=CHECK_SECONDS)
        outcome = Outcome(DONE) if there.tips.get(tip.ref) == commit.id else outcome
        if outcome.ok:
            from hyphae.store.fetched_branches import move_tracking_ref

            move_tracking_ref(store.repo, delivery.remote, tip.ref, commit.id)
    if outcome.ok:
        mark_own_branch_commit(store, commit.parent, commit.id)
    elif outcome.verdict == UNKNOWN:
        from hyphae.travel.unanswered import note_unanswered

        note_unanswered(store, tip.ref, commit.id)
        store.report.notify(
            f"It is not known whether {delivery.remote} got hyphae's commit ({outcome.reason}). "
            f"HEAD moved to it, {commit.id[:7]}, and your next push settles that. Run: git push"
        )
    else:
        how = ", uncommitted" if delivery.state.ok else ""
        if not commit.take_back():
            how = f" (hyphae's commit {commit.id[:7]} stays, since {tip.branch} has moved on)"
        store.report.notify(f"{STAY}{how}: {advice.commit_not_sent(store, outcome, tip.branch, tip.by_hand)}")
    return outcome.ok
