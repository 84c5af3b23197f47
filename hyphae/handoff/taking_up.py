"""Take up threads, or the draft of a branch that has none: give the brief, and record that it was given."""

from collections.abc import Iterable, Sequence

from hyphae.errors import HyphaeError, NotFoundError, explain
from hyphae.handoff.brief.gathering import read_draft, read_threads
from hyphae.handoff.neighbours import warn_of_neighbours
from hyphae.records.capsule import Version
from hyphae.records.writer import write_document
from hyphae.results import Germinated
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
from hyphae.threads.listing import mark_germinated
from hyphae.threads.naming import find_thread, full_name, namesake_of
from hyphae.threads.shipping import Shipping
from hyphae.travel.waiting.overview import mark_read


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
    return take_threads(catalog, list(found.values()), budget)


def germinate_branch(store: Store, branch: str, *, name: str = "", budget: int = DEFAULT_BUDGET) -> Germinated | None:
    """Take up the thread `name`, else the user's own threads on a branch, else its draft. It does not fetch."""
    return germinate_named(store, [name], budget) if name else _take_branch(Catalog(store), branch, budget)


def _take_branch(catalog: Catalog, branch: str, budget: int) -> Germinated | None:
    store = catalog.store
    on_it = [version for version in catalog.open_threads() if version.branch == branch]
    if own := [version for version in on_it if not catalog.ownership.other_owner(version)]:
        return take_threads(catalog, own, budget)
    if draft := read_draft(store, branch, budget):
        record_germination(catalog, [], [branch], cross_machine=draft["cross_machine"])
    return draft


def take_threads(catalog: Catalog, chosen: list[Version], budget: int) -> Germinated:
    result = read_threads(catalog.store, catalog, chosen, budget)
    if opened := [version for version in chosen if version.is_open]:
        warn_of_neighbours(catalog.store, opened[0].name)
        branches = {version.branch for version in opened if not catalog.ownership.other_owner(version)}
        record_germination(catalog, opened, branches, cross_machine=result["cross_machine"])
    # A colleague's closed thread may now be opened again.
    mark_germinated(catalog.store, [version for version in chosen if not version.is_open])
    return result


def record_germination(
    catalog: Catalog, threads: list[Version], branches: Iterable[str], *, cross_machine: bool
) -> None:
    """For what is pending, for the metrics, and in the tag that other tools read.

    There are no `threads` for a draft. It never fails, since the brief matters more.
    """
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
