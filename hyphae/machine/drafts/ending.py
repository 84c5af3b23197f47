"""When a draft has served its purpose: its thread was closed, or its branch has shipped."""

from __future__ import annotations

from hyphae.projects.identity import identity_of
from hyphae.records.draft import Draft
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog


def drop_finished_work(store: Store, drafts: list[Draft]) -> list[Draft]:
    """Takes out of each draft what is finished, and returns those that changed. Later turns on the branch stay."""
    closed_at = _closing_times(store, {draft.branch for draft in drafts}) if drafts else {}
    return [draft for draft in drafts if draft.forget_until(closed_at.get(draft.branch, 0))]


def _closing_times(store: Store, branches: set[str]) -> dict[str, int]:
    """For each branch, when the last of the user's threads on it was closed."""
    catalog, project = Catalog(store), identity_of(store)
    own = [
        version
        for version in (*catalog.open_threads(), *catalog.closings())
        if version.branch in branches and not store.identity.is_other_author(version.author)
        if not (store.is_home and project) or project.owns(version)
    ]
    times: dict[str, int] = {}
    for closing in (version for version in own if not version.is_open):
        goes_on = any(
            other.is_open and other.branch == closing.branch and other.created_at <= closing.closed_at for other in own
        )
        if not goes_on:
            times[closing.branch] = max(times.get(closing.branch, 0), closing.closed_at)
    return times
