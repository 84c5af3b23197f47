"""When a draft has served its purpose: its thread was closed, or its branch has shipped or is long gone."""

from __future__ import annotations

from hyphae.records.draft import DETACHED, STALE_AFTER, Draft
from hyphae.store.store import Store
from hyphae.text.times import now
from hyphae.threads.catalog import Catalog
from hyphae.threads.shipping import Shipping


def drop_finished_work(store: Store, drafts: list[Draft]) -> list[Draft]:
    """Takes out of each draft what is finished, and returns those that changed. Turns after a closing stay."""
    if not drafts:
        return []
    catalog = Catalog(store)
    shipping = Shipping(store, catalog.ownership)
    closed_at = _closing_times(store, catalog, {draft.branch for draft in drafts})
    return [
        draft
        for draft in drafts
        if draft.forget_until(draft.updated_at if _is_over(shipping, draft) else closed_at.get(draft.branch, 0))
    ]


def _is_over(shipping: Shipping, draft: Draft) -> bool:
    is_stale = now() - draft.updated_at > STALE_AFTER
    if draft.branch == DETACHED:
        return is_stale
    outcome = shipping.of_branch(draft.branch, draft.commit)
    return outcome.shipped or (outcome.gone and is_stale)


def _closing_times(store: Store, catalog: Catalog, branches: set[str]) -> dict[str, int]:
    """For each branch, when the last of the user's threads on it was closed."""
    own = [
        version
        for version in (*catalog.open_threads(), *catalog.closings())
        if version.branch in branches and not store.identity.is_other_author(version.author)
        if catalog.ownership.is_in_project(version)
    ]
    times: dict[str, int] = {}
    for closing in (version for version in own if not version.is_open):
        goes_on = any(
            other.is_open and other.branch == closing.branch and other.created_at <= closing.closed_at for other in own
        )
        if not goes_on:
            times[closing.branch] = max(times.get(closing.branch, 0), closing.closed_at)
    return times
