"""senescence: close a thread."""

from __future__ import annotations

from shlex import quote

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.knowledge.session_summary import store_session_summary
from hyphae.records.format_version import require_writable
from hyphae.records.secrets import redact_fields
from hyphae.store.after_save import after_save
from hyphae.store.events import record_event
from hyphae.store.store import Store
from hyphae.system.paths import home_as_tilde
from hyphae.threads.catalog import Catalog
from hyphae.threads.history import last_saved
from hyphae.threads.sporulate import default_name, starting_point
from hyphae.threads.writing import next_time, write_closed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record
    from hyphae.results.threads import Completed


def senescence(store: Store, name: str | None = None, summary: str = "") -> Completed:
    with store.lock:
        name = default_name(store) if name is None else name
        catalog = Catalog(store, name)
        capsule = _to_close(store, catalog, name)
        require_writable(capsule, f"the thread '{name}'")
        capsule.update(completed_at=next_time(catalog, name), completed_on=store.identity.machine)
        capsule.update(completion_summary=home_as_tilde(summary))
        redacted = redact_fields(capsule)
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
    after_save(store)
    return result


def _to_close(store: Store, catalog: Catalog, name: str) -> Record:
    versions = catalog.named(name)
    if versions and not versions[0].is_open:
        raise NotFoundError(
            f"'{versions[0].name}' is closed already.",
            f"To go on with it: git hyphae sporulate {quote(versions[0].name)} --reopen",
            thread=name,
            closed=True,
        )
    if versions:
        return starting_point(catalog, name)
    missing = catalog.not_found(name)
    if missing.status == "not_found" and (vanished := last_saved(store, name)):
        return vanished
    raise missing
