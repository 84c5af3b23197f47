"""init: choose where a clone's threads go, and make its pushes and pulls carry them."""

import copy
import os

from hyphae.conversation.pause import begin_now, delete_conversations
from hyphae.errors import HyphaeError, UsageError
from hyphae.git import remotes
from hyphae.git.history.branches import ask_default_branch
from hyphae.git.remotes import state_remote
from hyphae.git.repo import Repo
from hyphae.handoff.background_state import leave_lock
from hyphae.handoff.leave import withdraw
from hyphae.install.change_setup import take_threads_along
from hyphae.install.hooks.installing import install_hooks
from hyphae.install.keys import Person, send_parcel, settle_key
from hyphae.install.program import has_scripts, place_manual, write_scripts
from hyphae.install.wiring import BeforeInit, set_driver, set_refspec
from hyphae.machine.choices import choices_in
from hyphae.machine.own_records import mark_in_parcel
from hyphae.machine.repos import set_home_user
from hyphae.parcel.key import current_key
from hyphae.parcel.ledger import held_parts, load_ledger
from hyphae.parcel.outgoing import take_off_own
from hyphae.parcel.received import parcels
from hyphae.results import Initialized
from hyphae.store.commit import uncommitted
from hyphae.store.consent import (
    AUTO_SEND,
    CODE,
    DRAFTS,
    agreed_to_code,
    allows_auto_send,
    allows_code,
    allows_drafts,
    code_veto,
)
from hyphae.store.identity import machine_name, name_machine
from hyphae.store.layout import FRUIT, SIDE_MARKER, STORE, TAG
from hyphae.store.project_identity import ProjectIdentity
from hyphae.store.setup import IN_REPO, signs_of_others
from hyphae.store.store import Report, Store, open_home, remember_store, store_of
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import command, shell_word
from hyphae.threads.catalog import Catalog
from hyphae.travel.advice import no_remote, sentence
from hyphae.travel.destination import confirm_place
from hyphae.travel.fetch import fetch_state
from hyphae.travel.freshness import QUICK_SECONDS
from hyphae.travel.listener import keep_listening, obstacle_to_listening
from hyphae.travel.replant import follow_upstream
from hyphae.travel.waiting.announce import announce

MARKER_TEXT = b"format_version: 1\nside: true\n"
SIDE, IN_THE_REPO = True, False
SENDS = {"--auto": "your agents' conversations", "--code": "your unfinished code"}


def init(
    folder: str = "",
    *,
    machine: str | None = None,
    home: str | None = None,
    side: bool = False,
    in_repo: bool = False,
    auto: bool | None = None,
    code: bool | None = None,
    terminal: bool = False,
    person: Person | None = None,
    report: Report | None = None,
) -> tuple[Store, Initialized]:
    """Set a clone up. Returns the store that it uses from now on, and the result.

    With no set-up named it takes the safe one. A consent stays as it is, unless it is given as True or False.
    """
    if in_repo and (side or home):
        raise UsageError("--in-repo goes with neither --side nor --home.", "Choose one set-up.")
    cwd = expand(folder)
    here = Repo(cwd, inherit=not folder)
    home_repo = open_home(expand(home, cwd)) if home not in (None, ".") else None
    if machine is not None:
        name_machine(machine)
    chooses = side or in_repo or home is not None
    before = _store_so_far(_as_it_is(here), cwd) if chooses else None
    is_new = not has_scripts(here)
    BeforeInit(here).take()
    if chooses:
        _choose_home(here, home_repo)
        here.set_config({IN_REPO: "true" if in_repo else None})
    store = store_of(here, cwd)
    store.caller.terminal = terminal
    store.report = report or store.report
    settle_key([store], store.report, person)
    hooks = set_up(store)
    is_online = _meet_remote(store)
    if not chooses:  # the set-up may yet change, by following the other clones to --side
        repo = _as_it_is(store.repo)
        before = Store(repo, repo if store.is_in_project else here, cwd)
    reason = ""
    if side or (chooses and not store.is_home):
        _set_side(store, side)
    else:
        side, reason = _safe_choice(store, is_new=is_new)
        if side and not store.setup.is_side:
            _set_side(store, side)
    moved = take_threads_along(before, store)
    if before and before.repo.common_dir != store.repo.common_dir:
        _leave_old_repo(before, store)
    ProjectIdentity(here).remember()
    set_consent(store, here, auto=auto, code=code)
    set_refspec(store)  # these two depend on the set-up
    keep_listening(store)
    if is_online:  # at once, so that the user's next machine finds their choices, and makes no key of its own
        send_parcel(store)
    place_manual()
    _warn_of_surprises(store, machine, chooses)
    return store, {
        "status": "initialized",
        "machine": store.identity.machine,
        "setup": store.setup.name,
        "reason": reason,
        "changed": is_new or not before or before.content_folder != store.content_folder,
        "store": home_as_tilde(store.repo.root),
        "remote": remotes.state_remote(store.repo),
        "hooks": hooks,
        "visibility": _who_reads_what(store),
        "has_key": bool(current_key()),
        "auto": allows_drafts(store) and allows_auto_send(store),
        "code": allows_code(store),
        "review": _effect_on_reviews(store),
        "recommendation": _recommendation(store),
        "moved": moved,
        "announcement": announce(store, only_news=False),
    }


