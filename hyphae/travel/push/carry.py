"""Send the state, the parcel and hyphae's commit after a push, and tell the user what went."""

from __future__ import annotations

from collections.abc import Collection

from hyphae.errors import HyphaeError
from hyphae.git import transfer
from hyphae.git.outcome import DONE, FAILED, UNKNOWN, Outcome
from hyphae.git.repo import HEADS
from hyphae.records import Record
from hyphae.store.commit import CapsuleCommit
from hyphae.store.layout import is_content
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.travel.push.push_plan import PushedTip, TipWork
from hyphae.travel.sending import advice
from hyphae.travel.sending.backup import Backup, is_encrypted
from hyphae.travel.sending.delivery import Delivery
from hyphae.travel.sending.parcels import Outgoing
from hyphae.travel.waiting.seen import mark_own_branch_commit

CHECK_SECONDS = 5


def carry(store: Store, snapshot: Record, work: TipWork | None = None, *, on_branch: Collection[str] = ()) -> bool:
    """Returns whether the remote now has the state, and a home's capsules.

    `on_branch` are files that the user's own push has carried, whose copies need no mention.
    """
    delivery = Delivery(store, snapshot)
    if obstacle := delivery.obstacle():
        store.report.notify(advice.sentence(obstacle))
        return False
    if work:
        on_branch = [name for name in _copy(store, work) if name not in work.tip.capsules]
    delivery.parcel = Outgoing(store, [work.commit.id] if work and work.commit else [])
    carried: list[str] = []
    how, stays = "", []
    if store.is_home:
        from hyphae.travel.home import send_home_capsules

        home = send_home_capsules(store, delivery)
        carried, stays = home.names, home.stays
    elif work and work.commit and _deliver(store, delivery, work.commit, work.tip):
        carried, tip = work.commit.names, work.tip
        how = f"; HEAD moved to {work.commit.id[:7]}, hyphae's commit on top of {tip.branch}"
        how += "" if tip.ref == HEADS + tip.branch else f", pushed as {tip.ref.removeprefix(HEADS)}"
    elif work and work.commit and Backup(store, work.tip.capsules, with_nodes=True).write():
        delivery.send_state_again()
    delivery.send()
    for item in stays:
        store.report.notify(advice.sentence(item))
    went, trouble = delivery.report(carried=carried, besides=on_branch)
    if work and work.tip.capsules and not carried and any(map(is_content, delivery.sent)):
        how = ", on the state ref"
    _tell(store, delivery.remote, went, how, trouble)
    return delivery.state.ok and not stays


def _copy(store: Store, work: TipWork) -> list[str]:
    """Copy capsules to the state ref, and nodes too if no commit carries them. Says why there is no commit."""
    copied = []
    try:
        if work.may_copy:
            copied = Backup(store, work.tip.capsules, with_nodes=not work.commit).write()
    except HyphaeError as error:
        store.report.notify(f"Threads were not copied to the state ref. {error}")
    if work.failure:
        start = advice.threads_stay(work.may_copy and not is_encrypted(store))
        remedy = advice.LEAVE if store.repo.operation() else work.tip.by_hand  # no push commits mid-operation
        store.report.notify(f"{start}. {work.failure} To push them: {remedy}")
    return copied


def _tell(store: Store, remote: str, went: list[str], how: str, trouble: str) -> None:
    if went:
        place = f"{remote} of {home_as_tilde(store.repo.root)}" if store.is_home else remote
        listed = f"{', '.join(went[:-1])} and {went[-1]}" if len(went) > 1 else went[0]
        store.report.notify(f"Sent {listed} to {place}{how}. {trouble}".strip(), routine=not (how or trouble))
    elif trouble:
        store.report.notify(trouble)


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
        from hyphae.travel.push.unanswered import note_unanswered

        note_unanswered(store, tip.ref, commit.id)
        store.report.notify(
            f"It is not known whether {delivery.remote} got hyphae's commit ({outcome.reason}). "
            f"HEAD moved to it, {commit.id[:7]}, and your next push settles that. Run: git push"
        )
    else:
        start = advice.threads_stay(delivery.state.ok and not is_encrypted(store))
        if not commit.take_back():
            start = f"Hyphae's commit {commit.id[:7]} stays, since {tip.branch} has moved on"
        store.report.notify(f"{start}: {advice.commit_not_sent(store, outcome, tip.branch, tip.by_hand)}")
    return outcome.ok
