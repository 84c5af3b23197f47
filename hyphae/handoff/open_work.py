"""What `primordia` lists: the threads, and the drafts of branches that have none."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hyphae.handoff.brief.git_draft import draft_rows
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog
from hyphae.threads.listing import primordia

if TYPE_CHECKING:
    from hyphae.results.threads import Threads


def list_work(store: Store, *, closed: bool = False) -> Threads:
    catalog = Catalog(store)
    result = primordia(store, closed=closed, catalog=catalog)
    if not closed:
        covered = {version.branch for version in catalog.open_threads() if not catalog.ownership.other_owner(version)}
        result["drafts"] = draft_rows(store, covered)
    return result
