"""The remote that hyphae may send to.

After `git remote set-url`, the new place may have other readers. So all waits until `init` confirms that place, unless
it holds this clone's parcel or state ref already, as a repo does that was only renamed or moved.
"""

from typing import TYPE_CHECKING, NamedTuple

from hyphae.git import remotes, transfer
from hyphae.git.objects import is_commit_id
from hyphae.git.transfer import Outcome
from hyphae.records.secrets import strip_credentials
from hyphae.store.store import Store
from hyphae.system.files import read_text, write_file
from hyphae.travel import advice
from hyphae.work.stays import STATE, stay

if TYPE_CHECKING:
    from hyphae.results import Stay


class ConfirmedPlace(NamedTuple):
    remote: str
    url: str
    commit: str  # the last one of the state ref that was sent there or seen there


def find_obstacle(store: Store) -> "Stay | None":
    """There may be no remote, or it may be a new place that nobody has confirmed. Only then is the network used."""
    if not (remote := remotes.state_remote(store.repo)):
        return advice.no_remote(store)
    if has_moved(store) and not (asked := _confirm_if_renamed(store)).ok:
        cause = f"Nothing was sent: {remote} has a new URL, which could not be reached ({asked.reason})."
        return stay(STATE, cause, f"Check that URL, then run: {advice.LEAVE}")
    if has_moved(store):
        remedy = "If all who can read the new place may read your threads, run: git hyphae init"
        return stay(STATE, f"Nothing was sent: {describe_move(store)}.", remedy)
    return None


def is_other_remote(store: Store, remote: str) -> bool:
    """Whether a push to this remote or URL carries nothing. With a home repo, a push to any remote pushes the home."""
    repo, own = store.repo, remotes.state_remote(store.repo)
    if store.is_home or own in ("", remote):
        return False
    return remote in repo.config.remotes() or not remotes.is_state_place(repo, remote)


def confirm_place(store: Store) -> str:
    """Allow the present remote. Returns the URL that state went to before, if that was another."""
    before = confirmed_place(store) if has_moved(store) else None
    if url := remotes.state_url(store.repo):
        fields = (remotes.state_remote(store.repo), strip_credentials(url), store.unrefreshed_state.base)
        if (text := "".join(f"{field}\n" for field in fields)) != read_text(store.private.state_place):
            write_file(store.private.state_place, text, durable=False)
    return before.url if before else ""


def confirmed_place(store: Store) -> ConfirmedPlace | None:
    lines = read_text(store.private.state_place).split("\n")
    return ConfirmedPlace(*lines[:3]) if len(lines) == 4 else None


def has_moved(store: Store) -> bool:
    """Whether state would go to an unconfirmed place. Naming another remote in the config confirms that one."""
    place, url = confirmed_place(store), remotes.state_url(store.repo)
    if not (place and url) or remotes.chosen_remote(store.repo) not in ("", place.remote):
        return False
    return not remotes.has_same_readers(place.url, strip_credentials(url))


def _confirm_if_renamed(store: Store) -> Outcome:
    """Returns how asking the new place went."""
    from hyphae.parcel.outgoing import own_refs_on_remote

    repo, ref, place = store.repo, store.unrefreshed_state.ref, confirmed_place(store)
    found = transfer.fetch_tips(repo, remotes.state_source(repo), f"{ref}*", terminal=store.caller.terminal)
    has_state = place and is_commit_id(place.commit) and repo.merge_base(place.commit, found.tips.get(ref, ""))
    if has_state or (found.outcome.ok and own_refs_on_remote(store).tips):
        confirm_place(store)
    return found.outcome


def describe_move(store: Store) -> str:
    place, remote = confirmed_place(store), remotes.state_remote(store.repo)
    now = strip_credentials(remotes.state_url(store.repo))
    return f"{remote} is now {now}, and your work went to {place.url if place else 'another place'} before"
