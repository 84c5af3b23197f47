"""leave: send all that another machine needs. It makes no commit on the project's branches and touches no file."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.handoff.background_state import forget_failure, leave_lock
from hyphae.machine.what_stays import what_stays
from hyphae.parcel.contents import Part
from hyphae.parcel.ledger import held_parts
from hyphae.results import Left, Stay
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import counted
from hyphae.threads.catalog import Catalog
from hyphae.travel.send import Occasion, Plan, Sent, describe, send
from hyphae.work.carry import mention_once
from hyphae.work.stays import OPERATION, STATE, THREADS


def leave(store: Store, *, dry_run: bool = False) -> Left:
    """`partial` means that something could not be sent. Work that stays for want of consent is only listed."""
    with leave_lock(store):
        for repo in dict.fromkeys(filter(None, (store.repo, store.here))):
            repo.moved()  # the wait may have been long
        occasion = Occasion(verify=True)
        sent = Plan(store, occasion).preview() if dry_run else send(store, occasion)
        if not dry_run and sent.reached_remote:
            forget_failure(store)
    if store.caller.via != "hook:background":
        mention_once(store)
    going = sent.gathered if dry_run else None
    standing = what_stays(store, about_to_go=going.manifest if going else None)
    standing = [item for item in standing if not (going and item["kind"] in (THREADS, STATE))]
    is_partial = not sent.reached_remote or any(item["kind"] != OPERATION for item in sent.stays)
    return {
        "status": "partial" if is_partial else "left",
        "sent": describe(sent),
        "already_there": _already_there(store, sent, standing) if sent.reached_remote else [],
        "stays": _without_repeats([*sent.stays, *standing]),
        "remote": remotes.state_remote(store.repo),
        "home": home_as_tilde(store.repo.root) if store.is_home else "",
        "reached_remote": sent.reached_remote,
        "dry_run": dry_run,
    }


def withdraw(store: Store) -> str:
    """After consent was taken back: take what had gone off the remote. Returns why that failed, if it did."""
    if not (store.here and held_parts(store)):
        return ""
    with leave_lock(store):
        sent = send(store, Occasion(verify=True, afresh=True, only_parcel=True))
    return "" if sent.reached_remote else sent.stays[0]["cause"]


def _already_there(store: Store, sent: Sent, stays: list[Stay]) -> list[str]:
    unchanged = [part for part in (Part.CODE, Part.CONVERSATIONS) if part not in sent.parts]
    phrases = [phrase for part in unchanged for phrase in (sent.gathered.phrases[part] if sent.gathered else [])]
    if not (sent.published or sent.sealed or any(item["kind"] == THREADS for item in stays)):
        own = [v for v in Catalog(store).open_threads() if not store.identity.is_other_author(v.author)]
        phrases = [counted(len(own), "open thread"), *phrases] if own else phrases
    return phrases


def _without_repeats(stays: list[Stay]) -> list[Stay]:
    """The parcel and the survey of the machine both tell of what was held back, and of an operation under way."""
    found: dict[tuple[str, ...], Stay] = {}
    for item in stays:
        key = (OPERATION, item["repo"]) if item["kind"] == OPERATION else (item["cause"], item["branch"])
        found.setdefault(key, item)
    return list(found.values())
