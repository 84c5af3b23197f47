"""germinate: take up threads, and record that it happened."""

from __future__ import annotations

from typing import cast

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.handoff.brief import brief_for
from hyphae.handoff.drift import drift_of
from hyphae.handoff.menu import menu
from hyphae.records import COMMENTS
from hyphae.records.thread_version import Version
from hyphae.records.writer import write_document
from hyphae.search.for_thread import knowledge_for
from hyphae.sessions.identify import export_tag, tag_of
from hyphae.store.events import record_event
from hyphae.store.layout import TAG
from hyphae.store.sessions import note_thread, session_id
from hyphae.store.store import Store
from hyphae.system.files import write_file
from hyphae.text.budget import DEFAULT_BUDGET, count_tokens
from hyphae.text.times import format_time, now
from hyphae.threads.catalog import Catalog
from hyphae.threads.fields import other_owner
from hyphae.threads.listing import listed_threads, mark_germinated, warn_of_vanished
from hyphae.travel.fetch import fetch_news

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hyphae.records import Record
    from hyphae.results.common import Empty
    from hyphae.results.machine import Menu
    from hyphae.results.threads import Germinated

NOTHING_YET = 'Nothing to germinate yet. Save a thread with: git hyphae sporulate NAME --task "..."'


def germinate(
    store: Store,
    names: Sequence[str] = (),
    *,
    everything: bool = False,
    budget: int = DEFAULT_BUDGET,
    fetch: bool = True,
) -> Germinated | Menu | Empty:
    """With no name: the menu; failing that, the newest thread."""
    if names:
        catalog, chosen = _find(store, names, fetch)
    else:
        if fetch:
            fetch_news(store)
        catalog = Catalog(store)
        warn_of_vanished(store, catalog)
        if not everything and (offered := menu(store, catalog)):
            return offered
        chosen = listed_threads(store, catalog)[: None if everything else 1]
    if not chosen:
        return {"status": "empty", "message": NOTHING_YET}
    result = read_threads(store, catalog, chosen, budget)
    if opened := [version for version in chosen if version.is_open]:
        try:
            _record(store, catalog, opened)
            export_tag(store, tag_of(True, result["cross_machine"]))
        except (HyphaeError, OSError) as error:
            store.report.notify(f"This germination was not recorded: {error}")
    return result


def germinate_branch(store: Store, branch: str, *, name: str = "", budget: int = DEFAULT_BUDGET) -> Germinated | None:
    """Take up the thread `name`, else the user's own threads on a branch. It does not fetch."""
    threads = listed_threads(store, Catalog(store))
    own = [version.name for version in threads if version.branch == branch and not other_owner(store, version)]
    if not (names := [name] if name else own):
        return None
    return cast("Germinated", germinate(store, names, budget=budget, fetch=False))


def read_threads(store: Store, catalog: Catalog, chosen: list[Version], budget: int) -> Germinated:
    """The threads with their drift and brief. It records nothing."""
    capsules = [_read(catalog, version) for version in chosen]
    drifts = [drift_of(store, catalog, version, capsule) for version, capsule in zip(chosen, capsules, strict=True)]
    try:
        knowledge = knowledge_for(store, capsules[0])
    except HyphaeError as error:
        knowledge = []
        store.report.notify(f"The project's knowledge was left out. {error}")
    notes = [drift["notes"] for drift in drifts]
    return {
        "status": "germinated",
        "thread": capsules[0],
        "also": capsules[1:],
        "cross_machine": any(store.identity.is_elsewhere(version.machine, version.author) for version in chosen),
        "closed": not chosen[0].is_open,
        "drift": drifts[0],
        "also_drift": drifts[1:],
        "knowledge": knowledge,
        "brief": brief_for(capsules, notes, knowledge, lambda text: count_tokens(text) <= budget),
    }


def _find(store: Store, names: Sequence[str], fetch: bool) -> tuple[Catalog, list[Version]]:
    catalog = Catalog(store, *names)
    try:
        found = [catalog.find(name, prefix=True) for name in names]
    except NotFoundError:
        if not (fetch and fetch_news(store)):
            raise
        return _find(store, names, fetch=False)
    return catalog, list({version.key: version for version in found}.values())


def _read(catalog: Catalog, newest: Version) -> Record:
    capsule = catalog.read_whole(newest)
    capsule.pop(COMMENTS, None)
    return capsule


def _record(store: Store, catalog: Catalog, chosen: list[Version]) -> None:
    session = session_id(store)
    with store.lock:
        mark_germinated(store, chosen, catalog)
        for version in chosen:
            origin = version.machine if store.identity.is_elsewhere(version.machine, version.author) else ""
            record_event(
                store, "germinated", thread=version.name, origin=origin, version=version.stamp, session=session
            )
        note_thread(store, chosen[0].name)
        tag = {
            "germinated": True,
            "cross_machine": any(store.identity.is_elsewhere(version.machine, version.author) for version in chosen),
            "thread": chosen[0].name,
            "timestamp": format_time(now()),
            "session_id": session,
        }
        if not store.is_tracked(TAG):
            write_file(store.ignored_path(TAG), write_document(tag), durable=False)
