"""Drift: what has happened since a thread was saved. It is measured on the thread's own branch, wherever it is read."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.handoff.drift.of_branch import BranchDrift
from hyphae.handoff.drift.of_versions import add_other_versions, add_where_to_go
from hyphae.phrases import in_plain_words
from hyphae.records import Record
from hyphae.records.thread_version import Version
from hyphae.results.threads import Drift
from hyphae.text.lines import command, some_of
from hyphae.threads.catalog import Catalog
from hyphae.threads.shipped.shipping import Outcome, Shipping


def no_drift() -> Drift:
    return {
        "commits_since": 0,
        "commits": [],
        "changed_files": [],
        "missing_files": [],
        "branch_changed": False,
        "commit_missing": False,
        "uncommitted_there": [],
        "unpushed_there": 0,
        "base": {},
        "shipped": False,
        "branch_gone": False,
        "switch_to": "",
        "other_versions": [],
        "notes": [],
    }


def drift_of(catalog: Catalog, shipping: Shipping, version: Version, capsule: Record) -> Drift:
    store, drift = catalog.store, no_drift()
    outcome = shipping.of_thread(version)
    drift["shipped"], drift["branch_gone"] = outcome.shipped, outcome.gone
    if fate := _fate(shipping, version, outcome):
        drift["notes"].append(in_plain_words(fate) if store.caller.plain_words else fate)
    is_in_project = store.here is not None and catalog.ownership.is_in_project(version)
    if store.here and is_in_project:
        drift["branch_changed"] = version.branch not in ("", store.here.branch())
    is_over = not version.is_open or outcome.shipped or outcome.gone
    if not is_over:
        add_where_to_go(catalog, shipping, version, drift)
    add_other_versions(catalog, version, capsule, drift)
    if store.here and is_in_project and not is_over:
        try:
            BranchDrift(store, shipping, version, capsule, drift).add(outcome)
        except HyphaeError as error:
            drift["notes"].append(f"The branch could not be compared. {error}")
    elif version.project_name and not is_in_project:
        drift["notes"].append(f"It belongs to the project {version.project_name}; resume it there to see what changed.")
    return drift


def _fate(shipping: Shipping, version: Version, outcome: Outcome) -> str:
    """What to say first about work that is over."""
    if not version.is_open:
        return f"This thread is closed. To go on with it: {command('git hyphae sporulate --reopen', version.name)}"
    closing = command("git hyphae senescence", version.name)
    if outcome.shipped:
        landed = f"all changes of {version.branch} are in {outcome.base}, since {outcome.landing[:10]}"
        return f"Shipped: {landed}. If nothing is left to do: {closing}"
    if not outcome.gone:
        return ""
    if carrying := shipping.branches_carrying(version):
        moving = command("git hyphae sporulate --here", version.name)
        found = f"Its branch {version.branch} was not found, but its commits are on {some_of(carrying)}."
        return f"{found} If the work goes on there, switch to it and run: {moving}"
    was_recorded = any(not evidence.is_fresh for evidence in shipping.evidence_on(version.branch))
    sought = f" Not all of its changes were found in {shipping.bases[0].label}." if was_recorded else ""
    return f"Its branch {version.branch} is gone, and the outcome is unknown.{sought} If the work is over: {closing}"