def set_up(store: Store) -> str:
    """Write all that git needs; safe to repeat. Returns where the hooks went."""
    here, hooks = store.here, ""
    if store.is_home:
        BeforeInit(store.repo).take(as_home=True)
    with store.lock:
        write_scripts(store.repo)
        set_driver(store.repo)
        set_refspec(store)
        store.ensure_ignored()
        if here:
            own = Store(here, here, report=store.report)
            write_scripts(here)
            if not BeforeInit(here).is_home_only:
                hooks = install_hooks(own)
            if store.is_home:
                set_home_user(store, here.main_root, uses=True)
                set_refspec(own, wanted=False)  # the project gets no ref
    remember_store(store.repo.main_root)
    return hooks


def _as_it_is(repo: Repo) -> Repo:
    """A copy that keeps the present settings when `repo` gets new ones."""
    frozen = repo.with_env(repo.env)
    frozen.config = copy.deepcopy(repo.config)
    return frozen


def _store_so_far(here: Repo, cwd: str) -> Store | None:
    """None when it was a home repo that has gone."""
    try:
        return store_of(here, cwd)
    except HyphaeError:
        return None


def _leave_old_repo(before: Store, store: Store) -> None:
    """The store has moved to another repo, and so to another remote."""
    assert store.here
    before.report, before.caller = store.report, store.caller
    withdraw_parcel(before)
    if before.is_home:
        set_home_user(before, store.here.main_root, uses=False)


def _choose_home(here: Repo, home: Repo | None) -> None:
    if home and home.common_dir != here.common_dir:
        here.set_config({"hyphae.home": home_as_tilde(home.root)})
        return
    here.set_config({"hyphae.home": None})
    if here.config.get("hyphae.home"):  # a global one
        here.set_config({"hyphae.home": "."})


def _meet_remote(store: Store) -> bool:
    """Fetch what is waiting, and confirm the remote as the place to send to. Returns whether it answered."""
    if not remotes.state_remote(store.repo):
        store.report.notify(sentence(no_remote(store)))
        return False
    # Fetch first: under a new URL, the lack of a state ref must not count as its deletion.
    outcome = fetch_state(store, branches=store.is_home)
    if store.here and (remote := state_remote(store.here)) and outcome.ok:
        ask_default_branch(store.here, remote, QUICK_SECONDS)
    if old_url := confirm_place(store):
        remote = remotes.state_remote(store.repo)
        store.report.notify(f"Your work went to {old_url} so far. Now all who can read {remote} can read your threads.")
    if not outcome.ok:
        store.report.notify(f"Could not fetch ({outcome.reason}). The next pull brings what is waiting.")
    elif store.is_home:
        follow_upstream(store)
    return outcome.ok


def _safe_choice(store: Store, *, is_new: bool) -> tuple[bool, str]:
    """Whether the store goes beside the branches when the user has not said, and the reason if it is news."""
    config = store.repo.config
    if config.get("hyphae.side") or config.flag(IN_REPO):
        return store.setup.is_side, ""
    if store.state.read(SIDE_MARKER) is not None:
        return SIDE, "other clones do so"
    if store.is_home or not is_new:
        return IN_THE_REPO, ""
    if elsewhere := next((choices for choices in choices_in(parcels(store)) if not choices.home_url), None):
        if elsewhere.in_repo:
            store.repo.set_config({IN_REPO: "true"})
        return elsewhere.side, "your other clones do so"
    if _tracks_own_threads(store):
        return IN_THE_REPO, "yours are there already"
    if sign := signs_of_others(store.repo):
        return SIDE, f"this repo has {sign}"
    return IN_THE_REPO, "this repo shows no sign of other people"


def _tracks_own_threads(store: Store) -> bool:
    catalog = Catalog(store)
    tracked = set(store.repo.run("ls-files", "-z", "--", STORE).fields)
    return any(
        version.author == store.identity.author and (version.refs or f"{STORE}/{version.file}" in tracked)
        for version in (*catalog.open_threads(), *catalog.closings())
    )


def _set_side(store: Store, side: bool) -> None:
    """Turn --side on or off. The marker on the state ref makes other clones follow, a colleague's too."""
    if side != (store.state.read(SIDE_MARKER) is not None):
        store.state.write(SIDE_MARKER, MARKER_TEXT if side else None)
    if side != store.setup.is_side:
        store.repo.set_config({"hyphae.side": str(side).lower()})


