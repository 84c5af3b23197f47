"""A store in another repo: commit, pull and push it without touching what the user has going on there."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git import objects, remotes
from hyphae.git.remotes import BEHIND, SENT
from hyphae.git.repo import Repo
from hyphae.store.commit import all_ours, commit_capsules, describe_files
from hyphae.store.layout import STORE, in_store
from hyphae.store.store import Store
from hyphae.system.paths import home_as_tilde

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.travel.state_ref import Delivery

MOST_TRIES = 4


def has_unpushed_capsules(store: Store) -> bool:
    repo, fetched = store.repo, _fetched_tip(store.repo)
    if store.is_side or repo.head in ("", fetched):
        return False
    return bool(repo.run("rev-list", "-1", repo.head, *([f"^{fetched}"] if fetched else []), "--", STORE).out)


def send_home_capsules(store: Store, delivery: Delivery) -> str:
    """Returns what went, if anything did. What cannot go draws a notice."""
    from hyphae.travel.fetch import fetch_store
    from hyphae.travel.replant import replant

    repo, commit = store.repo, None
    try:
        commit = commit_capsules(store)
        if not (commit or has_unpushed_capsules(store)):
            return ""
        if repo.operation() or not repo.branch():
            raise HyphaeError("It is not on a branch, or a merge or rebase is in progress.")
        if not all_ours(repo, _fetched_tip(repo)):
            fetch_store(store)  # the user may have pushed them from another clone
        for _ in range(MOST_TRIES):
            fetched = _fetched_tip(repo)
            if not all_ours(repo, fetched):
                raise HyphaeError("It has commits of yours that are not pushed.")
            if fetched:
                replant(store, fetched)
            verdict, reason = delivery.send(_destination(repo), repo.head)
            if verdict == SENT:
                names = [path[len(STORE) + 1 :] for path in objects.diff_commits(repo, fetched, repo.head)]
                return describe_files(names) if names else ""  # another project's push took them along
            if verdict != BEHIND or (reason := fetch_store(store)):
                break
        raise HyphaeError(f"The push failed ({reason or 'other pushes kept coming first'}).")
    except HyphaeError as error:
        if commit:
            commit.take_back()
        store.report.notify(f"Threads stay behind in {home_as_tilde(repo.root)}. {error} Run: git hyphae sync")
        return ""


def pull_home(store: Store) -> None:
    from hyphae.travel.fetch import fetch_store

    if not remotes.state_remote(store.repo):
        return
    if reason := fetch_store(store):
        store.report.notify(f"Could not fetch {home_as_tilde(store.repo.root)} ({reason}). Run: git hyphae sync")
    else:
        follow_upstream(store)


def follow_upstream(store: Store) -> None:
    """After a fetch, take in what touches the store alone, so that the next save starts from the newest words."""
    from hyphae.travel.replant import check_out

    repo, fetched = store.repo, _fetched_tip(store.repo)
    if fetched in ("", repo.head) or repo.operation() or (repo.head and not repo.is_ancestor(repo.head, fetched)):
        return
    if all(map(in_store, objects.diff_commits(repo, repo.head, fetched))):
        try:
            with store.lock:
                check_out(repo, fetched)
        except HyphaeError:
            pass  # unsaved capsules are in the way: threads are read from the fetched branch until the next push


def _destination(repo: Repo) -> str:
    remote, ref = remotes.upstream(repo, repo.branch())
    return ref if ref and remote == remotes.state_remote(repo) else f"refs/heads/{repo.branch()}"


def _fetched_tip(repo: Repo) -> str:
    return repo.refs().get(remotes.tracking_ref(repo, remotes.state_remote(repo), _destination(repo)), "")
