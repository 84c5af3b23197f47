"""leave: send all that another machine needs. It makes no commit on the project's branches and touches no file."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.handoff.background_state import forget_failure, leave_lock
from hyphae.machine.capture import capture
from hyphae.machine.parcel.ledger import PARCEL, Ledger
from hyphae.machine.parcel.sent import describe_code
from hyphae.machine.what_stays import what_stays
from hyphae.parcel.contents import Part
from hyphae.parcel.ledger import held_parts
from hyphae.results.handover import Left
from hyphae.results.status import Stay
from hyphae.store.store import Store
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import counted
from hyphae.threads.catalog import Catalog
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.travel.sending.parcels import Outgoing
from hyphae.travel.sending.without_commit import send_without_commit
from hyphae.work.stays import OPERATION, STATE, THREADS, UNCOMMITTED, UNPUSHED


def leave(store: Store, *, dry_run: bool = False) -> Left:
    """`partial` means that something could not be sent. Work that stays for want of consent is only listed."""
    with leave_lock(store):
        for repo in dict.fromkeys(filter(None, (store.repo, store.here))):
            repo.moved()  # the wait may have been long
        if not dry_run:
            follow_renamed_branches(store)
        snapshot, status = capture(store)
        remote = remotes.state_remote(store.repo)
        parcel = Outgoing(store, verify=True, dry_run=dry_run)
        try:
            sent = send_without_commit(store, snapshot, status=status, parcel=parcel, dry_run=dry_run)
        finally:
            parcel.finish({})  # in case no push ran
        reached_remote = bool(remote) and sent.state.ok and not parcel.failed
        if not dry_run and reached_remote:
            forget_failure(store)
    failures = sorted([*sent.stays, *parcel.stays], key=lambda item: item["kind"] not in (STATE, PARCEL))
    standing = [item for item in what_stays(store) if not (dry_run and _would_go(store, item, parcel))]
    is_partial = not reached_remote or any(item["kind"] != OPERATION for item in failures)
    return {
        "status": "partial" if is_partial else "left",
        "sent": sent.items,
        "already_there": _already_there(store, parcel, sent.files, standing) if reached_remote else [],
        "stays": _without_repeats([*failures, *standing]),
        "remote": remote,
        "home": home_as_tilde(store.repo.root) if store.is_home else "",
        "reached_remote": reached_remote,
        "dry_run": dry_run,
    }


def withdraw(store: Store) -> str:
    """After consent was taken back: take what had gone off the remote. Returns why that failed, if it did."""
    ledger = Ledger(store)
    if not (store.here and ledger.exists and held_parts(store)):
        return ""
    with leave_lock(store):
        parcel = Outgoing(store, afresh=True)
        try:
            if parcel.updates:
                send_without_commit(store, None, parcel=parcel)
        finally:
            parcel.finish({})
    return " ".join(item["cause"] for item in parcel.stays if item["kind"] == PARCEL)


def _already_there(store: Store, parcel: Outgoing, sent_files: list[str], stays: list[Stay]) -> list[str]:
    phrases = [] if Part.CODE in parcel.sent_parts else describe_code(Ledger(store).sent())
    if not (sent_files or any(item["kind"] == THREADS for item in stays)):
        own = [v for v in Catalog(store).open_threads() if not store.identity.is_other_author(v.author)]
        phrases = [counted(len(own), "open thread"), *phrases] if own else phrases
    return phrases


def _would_go(store: Store, item: Stay, parcel: Outgoing) -> bool:
    work_trees = store.here.work_trees() if store.here else []
    if item["kind"] in (UNCOMMITTED, UNPUSHED):
        return (item["branch"] or "HEAD") in parcel.branches and expand(item["repo"]) in work_trees
    return item["kind"] in (THREADS, STATE)


def _without_repeats(stays: list[Stay]) -> list[Stay]:
    """The parcel and the survey of the machine both tell of what was held back, and of an operation under way."""
    found: dict[tuple[str, ...], Stay] = {}
    for item in stays:
        key = (OPERATION, item["repo"]) if item["kind"] == OPERATION else (item["cause"], item["branch"])
        found.setdefault(key, item)
    return list(found.values())
