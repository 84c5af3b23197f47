"""senescence: close a thread, or all that have shipped."""

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git.history.commit_changes import subjects_of
from hyphae.knowledge.writing import store_session_summary
from hyphae.records import Record
from hyphae.records.fields import require_writable
from hyphae.results import ClosedShipped, Completed
from hyphae.store.allowed_secrets import redact_for_save
from hyphae.store.commit import after_save
from hyphae.store.events import record_event
from hyphae.store.layout import STORE
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import command, first_lines, one_line
from hyphae.threads.catalog import Catalog
from hyphae.threads.history import last_saved
from hyphae.threads.naming import completed_name, default_name, full_name, require_own
from hyphae.threads.shipping import Shipping
from hyphae.threads.verdicts import Verdict
from hyphae.threads.writing import as_text, next_time, starting_point, write_closed

MOST_SUBJECTS = 10


def senescence(store: Store, name: str | None = None, summary: str = "") -> Completed:
    """Close the thread with this name or prefix; with none, the thread of this project and branch."""
    summary = as_text("summary", summary)
    with store.lock:
        catalog = Catalog(store)
        name = default_name(catalog) if name is None else _name_meant(catalog, as_text("name", name))
        result = _close(catalog, name, summary)
    after_save(store)
    return result


def close_shipped(store: Store) -> ClosedShipped:
    """Close each of the user's own threads that has shipped, with a summary made of its commits' subjects."""
    with store.lock:
        catalog = Catalog(store)
        own = [version for version in catalog.open_threads() if not catalog.ownership.other_owner(version)]
        outcomes = Shipping(store, catalog.ownership).of_threads(own)
        closed = [
            _close(catalog, version.name, _summary(store, version.branch, outcome.landed))
            for version, outcome in zip(own, outcomes, strict=True)
            if outcome.landed and outcome.shipped
        ]
    if closed:
        after_save(store)
    return {
        "status": "completed" if closed else "empty",
        "closed": closed,
        "threads": [one["thread"] for one in closed],
    }


def _summary(store: Store, branch: str, landed: Verdict) -> str:
    """A clone that never fetched a squashed branch has only the squash to go by."""
    repo = store.here or store.repo
    subjects = subjects_of(repo, list(landed.commits)[::-1], ".", f":!{STORE}") or subjects_of(repo, [landed.landing])
    lines = first_lines([one_line(subject, 200) for subject in dict.fromkeys(subjects)], MOST_SUBJECTS)
    return "\n".join([f"Shipped from {branch} to {landed.base} in {landed.landing[:10]}:", *lines])


def _name_meant(catalog: Catalog, typed: str) -> str:
    name = full_name(catalog, typed)
    return name if catalog.named(name) or last_saved(catalog.store, name) else completed_name(catalog, typed)


def _close(catalog: Catalog, name: str, summary: str) -> Completed:
    require_own(catalog, name)
    store, capsule = catalog.store, _to_close(catalog, name)
    require_writable(capsule, f"the thread '{name}'")
    capsule.update(completed_at=next_time(catalog, name), completed_on=store.identity.machine)
    capsule.update(completion_summary=home_as_tilde(summary))
    redacted = redact_for_save(store, capsule)
    result: Completed = {
        "status": "completed",
        "thread": capsule["thread_name"],
        "moved_to": write_closed(store, catalog, capsule),
        "summary": capsule["completion_summary"],
        "redacted": redacted,
    }
    record_event(store, "closed", thread=capsule["thread_name"])
    try:
        if summary and (node := store_session_summary(store, capsule)):
            result["node"] = node
    except HyphaeError as error:
        store.report.notify(f"The thread is closed, but no session summary was stored. {error}")
    return result


def _to_close(catalog: Catalog, name: str) -> Record:
    versions = catalog.named(name)
    if versions and not versions[0].is_open:
        raise NotFoundError(
            f"'{versions[0].name}' is closed already.",
            f"To go on with it: {command('git hyphae sporulate --reopen', versions[0].name)}",
            thread=name,
            closed=True,
        )
    if versions:
        return starting_point(catalog, name)[0]
    missing = catalog.not_found(name)
    if missing.status == "not_found" and (vanished := last_saved(catalog.store, name)):
        return vanished
    raise missing