def tracked_machine_files(store: Store) -> list[str]:
    """The files of this machine's own that an older store tracks."""
    present = [name for name in (FRUIT, TAG) if os.path.lexists(f"{store.folder}/{name}")]
    return [f"{STORE}/{name}" for name in store.tracked(present)]


def _warn_of_surprises(store: Store, machine: str | None, chooses: bool) -> None:
    if machine is not None and machine.strip() != machine_name():
        store.report.notify(f"AGENT_MACHINE is set, and names this machine '{machine_name()}' while it is.")
    if chooses and os.environ.get("HYPHAE_REPO_ROOT"):
        store.report.notify("HYPHAE_REPO_ROOT is set, and chooses the store while it is.")
    if not store.config.flag("hyphae.enabled", True):
        store.report.notify("The hooks are turned off. To turn them on: git config hyphae.enabled true")
    if store.here and store.setup.rides_branches and (obstacle := obstacle_to_listening(store.here)):
        store.report.notify(f"A plain git push cannot commit your threads here: {obstacle}. Push with: git hyphae push")
    if store.here and not store.here.head:
        store.report.notify("This repo has no commit yet. Threads will travel with your first push.")
    if tracked := tracked_machine_files(store):
        store.report.notify(
            f"This store tracks {' and '.join(tracked)}, which hyphae now reads and no longer writes. "
            "To untrack: git hyphae doctor --fix"
        )
    uncommitted(store)  # it tells of an ignore rule that hides the store


def set_consent(store: Store, project: Repo, *, auto: bool | None, code: bool | None) -> None:
    """True gives a consent, False withdraws it, and None leaves it as it is."""
    if (code or (code is None and agreed_to_code(store))) and (veto := code_veto(store)):
        store.report.notify(f"{veto} Your code stays on this machine.")
        code = None
    if auto is not None and auto != allows_drafts(store):
        begin_now(store)
    answers = {DRAFTS: auto, AUTO_SEND: auto, CODE: code}
    # A withdrawal is written down, so that it outweighs the global config and what `join` would repeat.
    project.set_config({key.lower(): str(answer).lower() for key, answer in answers.items() if answer is not None})
    store.config = project.config
    if auto is False:
        delete_conversations(store)
    if False in answers.values():
        _withdraw(store)


def _withdraw(store: Store) -> None:
    """Take off the remote what the user no longer agrees to."""
    remote, had_sent = remotes.state_remote(store.repo), held_parts(store)
    if reason := withdraw(store):
        store.report.notify(f"What you sent is still on {remote}. {reason} To try again: git hyphae leave")
    elif gone := had_sent.difference(held_parts(store)):
        store.report.notify(f"Took this clone's {' and '.join(sorted(gone))} off {remote}.")


def withdraw_parcel(store: Store) -> None:
    """Take the whole parcel off a remote that this clone is leaving."""
    remote, parts = remotes.state_remote(store.repo), held_parts(store)
    with leave_lock(store):
        outcome = take_off_own(store)
    if not outcome.ok:
        git = f"git -C {shell_word(home_as_tilde(store.repo.root))} push --no-verify"
        by_hand = command(git, remote, *(f":{load_ledger(store).slot.ref(part)}" for part in sorted(parts)))
        store.report.notify(f"Your encrypted work is still on {remote} ({outcome.reason}). To take it off: {by_hand}")
    elif parts:
        mark_in_parcel(store, {}, {})
        store.report.notify(f"Took this clone's encrypted work off {remote}.", routine=True)


def _who_reads_what(store: Store) -> str:
    remote = remotes.state_remote(store.repo) or "the remote"
    place = f"{remote} of {home_as_tilde(store.repo.root)}" if store.is_home else remote
    threads = "threads, their branches' names," if store.is_home else "pushed branches' threads"
    return f"All who can read {place} can read your {threads} and knowledge. The rest is encrypted."


def _effect_on_reviews(store: Store) -> str:
    """What becomes of hyphae's commit among other people; empty where there is no such commit, or nobody else."""
    if not (store.setup.rides_branches and (sign := signs_of_others(store.repo))):
        return ""
    if store.setup.reason_not_to_commit():
        return (
            f"This repo has {sign}, so hyphae adds no commit. Your own machines get all threads and knowledge; others "
            "only once you commit .hyphae/. To share them without a commit: git hyphae init --side"
        )
    return "A push with unsent threads gets hyphae's commit on top: CI starts anew, and approvals may be dismissed."


def _recommendation(store: Store) -> str:
    """The line that gives the consents which the user has neither given nor withdrawn."""
    keys = {"--auto": DRAFTS} if code_veto(store) else {"--auto": DRAFTS, "--code": CODE}
    flags = [flag for flag, key in keys.items() if not store.config.get(key)]
    what = " and ".join(SENDS[flag] for flag in flags)
    return f"To take {what} along too: git hyphae init {' '.join(flags)}" if flags else ""
