"""The remote that state is allowed to go to.

After `git remote set-url`, the new place may have other readers. So state waits until `init` confirms that place,
unless it holds this clone's state ref already, as a repo does that was only renamed or moved.
"""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.outcome import Outcome
from hyphae.store.state.ref_history import is_commit_id
from hyphae.store.store import Store
from hyphae.system.files import read_text, write_file


class Place:
    """A remote's name and URL, and the last commit of the state ref that was sent there or seen there."""

    def __init__(self, remote: str, url: str, commit: str) -> None:
        self.remote, self.url, self.commit = remote, url, commit


def confirm_place(store: Store) -> str:
    """Allow the present remote. Returns the URL that state went to before, if that was another."""
    before = confirmed_place(store) if has_moved(store) else None
    if url := remotes.state_url(store.repo):
        fields = (remotes.state_remote(store.repo), _without_login(url), store.unrefreshed_state.base)
        if (text := "".join(f"{field}\n" for field in fields)) != read_text(store.private.state_place):
            write_file(store.private.state_place, text, durable=False)
    return before.url if before else ""


def confirmed_place(store: Store) -> Place | None:
    lines = read_text(store.private.state_place).split("\n")
    return Place(*lines[:3]) if len(lines) == 4 else None


def has_moved(store: Store) -> bool:
    """Whether state would go to an unconfirmed place. Naming another remote in the config confirms that one."""
    place, url = confirmed_place(store), remotes.state_url(store.repo)
    if not (place and url) or remotes.chosen_remote(store.repo) not in ("", place.remote):
        return False
    return not remotes.has_same_readers(place.url, _without_login(url))


def confirm_if_same_history(store: Store) -> Outcome:
    """Ask the new place for its state ref, and confirm the place if that is this clone's. Returns how asking went."""
    from hyphae.git import transfer

    repo, ref, place = store.repo, store.unrefreshed_state.ref, confirmed_place(store)
    found = transfer.fetch_tips(repo, remotes.state_source(repo), f"{ref}*", terminal=store.caller.terminal)
    if place and is_commit_id(place.commit) and repo.merge_base(place.commit, found.tips.get(ref, "")):
        confirm_place(store)
    return found.outcome


def describe_move(store: Store) -> str:
    place, remote = confirmed_place(store), remotes.state_remote(store.repo)
    now = _without_login(remotes.state_url(store.repo))
    return f"{remote} is now {now}, and state went to {place.url if place else 'another place'} before"


def _without_login(url: str) -> str:
    scheme, has_scheme, rest = url.partition("://")
    authority, slash, path = rest.partition("/")
    return f"{scheme}://{authority.rpartition('@')[2]}{slash}{path.partition('?')[0]}" if has_scheme else url
