"""A store in another repo: commit, pull and push it without touching what the user has going on there."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git import objects, remotes
from hyphae.git.outcome import Outcome
from hyphae.git.repo import HEADS, Repo
from hyphae.results.status import Stay
from hyphae.store import fetched_branches
from hyphae.store.layout import STORE, in_store
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.travel.sending.delivery import Delivery

MOST_TRIES = 4


class HomePush:
    """The files that went on the home's branch, or else why they stay."""

    def __init__(self, names: list[str], stays: list[Stay]) -> None:
        self.names, self.stays = names, stays


def has_unpushed_capsules(store: Store) -> bool:
    repo, fetched = store.repo, _fetched_tip(store.repo)
    if not store.tracks_content or repo.head in ("", fetched):
        return False
    return bool(repo.run("rev-list", "-1", repo.head, *([f"^{fetched}"] if fetched else []), "--", STORE).out)


def send_home_capsules(store: Store, delivery: Delivery) -> HomePush:
    """Commit the home's capsules, put that commit on the remote's tip, and push it with the state."""
    from hyphae.git.outcome import UNKNOWN
    from hyphae.store.commit import commit_capsules
    from hyphae.travel.push.unanswered import note_unanswered
    from hyphae.work.stays import THREADS, stay

    repo, commit = store.repo, None
    place = home_as_tilde(repo.root)
    try:
        commit = commit_capsules(store)
        if not (commit or has_unpushed_capsules(store)):
            return HomePush([], [])
        outcome, base = _push_on_top(store, delivery)
        if outcome.ok:  # another project's push may have taken the files along, which leaves none
            return HomePush([path[len(STORE) + 1 :] for path in objects.diff_commits(repo, base, repo.head)], [])
        if outcome.verdict != UNKNOWN:
            raise HyphaeError(f"The push failed ({outcome.reason}).")
        note_unanswered(store, _destination(repo), repo.head)
        cause = f"It is not known whether the remote of {place} got the threads ({outcome.reason})."
    except HyphaeError as error:
        if commit:
            commit.take_back()
        cause = f"Threads stay behind in {place}. {error}"
    return HomePush([], [stay(THREADS, cause, _remedy(repo), repo=place)])


def pull_home(store: Store) -> None:
    from hyphae.travel.fetch import fetch_state

    if not remotes.state_remote(store.repo):
        return
    if (fetched := fetch_state(store)).ok:
        follow_upstream(store)
    else:
        place = home_as_tilde(store.repo.root)
        store.report.notify(f"Could not fetch {place} ({fetched.reason}). To try again: git hyphae status")


def follow_upstream(store: Store) -> None:
    """After a fetch, take in what touches the store alone, so that the next save starts from the newest words."""
    repo, fetched = store.repo, _fetched_tip(store.repo)
    if fetched in ("", repo.head) or repo.operation() or (repo.head and not repo.is_ancestor(repo.head, fetched)):
        return
    if all(map(in_store, objects.diff_commits(repo, repo.head, fetched))):
        from hyphae.travel.replant import check_out

        try:
            with store.lock:
                check_out(repo, fetched)
                _mark_taken_in(repo, fetched)
        except HyphaeError:
            pass  # unsaved capsules are in the way: threads are read from the fetched branch until the next push


def _push_on_top(store: Store, delivery: Delivery) -> tuple[Outcome, str]:
    """Push HEAD, after moving hyphae's commits onto the remote's tip. Returns the outcome, and that tip."""
    from hyphae.git.transfer import BEHIND, RefUpdate
    from hyphae.store.commit_message import all_ours
    from hyphae.travel.fetch import fetch_state
    from hyphae.travel.replant import replant

    repo = store.repo
    if repo.operation() or not repo.branch():
        raise HyphaeError("It is not on a branch, or a merge or rebase is in progress.")
    if not all_ours(repo, _fetched_tip(repo)):
        fetch_state(store)  # the user may have pushed them from another clone
    for _ in range(MOST_TRIES):
        fetched = _fetched_tip(repo)
        if not all_ours(repo, fetched):
            raise HyphaeError("It has commits of yours that the remote lacks.")
        if fetched:
            replant(store, fetched)
            _mark_taken_in(repo, fetched)
        # The lease keeps this fast-forward from bringing back commits that the remote has dropped since the fetch.
        lease = fetched if fetched and repo.is_ancestor(fetched, repo.head) else None
        outcome = delivery.send(RefUpdate(_destination(repo), repo.head, lease))
        if outcome.verdict != BEHIND:
            return outcome, fetched
        if not (refetched := fetch_state(store)).ok:
            raise HyphaeError(f"The fetch failed ({refetched.reason}).")
    raise HyphaeError("Other pushes kept coming first.")


def _remedy(repo: Repo) -> str:
    """Never a plain `git hyphae sync`, which would push the project's branch too."""
    from hyphae.store.commit_message import all_ours
    from hyphae.text.lines import shell_word

    if repo.branch() and not repo.operation() and not all_ours(repo, _fetched_tip(repo)):
        return f"To push it all: git -C {shell_word(home_as_tilde(repo.root))} hyphae sync"
    return "To try again: git hyphae leave"


def _mark_taken_in(repo: Repo, commit: str) -> None:
    fetched_branches.move_tracking_ref(repo, remotes.state_remote(repo), _destination(repo), commit)


def _destination(repo: Repo) -> str:
    remote, ref = remotes.upstream(repo, repo.branch())
    return ref if ref and remote == remotes.state_remote(repo) else HEADS + repo.branch()


def _fetched_tip(repo: Repo) -> str:
    """Where the home's branch stands on the remote, as last heard; empty if the remote lacks it."""
    tracking = remotes.tracking_ref(repo, remotes.state_remote(repo), _destination(repo))
    is_gone = tracking in fetched_branches.gone_branches(repo)
    return "" if is_gone else fetched_branches.refs_as_fetched(repo).get(tracking, "")
