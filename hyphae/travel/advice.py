"""Why something of hyphae's did not travel, and what to type."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.outcome import BEHIND, LOGIN, OVERSIZED, READ_ONLY, REFUSED, UNKNOWN, Outcome
from hyphae.git.repo import HEADS
from hyphae.results import Stay
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import shell_word
from hyphae.work.stays import STATE, stay

LEAVE = "git hyphae leave"
USE_SIDE = "To keep threads off your branches: git hyphae init --side"
USE_HOME = "Keep your work in a repo of your own: git hyphae init --home PATH"
NO_KEY = "key"  # a kind of `Stay`


def sentence(item: Stay) -> str:
    return f"{item['cause']} {item['remedy']}"


def no_remote(store: Store) -> Stay:
    if store.repo.config.remotes():
        cause = "Nothing was sent: it is not clear to which remote."
        return stay(STATE, cause, f"Run: {git_for(store)} config hyphae.remote NAME")
    return stay(STATE, "Nothing was sent: there is no remote.", f"Run: {git_for(store)} remote add origin URL")


def no_key() -> Stay:
    cause = "Your private work stays behind: this machine has no key to encrypt it."
    return stay(NO_KEY, cause, "If another machine has one, run git hyphae key add. Otherwise: git hyphae init")


def not_sent(store: Store, what: str, outcome: Outcome) -> Stay:
    """`what` begins the sentence, such as "Your code"."""
    remote, reason = remotes.state_remote(store.repo), outcome.reason
    if outcome.verdict == READ_ONLY:
        remedy = "Ask for write access to it." if store.is_home else USE_HOME
        return stay(STATE, f"{what} was not sent: you may only read {remote} ({reason}).", remedy)
    if outcome.about_signature:
        remedy = f"Run this at a terminal, with a signing key at hand: {LEAVE}"
        return stay(STATE, f"{what} was not sent: {remote} takes only signed commits ({reason}).", remedy)
    if outcome.verdict == OVERSIZED:
        remedy = f"Commit and push large files, or have git ignore them. Then run: {LEAVE}"
        return stay(STATE, f"{what} is too large for {remote} ({reason}).", remedy)
    if outcome.verdict == REFUSED:
        return stay(STATE, f"{what} was refused by {remote} ({reason}).", f"Once the server accepts it, run: {LEAVE}")
    if outcome.verdict == UNKNOWN:
        return stay(STATE, f"{what} may not have reached {remote} ({reason}).", f"To make sure: {LEAVE}")
    remedy = f"Log in to {remote}, then run: {LEAVE}" if outcome.verdict == LOGIN else f"To try again: {LEAVE}"
    return stay(STATE, f"{what} was not sent to {remote} ({reason}).", remedy)


def state_not_sent(store: Store, outcome: Outcome) -> Stay:
    remote, ref = remotes.state_remote(store.repo), store.unrefreshed_state.ref
    if outcome.verdict == REFUSED and outcome.about_ref_name and not ref.startswith(HEADS):
        remedy = f"Use a branch for it, in each clone: {git_for(store)} config hyphae.ref refs/heads/hyphae-state"
        return stay(STATE, f"{remote} refused {ref}, which holds the threads ({outcome.reason}).", remedy)
    if outcome.verdict == BEHIND:  # even after a fetch, so sending again would hardly help
        return stay(STATE, f"The state ref was not sent: {remote} holds another one.", "To see why: git hyphae doctor")
    return not_sent(store, "The state ref", outcome)


def commit_not_sent(store: Store, outcome: Outcome, branch: str, by_hand: str) -> str:
    """The end of a sentence on why the remote did not get hyphae's commit. `by_hand` repeats the push."""
    remote, reason = remotes.state_remote(store.repo), outcome.reason
    return {
        BEHIND: f"another push reached {branch} first. Run: git hyphae sync",
        REFUSED: f"{remote} refused hyphae's commit ({reason}). {USE_SIDE}",
        READ_ONLY: f"you may only read {remote} ({reason}). {USE_HOME}",
    }.get(outcome.verdict, f"the second push failed ({reason}). Run: {by_hand}")


def git_for(store: Store) -> str:
    """The start of a git command for the store's repo."""
    return f"git -C {shell_word(home_as_tilde(store.repo.root))}" if store.is_home else "git"
