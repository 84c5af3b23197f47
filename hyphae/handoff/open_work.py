"""What `primordia` lists: the threads, and the drafts of branches that have none."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hyphae.conversation.drafts import known_drafts
from hyphae.store.store import Store
from hyphae.text.lines import one_line
from hyphae.text.times import format_time
from hyphae.threads.catalog import Catalog, notice_hand_edits
from hyphae.threads.listing import primordia
from hyphae.travel.waiting.branches import Branches

if TYPE_CHECKING:
    from hyphae.results import DraftRow, Threads


def list_work(store: Store, *, closed: bool = False) -> Threads:
    notice_hand_edits(store)
    catalog = Catalog(store)
    result = primordia(store, closed=closed, catalog=catalog)
    if not closed:
        covered = {version.branch for version in catalog.open_threads() if not catalog.ownership.other_owner(version)}
        result["drafts"] = _draft_rows(store, covered)
    return result


def _draft_rows(store: Store, covered: set[str]) -> list[DraftRow]:
    """The user's work on branches that have no thread, newest first. `covered` are the branches that have one."""
    branches = Branches(store, with_taken=True)
    if store.here:
        for draft in known_drafts(store):  # this clone's own stand in for a thread too
            branches.item(draft.branch).add_draft(draft)
    return [
        {
            "branch": item.branch,
            "machine": item.machine,
            "timestamp": format_time(item.time),
            "summary": one_line(item.summary, 200),
            "host": item.draft.host if item.draft else "",
        }
        for item in sorted(branches.items.values(), key=lambda item: -item.time)
        if item.branch and item.branch not in covered
    ]
