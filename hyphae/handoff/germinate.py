"""germinate: take up threads, or the draft of a branch that has none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hyphae.errors import HyphaeError, NotFoundError, explain
from hyphae.handoff.brief.gathering import read_draft, read_threads
from hyphae.handoff.neighbours import warn_of_neighbours
from hyphae.records.thread_version import Version
from hyphae.records.writer import write_document
from hyphae.results import Empty, Germinated, Menu
from hyphae.sessions.identify import export_tag, tag_of
from hyphae.store.events import record_event
from hyphae.store.ignored_files import machine_file
from hyphae.store.layout import TAG
from hyphae.store.sessions import note_thread, session_id
from hyphae.store.store import Store
from hyphae.system.files import write_file
from hyphae.text.lines import DEFAULT_BUDGET, command
from hyphae.text.times import format_time, now
from hyphae.threads.catalog import Catalog
from hyphae.threads.listing import listed_threads, mark_germinated, warn_of_vanished
from hyphae.threads.naming import find_thread, full_name, namesake_of
from hyphae.threads.shipping import Shipping
from hyphae.travel.fetch import fetch_news, fetch_project
from hyphae.travel.freshness import QUICK_SECONDS, freshness
from hyphae.travel.replant import follow_upstream
from hyphae.travel.waiting.overview import mark_read

NOTHING_YET = 'Nothing to germinate yet. Save a thread with: git hyphae sporulate NAME --task "..."'


def germinate(
    store: Store,
    names: Sequence[str] = (),
    *,
    everything: bool = False,
    budget: int = DEFAULT_BUDGET,
    fetch: bool = True,
    force_fetch: bool = False,
) -> Germinated | Menu | Empty:
    """Fetch, then take up the named threads. With no name: the menu; failing that, the user's newest thread.

    It fetches at most once a minute, unless `force_fetch`.
    """
    store.caller.may_fetch = fetch or force_fetch
    _fetch(store, fetch, force_fetch)
    return germinate_named(store, names, budget) if names else _germinate_unnamed(store, everything, budget)


def germinate_named(store: Store, names: Sequence[str], budget: int = DEFAULT_BUDGET) -> Germinated:
    """Each name is a thread's, or the start of one. A single name may also be a branch's. It does not fetch."""
    catalog = Catalog(store, *names)
    may_be_branch = len(names) == 1 and store.here and not catalog.named(full_name(catalog, names[0]))
    is_known_branch = may_be_branch and Shipping(store).tips_of(names[0])
    if is_known_branch and (on_branch := _take_branch(catalog, names[0], budget)):
        return on_branch
    try:
        found = {version.key: version for version in (find_thread(catalog, name) for name in names)}
    except NotFoundError:
        # A branch that was never pushed is known only from a fruit or a draft.
        if may_be_branch and not is_known_branch and (on_branch := _take_branch(catalog, names[0], budget)):
            return on_branch
        raise
    for name in names:
        if namesake := namesake_of(catalog, name):
            store.report.notify(f"Another thread has this name too: {command('git hyphae germinate', namesake)}")
    return _take_threads(catalog, list(found.values()), budget)


def germinate_branch(store: Store, branch: str, *, name: str = "", budget: int = DEFAULT_BUDGET) -> Germinated | None:
    """Take up the thread `name`, else the user's own threads on a branch, else its draft. It does not fetch."""
    return germinate_named(store, [name], budget) if name else _take_branch(Catalog(store), branch, budget)


def _fetch(store: Store, fetch: bool, force: bool) -> None:
    news = fetch_news(store, force=force) if fetch or force else freshness(store)
    if news.fetched and store.is_home:
        follow_upstream(store)
        if store.here:
            fetch_project(store, QUICK_SECONDS)
    if news.caveat and not news.outcome:  # a fetch that failed has been reported
        store.report.notify(f"{news.caveat} To fetch now, add --fetch.", routine=True)


def _germinate_unnamed(store: Store, everything: bool, budget: int) -> Germinated | Menu | Empty:
    from hyphae.handoff.menu import menu

    catalog = Catalog(store)
    warn_of_vanished(store, catalog)
    if not everything and (offered := menu(store, catalog)):
        return offered
    threads = listed_threads(store, catalog)
    if not everything:
        others, threads = len(threads), list(filter(catalog.ownership.may_write, threads))
        if others and not threads:
            told = f"You have no thread here. Colleagues or other projects have {others}: git hyphae primordia"
            return {"status": "empty", "message": told}
        shipped = Shipping(store).shipped_among(threads)
        threads = [version for version in threads if version not in shipped][:1] or threads[:1]
    return _take_threads(catalog, threads, budget) if threads else {"status": "empty", "message": NOTHING_YET}


def _take_branch(catalog: Catalog, branch: str, budget: int) -> Germinated | None:
    store = catalog.store
    on_it = [version for version in catalog.open_threads() if version.branch == branch]
    if own := [version for version in on_it if not catalog.ownership.other_owner(version)]:
        return _take_threads(catalog, own, budget)
    if draft := read_draft(store, branch, budget):
        record_germination(catalog, [], [branch], cross_machine=draft["cross_machine"])
    return draft


def _take_threads(catalog: Catalog, chosen: list[Version], budget: int) -> Germinated:
    result = read_threads(catalog.store, catalog, chosen, budget)
    if opened := [version for version in chosen if version.is_open]:
        warn_of_neighbours(catalog.store, opened[0].name)
        branches = {version.branch for version in opened if not catalog.ownership.other_owner(version)}
        record_germination(catalog, opened, branches, cross_machine=result["cross_machine"])
    # A colleague's closed thread may now be opened again.
    mark_germinated(catalog.store, [version for version in chosen if not version.is_open])
    return result


# Record that work was taken up: for what is pending, for the metrics, and in the tag that other tools read.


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
