"""Why state or threads did not travel, and what to type."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.outcome import BEHIND, LOGIN, READ_ONLY, REFUSED, UNKNOWN, Outcome
from hyphae.git.repo import HEADS
from hyphae.results.status import Stay
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import command, shell_word
from hyphae.work.stays import STATE, stay

LEAVE = "git hyphae leave"
USE_SIDE = "To keep them off your branches: git hyphae init --side"
USE_HOME = "Keep threads in a repo of your own: git hyphae init --home PATH"


def sentence(item: Stay) -> str:
    return f"{item['cause']} {item['remedy']}"


def no_remote(store: Store) -> Stay:
    git = _git(store)
    if store.repo.config.remotes():
        cause = "State stays behind: it is not clear which remote it goes to."
        return stay(STATE, cause, f"Run: {git} config hyphae.remote NAME")
    return stay(STATE, "State stays behind: there is no remote.", f"Run: {git} remote add origin URL")


def new_place(store: Store) -> Stay:
    from hyphae.travel.sending.state_place import describe_move

    remedy = "If all who can read the new place may read your threads, run: git hyphae init"
    return stay(STATE, f"State stays behind: {describe_move(store)}.", remedy)


def new_place_is_silent(store: Store, outcome: Outcome) -> Stay:
    remote = remotes.state_remote(store.repo)
    what = f"Threads stay behind in {home_as_tilde(store.repo.root)}" if store.is_home else "State stays behind"
    cause = f"{what}: {remote} has a new URL, which could not be reached ({outcome.reason})."
    return stay(STATE, cause, f"Check that URL, then run: {LEAVE}")


def state_not_sent(store: Store, outcome: Outcome) -> Stay:
    remote, ref, reason = remotes.state_remote(store.repo), store.unrefreshed_state.ref, outcome.reason
    if outcome.verdict == READ_ONLY:
        remedy = "Ask for write access to it." if store.is_home else USE_HOME
        return stay(STATE, f"State stays behind: you may only read {remote} ({reason}).", remedy)
    if outcome.verdict == REFUSED:
        what = "the fruit stays" if store.tracks_content else "threads and the fruit stay"
        remedy = f"Once the server accepts it, run: {LEAVE}"
        if outcome.about_ref_name and not ref.startswith(HEADS):
            remedy = f"Use a branch for it, in each clone: {_git(store)} config hyphae.ref refs/heads/hyphae-state"
        return stay(STATE, f"{remote} refused {ref} ({reason}), so {what} behind.", remedy)
    if outcome.verdict == UNKNOWN:
        return stay(STATE, f"It is not known whether {remote} got the state ref ({reason}).", f"To make sure: {LEAVE}")
    if outcome.verdict == BEHIND:  # even after a fetch, so sending again would hardly help
        return stay(STATE, f"The state ref was not sent: {remote} holds another one.", "To see why: git hyphae doctor")
    remedy = f"Log in to {remote}, then run: {LEAVE}" if outcome.verdict == LOGIN else f"Run: {LEAVE}"
    return stay(STATE, f"The state ref was not sent ({reason}).", remedy)


def threads_stay(is_copied: bool) -> str:
    """The start of a sentence on capsules that got no commit. Copies on the state ref travel all the same."""
    return "Threads stay uncommitted" if is_copied else "Threads stay behind"


def commit_not_sent(store: Store, outcome: Outcome, branch: str, by_hand: str) -> str:
    """The end of a sentence on why the remote did not get hyphae's commit. `by_hand` repeats the push."""
    remote, reason = remotes.state_remote(store.repo), outcome.reason
    return {
        BEHIND: f"another push reached {branch} first. Run: git hyphae sync",
        REFUSED: f"{remote} refused hyphae's commit ({reason}). {USE_SIDE}",
        READ_ONLY: f"you may only read {remote} ({reason}). {USE_HOME}",
    }.get(outcome.verdict, f"the second push failed ({reason}). Run: {by_hand}")


def capsules_stay(store: Store, *, for_review: bool = False) -> str:
    """For a push that does not send the checked-out branch to the state's remote.

    The advice names the remote and the branch, since a plain push may go somewhere else.
    """
    branch, remote = store.repo.branch(), remotes.state_remote(store.repo) or "origin"
    if for_review:
        return f"Threads stay behind: this push moves no branch. `{LEAVE}` sends them. {USE_SIDE}"
    if not branch:
        return f"Threads stay behind: HEAD is detached. To send them all the same: {LEAVE}"
    push = command("git hyphae push", remote, branch)
    return f"Threads stay behind: they go with a push of {branch} to {remote}. To push it: {push}"


def _git(store: Store) -> str:
    """The start of a git command for the store's repo."""
    return f"git -C {shell_word(home_as_tilde(store.repo.root))}" if store.is_home else "git"
