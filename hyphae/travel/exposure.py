"""Warn when the user's own push shows hyphae's files to new readers, or takes a secret in one of them along."""

from __future__ import annotations

from hyphae.git import objects, remotes
from hyphae.git.history.commit_changes import file_changes
from hyphae.records.secrets import strip_credentials
from hyphae.store.allowed_secrets import record_holds_secret, redact_text
from hyphae.store.layout import STORE, is_content
from hyphae.store.state_ref import PULLED, TAKEN
from hyphae.store.store import Store
from hyphae.system.files import MIB, file_id
from hyphae.text.lines import command, some_of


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
    if leaking := sorted({paths[blob] for blob, data in contents.items() if data and record_holds_secret(store, data)}):
        store.report.notify(
            f"This push takes a commit of {redact_text(store, some_of(leaking))}, which seems to hold a secret, to "
            f"{place}. If it is one, rotate it: taking it out of the file does not take it out of the history."
        )
