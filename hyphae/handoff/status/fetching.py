"""Fetch all that tells what is waiting, within one time limit."""

from __future__ import annotations

import time

from hyphae.store.store import Store
from hyphae.system.child_process import in_parallel
from hyphae.travel.fetch import fetch_news, fetch_project


def fetch_what_waits(store: Store, seconds: float) -> bool:
    """The store and the drafts, and beside a home store the project's branches. Says whether the store came."""
    deadline = time.monotonic() + seconds
    if store.is_in_project or not store.here:
        fetched = bool(fetch_news(store, force=True, seconds=seconds))
    else:
        fetches = [
            lambda: bool(fetch_news(store, force=True, seconds=seconds)),
            lambda: fetch_project(store, seconds).ok,
        ]
        fetched = in_parallel(lambda fetch: fetch(), fetches)[0] is True
    if fetched and (seconds_left := deadline - time.monotonic()) > 0:
        from hyphae.travel.parcel_fetch import fetch_drafts

        fetch_drafts(store, seconds_left)
    return fetched
