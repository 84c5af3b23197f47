"""protocol: a playbook, with the risks that the work holds right now."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, UsageError
from hyphae.git.status import Status, unpushed_commits
from hyphae.projects.project import is_within
from hyphae.projects.registry import Registry
from hyphae.sessions.live import live_sessions
from hyphae.sessions.playbooks import PLAYBOOKS, RISKS, SCOPES
from hyphae.store.layout import in_store
from hyphae.store.other_stores import reachable_stores
from hyphae.store.store import Store
from hyphae.system.paths import expand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.results.knowledge import Playbook

    # What is the case, what to do about it, and the scopes whose risk it raises by one level.
    Finding = tuple[str, str, tuple[str, ...]]


def protocol(store: Store, scope: str) -> Playbook:
    scope = scope.strip().lower().replace("-", "_")
    if scope not in PLAYBOOKS:
        raise UsageError(f"There is no playbook for '{scope}'.", f"Choose from: {', '.join(SCOPES)}.")
    risk, steps, tools = PLAYBOOKS[scope]
    stores = reachable_stores(store)
    findings = [*_other_sessions(stores), *_dependents(stores), *_unsaved_work(store, scope)]
    level = RISKS.index(risk) + sum(scope in raised for _, _, raised in findings)
    return {
        "status": "protocol",
        "scope": scope,
        "risk": RISKS[min(level, len(RISKS) - 1)],
        "warnings": [fact for fact, _, _ in findings],
        "steps": [*(f"{fact} {remedy}" for fact, remedy, raised in findings if scope in raised), *steps],
        "tools": list(tools),
    }


def _other_sessions(stores: list[Store]) -> list[Finding]:
    store = stores[0]
    roots = store.here.work_trees() if store.here else [store.cwd]
    own_root = store.here.root if store.here else store.cwd

    def is_here(folder: str) -> bool:  # a linked work tree may lie inside the main one
        around = [root for root in roots if is_within(os.path.realpath(expand(folder)), root)]
        return max(around, key=len, default="") == own_root

    others = [
        " ".join(filter(None, (session["host"], session["id"][:12], session["thread"] and f"on {session['thread']}")))
        for session in live_sessions(stores)
        if not session["current"] and is_here(session["folder"])
    ]
    fact = f"Another session is live in this work tree: {_some(others)}."
    return [(fact, "Agree who changes which files, or move to a work tree of your own.", SCOPES)] if others else []


def _dependents(stores: list[Store]) -> list[Finding]:
    names = [project["name"] for project in Registry(stores).dependents()]
    fact = f"Other projects depend on this one: {_some(names)}."
    return [(fact, "Keep what they use working, and run their tests too.", ("file_write", "test_run"))] if names else []


def _unsaved_work(store: Store, scope: str) -> list[Finding]:
    if not store.here:
        return []
    try:
        dirty = Status(store.here).dirty
        closing = scope == "close_session" and store.here.config.remotes()
        unpushed = unpushed_commits(store.here, []) if closing else {}
    except HyphaeError as error:
        store.report.notify(f"Unsaved work was not looked for. {error}")
        return []
    findings: list[Finding] = []
    if files := [path for path in dirty if not in_store(path)]:
        remedy = "Commit what is yours, or say in the thread what is left."
        findings.append(
            (f"{len(files)} uncommitted file(s): {_some(files)}.", remedy, ("close_session", "multi_agent"))
        )
    waiting = [f"{count} commit(s) on {branch}" for branch, count in unpushed.items()]
    if notes := sum(map(in_store, dirty)):
        waiting.append(f"{notes} file(s) of threads and knowledge")
    if waiting and scope == "close_session":
        findings.append((f"Not pushed yet: {_some(waiting)}.", "Ask the user to run git push.", (scope,)))
    return findings


def _some(names: list[str], most: int = 5) -> str:
    return ", ".join(name[:100] for name in names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
