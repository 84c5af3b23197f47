"""Doctor's checks of what has not travelled, and of what the remote really holds."""

from __future__ import annotations

from collections.abc import Iterator

from hyphae.git import remotes
from hyphae.git.history.recent_commits import has_unpushed_changes
from hyphae.git.repo import HEADS
from hyphae.git.status import Status
from hyphae.install.doctor.finding import Problem
from hyphae.machine.stay_item import THREADS, UNCOMMITTED, stay_sentence
from hyphae.machine.stranded import warn_of_orphaned_nodes
from hyphae.results.status import Stay
from hyphae.store.commit_checks import HIDDEN_FIX, Screening, describe_hiding, is_hidden, uncommitted
from hyphae.store.layout import STORE
from hyphae.store.store import Store
from hyphae.system.paths import home_as_tilde
from hyphae.text.lines import counted, shell_word
from hyphae.travel import remote_state
from hyphae.travel.home import has_unpushed_capsules
from hyphae.travel.remote_state import RemoteState
from hyphae.travel.sending.state_commit import unsent_state
from hyphae.travel.sending.state_place import describe_move, has_moved

LEAVE = "git hyphae leave"
STATE_BRANCH = "refs/heads/hyphae-state"


def check_travel(store: Store, stays: list[Stay]) -> Iterator[Problem]:
    status = Status(store.repo, STORE)
    warn_of_orphaned_nodes(store)
    if store.tracks_content and is_hidden(store, status):
        yield Problem("ignore", describe_hiding(store, status), HIDDEN_FIX)
    else:
        yield from _held_for_secrets(store, uncommitted(store, status))
    for item in stays:
        if is_problem(store, item):
            yield Problem("travel", f"{stay_sentence(item).rstrip('.')}.", item["command"] or item["remedy"])
    if any(item["kind"] == THREADS for item in stays):
        return  # what sends those threads sends the rest too
    if _has_unpushed_store_commits(store):
        fix = LEAVE if store.is_home else "git hyphae push"
        yield Problem("travel", f"Commits of {STORE}/ on {store.repo.branch()} are not pushed.", fix)
    elif store.exists and (unsent := unsent_state(store)):
        yield Problem("travel", f"The state ref lacks {counted(len(unsent), 'file')} of this clone's.", LEAVE)


def is_problem(store: Store, item: Stay) -> bool:
    """Unsent threads are. So are changes in another work tree of the project, which `git status` here does not show."""
    project = store.here
    others = [home_as_tilde(root) for root in project.work_trees() if root != project.root] if project else []
    return item["kind"] == THREADS or (item["kind"] == UNCOMMITTED and item["repo"] in others)


def check_remote(store: Store, found: RemoteState) -> Iterator[Problem]:
    remote, ref = remotes.state_remote(store.repo), store.unrefreshed_state.ref
    git = f"git -C {shell_word(home_as_tilde(store.repo.root))}" if store.is_home else "git"
    use_branch = f"{git} config hyphae.ref {STATE_BRANCH}"
    if has_moved(store) and found.kind not in (remote_state.IN_STEP, remote_state.AHEAD):
        yield Problem(
            "remote", f"State waits until you confirm the new place: {describe_move(store)}.", "git hyphae init"
        )
    elif found.kind == remote_state.FOREIGN:
        fix = use_branch if ref != STATE_BRANCH else f"{git} config --unset hyphae.ref"
        yield Problem("remote", f"{ref} on {remote} holds other files than hyphae's.", fix)
    elif found.refusal:
        message = f"{remote} refused {ref} at the last try ({found.refusal})."
        if not ref.startswith(HEADS):
            message += f" If it takes only branches, first run in each clone: {use_branch}"
        yield Problem("remote", message, LEAVE)
    elif found.kind in (remote_state.DELETED, remote_state.REWOUND):
        how = "deleted from" if found.kind == remote_state.DELETED else "rewound on"
        yield Problem("remote", f"{ref} was {how} {remote}, so your other machines lack this one's state.", LEAVE)
    for other in found.other_refs:
        message = f"Another clone sends its state to {other}, and this one to {ref}, so neither hears of the other."
        # A branch works on every host, so the clone that uses one stays with it.
        if ref.startswith(HEADS) and not other.startswith(HEADS):
            fix = f"in the other clones, git config hyphae.ref {shell_word(ref)}; then git push {remote} :{other}"
        else:
            fix = f"{git} config hyphae.ref {shell_word(other)}"
        yield Problem("remote", message, fix)


def _held_for_secrets(store: Store, names: list[str]) -> Iterator[Problem]:
    screening = Screening(store, store.folder, names)
    screening.unreadable.clear()  # the check of the files names those
    yield from (Problem("travel", cause, remedy) for cause, remedy in screening.held_back())


def _has_unpushed_store_commits(store: Store) -> bool:
    repo = store.repo
    if store.is_home or not (store.tracks_content and repo.head and repo.branch()):
        return store.is_home and has_unpushed_capsules(store)
    remote, branch = remotes.state_remote(repo), HEADS + repo.branch()
    if remotes.state_source(repo) != remote:  # the push URL leads to a fork, which no tracking ref tells of
        return False
    return bool(remotes.tracking_ref(repo, remote, branch)) and has_unpushed_changes(repo, branch, remote, STORE)
