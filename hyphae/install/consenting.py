"""init's --auto and --code: give or withdraw consent, and say who will be able to read what."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.repo import Repo
from hyphae.machine import consent
from hyphae.machine.drafts.outgoing import delete_drafts
from hyphae.machine.drafts.pause import begin_pause, end_pause
from hyphae.machine.parcel.ledger import Ledger
from hyphae.store.store import Store
from hyphae.system.paths import home_as_tilde
from hyphae.text.lines import command, shell_word
from hyphae.travel.sending.visibility import visibility


def set_consent(store: Store, project: Repo, *, auto: bool | None, code: bool | None) -> None:
    """True gives a consent, False withdraws it, and None leaves it as it is."""
    if (code or (code is None and consent.agreed_to_code(store))) and (veto := consent.code_veto(store)):
        store.report.notify(f"{veto} Your code stays on this machine.")
        code = None
    if auto:
        end_pause(store)
    elif auto is False and consent.allows_drafts(store):
        begin_pause(store)
    answers = {consent.DRAFTS: auto, consent.AUTO_SEND: auto, consent.CODE: code}
    project.set_config(
        {key.lower(): "true" if answer else None for key, answer in answers.items() if answer is not None}
    )
    # Only `false` in the clone outweighs a consent in the global config.
    withdrawn = [key.lower() for key, answer in answers.items() if answer is False]
    project.set_config({key: "false" for key in withdrawn if project.config.flag(key)})
    store.config = project.config
    if auto is False:
        delete_drafts(store)
    if withdrawn and not _take_off_remote(store):
        store.report.notify("The next push tries again, and so does: git hyphae leave")


def withdraw_parcel(store: Store) -> None:
    """Take the drafts and the code off a remote that this clone is leaving, whatever its config says."""
    for key in (consent.DRAFTS, consent.AUTO_SEND, consent.CODE):
        store.config.values[key.lower()] = ["false"]  # for this Store alone
    if not _take_off_remote(store):
        git = f"git -C {shell_word(home_as_tilde(store.repo.root))}"
        deletions = [f":{ref}" for ref in Ledger(store).sent()["refs"]]
        store.report.notify(f"To take it off: {command(f'{git} push', remotes.state_remote(store.repo), *deletions)}")


def _take_off_remote(store: Store) -> bool:
    """Remove what the user no longer agrees to, and say whether that worked. With no parcel it needs no network."""
    from hyphae.handoff.leave import withdraw

    remote, had_sent = remotes.state_remote(store.repo), set(Ledger(store).sent()["refs"])
    if reason := withdraw(store):
        store.report.notify(f"Your parcel is still on {remote}. {reason}")
    elif gone := had_sent.difference(Ledger(store).sent()["refs"]):
        parts = " and ".join(sorted(ref.rpartition("/")[2] for ref in gone))
        store.report.notify(f"Took this clone's {parts} off {remote}.")
    return not reason


def who_reads_what(store: Store) -> str:
    """A few sentences on what leaves this clone, and who can read it."""
    sentences = [visibility(store)]
    parts = []
    if consent.allows_drafts(store):
        parts.append("drafts with your prompts and your agent's replies")
    if consent.allows_code(store):
        parts.append("your unpushed commits and uncommitted changes, untracked files included")
    if parts:
        sentences.append(f"They can also read {', and '.join(parts)}, though only your own machines fetch those.")
    if consent.allows_auto_send(store):
        remote = remotes.state_remote(store.repo) or "the remote"
        sentences.append(f"All this goes to {remote} in the background, after an agent's turn, a save or an arrival.")
    return " ".join(sentences)
