"""What to tell the user of a send or a push: why something did not travel, and what it shows to new readers."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from hyphae.errors import RecordError
from hyphae.git import objects, remotes
from hyphae.git.history.commit_changes import file_changes
from hyphae.git.repo import HEADS
from hyphae.git.transfer import BEHIND, LOGIN, OVERSIZED, READ_ONLY, REFUSED, UNKNOWN, Outcome
from hyphae.records.capsule import Version, summarise_file
from hyphae.records.secrets import strip_credentials
from hyphae.store.allowed_secrets import record_holds_secret, redact_text
from hyphae.store.layout import ACTIVE, HISTORY, STORE, is_content
from hyphae.store.state_ref import PULLED, TAKEN
from hyphae.store.store import Store
from hyphae.store.visibility import unpushed_places
from hyphae.system.files import MIB, file_id, home_as_tilde
from hyphae.text.lines import command, one_line, shell_word, some_of
from hyphae.work.stays import STATE, stay

if TYPE_CHECKING:
    from hyphae.results import Stay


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


# Warn when the user's own push shows hyphae's files to new readers, or takes a secret in one of them along.


def warn_of_exposure(store: Store, remote: str, updates: dict[str, str]) -> None:
    """`updates` has each ref that the push writes on `remote`, with its commit."""
    if not (repo := store.here) or store.is_home:
        return
    is_elsewhere, place = not remotes.is_state_place(repo, remote), strip_credentials(remote)
    state_refs = [ref for ref in (PULLED, TAKEN) if ref in repo.refs()]
    if is_elsewhere and state_refs and not {PULLED, TAKEN}.isdisjoint(updates):
        store.report.notify(
            f"This push takes the state ref to {place}: all who can read it can read the threads kept there. "
            f"To take it off again: {command('git push', place, *(f':{ref}' for ref in state_refs))}"
        )
    if not (commits := [commit for ref, commit in updates.items() if commit and not ref.startswith("refs/hyphae/")]):
        return
    there = remote if remote in repo.config.remotes() else "" if is_elsewhere else remotes.state_remote(repo)
    changes = file_changes(repo, [*commits, *(["--not", f"--remotes={there}"] if there else [])], STORE)
    if is_elsewhere and changes and store.seen.is_first_time(f"other remote {file_id(remote)}"):
        store.report.notify(
            f"This push takes history with {STORE}/ to {place}: all who can read it can read your threads. "
            "To keep new ones off your branches: git hyphae init --side"
        )
    paths = {one.new: one.path for one in changes if one.new and is_content(one.path[len(STORE) + 1 :])}
    contents = objects.read_blobs(repo, list(paths), MIB)
    if not is_elsewhere and (capsules := {blob: paths[blob][len(STORE) + 1 :] for blob in contents}):
        _name_private_threads(store, [(capsules[blob], data) for blob, data in contents.items() if data], commits)
    if leaking := sorted({paths[blob] for blob, data in contents.items() if data and record_holds_secret(store, data)}):
        store.report.notify(
            f"This push takes a commit of {redact_text(store, some_of(leaking))}, which seems to hold a secret, to "
            f"{place}. If it is one, rotate it: taking it out of the file does not take it out of the history."
        )


def _name_private_threads(store: Store, files: list[tuple[str, bytes]], commits: list[str]) -> None:
    """Those that were saved here on an unpushed branch, and that the user has committed on another."""
    repo, versions = store.repo, []
    for name, data in files:
        with contextlib.suppress(RecordError):
            versions += [Version(summarise_file(data, name), name)] if name.startswith((ACTIVE, HISTORY)) else []
    own = [version for version in versions if not store.identity.is_elsewhere(version.machine, version.author)]
    going = {ref.removeprefix(HEADS) for ref, tip in repo.refs().items() if tip in commits}
    for branch, name in sorted({(place.branch, place.name) for place in unpushed_places(store, own, going)}):
        if branch:
            store.report.notify(
                f"This push publishes the thread '{one_line(name, 100)}' of the unpushed branch "
                f"{one_line(branch, 100)}: a commit of yours holds its file."
            )
