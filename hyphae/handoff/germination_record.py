"""Record that work was taken up: for what is pending, for the metrics, and in the tag that other tools read."""

from __future__ import annotations

from collections.abc import Iterable

from hyphae.errors import HyphaeError, explain
from hyphae.records.thread_version import Version
from hyphae.records.writer import write_document
from hyphae.sessions.identify import export_tag, tag_of
from hyphae.store.events import record_event
from hyphae.store.ignored_files import machine_file
from hyphae.store.layout import TAG
from hyphae.store.sessions import note_thread, session_id
from hyphae.system.files import write_file
from hyphae.text.times import format_time, now
from hyphae.threads.catalog import Catalog
from hyphae.threads.listing import mark_germinated
from hyphae.travel.waiting.overview import mark_read


def record_germination(
    catalog: Catalog, threads: list[Version], branches: Iterable[str], *, cross_machine: bool
) -> None:
    """There are no `threads` for a draft. It never fails, since the brief matters more."""
    store = catalog.store
    try:
        if threads:
            _record(catalog, threads, cross_machine)
        for branch in branches:
            mark_read(store, branch)
        export_tag(store, tag_of(True, cross_machine))
    except (HyphaeError, OSError) as error:
        store.report.notify(f"This germination was not recorded: {explain(error)}")


def _record(catalog: Catalog, threads: list[Version], cross_machine: bool) -> None:
    store = catalog.store
    session = session_id(store)
    with store.lock:
        mark_germinated(store, threads)
        for version in threads:
            origin = version.machine if store.identity.is_elsewhere(version.machine, version.author) else ""
            record_event(
                store, "germinated", thread=version.name, origin=origin, version=version.stamp, session=session
            )
        note_thread(store, threads[0].name)
        tag = {
            "germinated": True,
            "cross_machine": cross_machine,
            "thread": threads[0].name,
            "timestamp": format_time(now()),
            "session_id": session,
        }
        if path := machine_file(store, TAG):
            write_file(path, write_document(tag), durable=False)
