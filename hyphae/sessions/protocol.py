"""protocol: what to do at each point of a session, with the risks that the work holds right now."""

import os
from typing import NamedTuple

from hyphae.errors import UsageError
from hyphae.knowledge.results import Playbook
from hyphae.machine.repo_state import survey_repos
from hyphae.machine.what_stays import what_stays
from hyphae.places.other_stores import reachable_stores
from hyphae.projects.project import is_within
from hyphae.projects.registry import Registry
from hyphae.sessions.live import live_sessions
from hyphae.store.store import Store
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import some_of
from hyphae.travel.waiting.overview import what_waits
from hyphae.work.stays import UNCOMMITTED, stay_sentence

LOW, MEDIUM, HIGH = RISKS = ("low", "medium", "high")


class Plan(NamedTuple):
    risk: str  # when all is quiet
    steps: list[str]
    tools: list[str]  # the MCP tools that the steps use


PLAYBOOKS = {
    "session_start": Plan(
        LOW,
        [
            "See what is open (hyphae_primordia), and resume the thread that the user means (hyphae_germinate).",
            "Read what is known about this project (intelligence_get_context).",
            "Check that saved notes still hold before acting on them.",
        ],
        ["hyphae_primordia", "hyphae_germinate", "intelligence_get_context", "session_list"],
    ),
    "file_write": Plan(
        LOW,
        [
            "Search for facts and patterns about the files that will change (intelligence_search).",
            "Read each file just before editing it, and leave changes that are not yours as they are.",
            "Save each decision with its reason (hyphae_sporulate).",
        ],
        ["intelligence_search", "session_list", "hyphae_sporulate"],
    ),
    "test_run": Plan(
        LOW,
        [
            "Search for how this project's tests are run, and for known flaky ones (intelligence_search).",
            "Run the tests nearest to the change first, then all.",
            "Store the cause of a failure that took time to find (intelligence_upsert).",
        ],
        ["intelligence_search", "intelligence_upsert"],
    ),
    "close_session": Plan(
        LOW,
        [
            "Store what should outlive this thread as facts or patterns (intelligence_upsert).",
            "Save open work with its next steps (hyphae_sporulate); close finished work (hyphae_senescence).",
            "Leave a reminder for what must be checked later (scheduled_prompts).",
            "Take a snapshot (hyphae_fruit), and tell the user that it travels with their next git push.",
            "If they are changing machines, send it all now (hyphae_leave).",
        ],
        [
            "intelligence_upsert",
            "hyphae_sporulate",
            "hyphae_senescence",
            "scheduled_prompts",
            "hyphae_fruit",
            "hyphae_leave",
        ],
    ),
    "multi_agent": Plan(
        MEDIUM,
        [
            "See who else is at work, where and on which thread (session_list).",
            "Take a thread of your own (hyphae_sporulate), and a work tree of your own (git worktree add).",
            "Commit only your own paths. Never stash, reset or switch branches in a shared work tree.",
            "Share what you learn at once (intelligence_upsert): other work trees read it without a push.",
        ],
        ["session_list", "hyphae_primordia", "hyphae_sporulate", "intelligence_upsert"],
    ),
}
SCOPES = tuple(PLAYBOOKS)


class Finding(NamedTuple):
    fact: str
    remedy: str
    scopes: tuple[str, ...]  # in these it becomes a step
    raises_risk: bool = True


def protocol(store: Store, scope: str) -> Playbook:
    scope = scope.strip().lower().replace("-", "_")
    if scope not in PLAYBOOKS:
        raise UsageError(f"There is no playbook for '{scope}'.", f"Choose from: {', '.join(SCOPES)}.")
    plan, stores = PLAYBOOKS[scope], reachable_stores(store)
    findings = [*_other_sessions(stores), *_dependents(stores), *_uncommitted_files(store)]
    findings += _staying_behind(store) if scope == "close_session" else []
    findings += _waiting(store) if scope == "session_start" else []
    relevant = [finding for finding in findings if scope in finding.scopes]
    level = RISKS.index(plan.risk) + sum(finding.raises_risk for finding in relevant)
    return {
        "status": "protocol",
        "scope": scope,
        "risk": RISKS[min(level, len(RISKS) - 1)],
        "warnings": [finding.fact for finding in findings],
        "steps": [*(f"{finding.fact} {finding.remedy}" for finding in relevant), *plan.steps],
        "tools": list(plan.tools),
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
    fact = f"Another session is live in this work tree: {some_of(others)}."
    return (
        [Finding(fact, "Agree who changes which files, or move to a work tree of your own.", SCOPES)] if others else []
    )


def _dependents(stores: list[Store]) -> list[Finding]:
    names = [project["name"] for project in Registry(stores).dependents()]
    fact = f"Other projects depend on this one: {some_of(names)}."
    remedy = "Keep what they use working, and run their tests too."
    return [Finding(fact, remedy, ("file_write", "test_run"))] if names else []


def _uncommitted_files(store: Store) -> list[Finding]:
    """In this work tree."""
    if not store.here:
        return []
    entry = survey_repos(store, [], [store.here.root], work_trees=False)[0].entry
    if problem := entry.get("problem"):
        store.report.notify(f"Unsaved work was not looked for: {problem}.")
    if entry["clean"]:
        return []
    fact = f"{entry['dirty_count']} uncommitted file(s): {some_of(entry['dirty_files'], total=entry['dirty_count'])}."
    remedy = "Commit what is yours, or say in the thread what is left."
    return [Finding(fact, remedy, ("close_session", "multi_agent"))]


def _staying_behind(store: Store) -> list[Finding]:
    """All else that this project and its store have on this machine only. With no remote, that is no news."""
    if not (store.here and store.here.config.remotes()):
        return []
    surveys = survey_repos(store, [], list(dict.fromkeys((store.repo.root, store.here.root))))
    named_already = (UNCOMMITTED, home_as_tilde(store.here.root))
    stays = [item for item in what_stays(store, surveys) if (item["kind"], item["repo"]) != named_already]
    fact = f"Not pushed yet: {some_of([stay_sentence(item).rstrip('.') for item in stays])}."
    remedy = "Ask the user to run git push, or call hyphae_leave. hyphae_status gives the remedy for each."
    return [Finding(fact, remedy, ("close_session",))] if stays else []


def _waiting(store: Store) -> list[Finding]:
    branches = [f"{item.branch or 'no branch'} ({item.machine})" for item in what_waits(store) if item.calls_for_arrive]
    fact = f"Work from another machine is waiting: {some_of(branches)}."
    remedy = "If the user wants to go on with it, hyphae_arrive brings it here."
    return [Finding(fact, remedy, ("session_start",), raises_risk=False)] if branches else []
