"""Threads as the search index sees them."""

from __future__ import annotations

from hyphae.knowledge.index.sources import Entry, Sources
from hyphae.records.capsule import read_capsule
from hyphae.records.fields import TEXT_FIELDS
from hyphae.records.names import name_key
from hyphae.records.thread_version import Version, summarise
from hyphae.search.ranking import Ranked
from hyphae.store.layout import ACTIVE, HISTORY
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog

THREAD = "thread"
OPEN, CLOSED = "open", "closed"


def thread_sources(store: Store) -> Sources:
    return Sources(store, (ACTIVE, HISTORY), _thread_entry)


def one_for_each_thread(hits: list[Ranked]) -> dict[Ranked, bool]:
    """The best hit for each name, and whether that thread is closed by now, which an old branch may not know."""
    if not hits:
        return {}
    stores = {hit.node.store for hit in hits}
    still_open = {(store, version.key) for store in stores for version in Catalog(store).open_threads()}
    best: dict[tuple[Store, str], Ranked] = {}
    for hit in hits:
        thread = (hit.node.store, name_key(hit.node.title))
        if hit.node.kind == CLOSED or thread in still_open:
            best.setdefault(thread, hit)
    return {hit: thread not in still_open for thread, hit in best.items()}


def _thread_entry(data: bytes, path: str) -> Entry:
    """A name has one entry while it is open, and one for each time that it was closed."""
    part, _, file = path.rpartition("/")
    capsule = read_capsule(data, file)
    version = Version(summarise(capsule, in_history=part == HISTORY), file)
    fields = dict.fromkeys(("task", "completion_summary", *TEXT_FIELDS))
    return Entry(
        id=version.key if version.is_open else f"{version.key}\n{version.closed_at}",
        time=version.time,
        kind=OPEN if version.is_open else CLOSED,
        project=version.project,
        author=version.author,
        title=version.name,
        body="\n".join(capsule[field] for field in fields if capsule.get(field)),
    )
