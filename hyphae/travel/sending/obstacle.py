"""Whether anything of hyphae's may be sent at all."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.results.status import Stay
from hyphae.store.store import Store
from hyphae.travel.sending import state_place


def find_obstacle(store: Store) -> Stay | None:
    """There may be no remote, or it may be a new place that nobody has confirmed. Only then is the network used."""
    has_remote = bool(remotes.state_remote(store.repo))
    if has_remote and not state_place.has_moved(store):
        return None
    from hyphae.travel.sending import advice

    if not has_remote:
        return advice.no_remote(store)
    if not (asked := state_place.confirm_if_same_history(store)).ok:
        return advice.new_place_is_silent(store, asked)
    return advice.new_place(store) if state_place.has_moved(store) else None
