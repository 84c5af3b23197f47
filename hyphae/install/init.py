"""init: choose where a clone's threads go, and make its pushes and pulls carry them."""

from __future__ import annotations

import copy
import os

from hyphae.errors import HyphaeError, UsageError
from hyphae.git import remotes
from hyphae.git.repo import Repo
from hyphae.install.advice import effect_on_reviews, recommendation
from hyphae.install.change_setup import take_threads_along
from hyphae.install.consenting import set_consent, who_reads_what, withdraw_parcel
from hyphae.install.hooks.installing import install_hooks
from hyphae.install.hooks.scripts import write_scripts
from hyphae.install.man_page import place_manual
from hyphae.install.receipt import Receipt
from hyphae.install.settings import set_driver, set_refspec
from hyphae.machine import consent
from hyphae.machine.repos import set_home_user
from hyphae.machine.stranded import warn_of_orphaned_nodes
from hyphae.projects.identity import ProjectIdentity
from hyphae.results.install import Initialized
from hyphae.store.commit_checks import uncommitted
from hyphae.store.identity import machine_name, name_machine
from hyphae.store.known_stores import remember_store
from hyphae.store.layout import FRUIT, SIDE_MARKER, STORE, TAG
from hyphae.store.store import Store, open_home, store_of
from hyphae.system.paths import expand, home_as_tilde
from hyphae.travel.fetch import fetch_state
from hyphae.travel.home import follow_upstream
from hyphae.travel.listener import obstacle_to_listening
from hyphae.travel.parcel_fetch import fetch_drafts
from hyphae.travel.sending import advice
from hyphae.travel.sending.state_place import confirm_place
from hyphae.travel.sending.visibility import warn_of_fork
from hyphae.travel.waiting.announce import announce

MARKER_TEXT = b"format_version: 1\nside: true\n"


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
) -> tuple[Store, Initialized]:
    """Set a clone up. Returns the store that it uses from now on, and the result.

    With no set-up named, the clone keeps the one that it has. So it does a consent, unless that is True or False.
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
    Receipt(here).take()
    if chooses:
        _choose_home(here, home_repo)
    store = store_of(here, cwd)
    store.caller.terminal = terminal
    hooks = set_up(store)
    _meet_remote(store)
    if not chooses:  # the set-up may yet change, by following the other clones to --side
        repo = _as_it_is(store.repo)
        before = Store(repo, repo if store.is_in_project else here, cwd)
    _choose_side(store, side if side or (chooses and not store.is_home) else None)
    moved = take_threads_along(before, store)
    if before and before.repo.common_dir != store.repo.common_dir:
        _leave_old_repo(before, store)
    ProjectIdentity(here).remember()
    set_consent(store, here, auto=auto, code=code)
    declined = [flag for flag, answer in (("--auto", auto), ("--code", code)) if answer is False]
    place_manual()
    _warn_of_surprises(store, machine, chooses)
    return store, {
        "status": "initialized",
        "machine": store.identity.machine,
        "setup": "home" if store.is_home else "side" if store.is_side else "in-repo",
        "store": home_as_tilde(store.repo.root),
        "remote": remotes.state_remote(store.repo),
        "hooks": hooks,
        "visibility": who_reads_what(store),
        "auto": consent.allows_drafts(store) and consent.allows_auto_send(store),
        "code": consent.allows_code(store),
        "review": effect_on_reviews(store),
        "recommendation": recommendation(store, here, declined),
        "moved": moved,
        "announcement": announce(store, only_news=False),
    }


def set_up(store: Store) -> str:
    """Write all that git needs; safe to repeat. Returns where the hooks went."""
    here, hooks = store.here, ""
    if store.is_home:
        Receipt(store.repo).take(as_home=True)
    with store.lock:
        write_scripts(store.repo)
        set_driver(store.repo)
        set_refspec(store)
        store.ensure_ignored()
        if here:
            own = Store(here, here, report=store.report)
            write_scripts(here)
            if not Receipt(here).is_home_only:
                hooks = install_hooks(own)
            if store.is_home:
                set_home_user(store, here.main_root, uses=True)
                set_refspec(own, wanted=False)  # the project gets no ref
    remember_store(store.repo.main_root)
    return hooks


def _as_it_is(repo: Repo) -> Repo:
    """A copy that keeps the present settings when `repo` gets new ones."""
    frozen = copy.copy(repo)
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


def _meet_remote(store: Store) -> None:
    """Fetch what is waiting, and confirm the remote as the place for state."""
    if not remotes.state_remote(store.repo):
        store.report.notify(advice.sentence(advice.no_remote(store)))
        return
    # Fetch first: under a new URL, the lack of a state ref must not count as its deletion.
    outcome = fetch_state(store, branches=store.is_home)
    if old_url := confirm_place(store):
        remote = remotes.state_remote(store.repo)
        store.report.notify(f"State went to {old_url} so far. From the next push on, all who can read {remote} see it.")
    if not outcome.ok:
        store.report.notify(f"Could not fetch ({outcome.reason}). The next pull brings what is waiting.")
        return
    if store.is_home:
        follow_upstream(store)
    fetch_drafts(store)


def _choose_side(store: Store, side: bool | None) -> None:
    """Turn --side on or off. With None, follow the other clones, which leave a marker on the state ref."""
    marked = store.state.read(SIDE_MARKER) is not None
    if side is None:
        side = store.repo.config.flag("hyphae.side", marked)
    elif side != marked:
        store.state.write(SIDE_MARKER, MARKER_TEXT if side else None)
    if side != store.is_side:
        store.repo.set_config({"hyphae.side": str(side).lower()})


def tracked_machine_files(store: Store) -> list[str]:
    """The files of this machine's own that an older store tracks."""
    present = [name for name in (FRUIT, TAG) if os.path.lexists(f"{store.folder}/{name}")]
    return [f"{STORE}/{name}" for name in present if store.is_tracked(name)]


def _warn_of_surprises(store: Store, machine: str | None, chooses: bool) -> None:
    if machine is not None and machine.strip() != machine_name():
        store.report.notify(f"AGENT_MACHINE is set, and names this machine '{machine_name()}' while it is.")
    if chooses and os.environ.get("HYPHAE_REPO_ROOT"):
        store.report.notify("HYPHAE_REPO_ROOT is set, and chooses the store while it is.")
    if not store.config.flag("hyphae.enabled", True):
        store.report.notify("The hooks are turned off. To turn them on: git config hyphae.enabled true")
    if store.here and (obstacle := obstacle_to_listening(store.here)):
        store.report.notify(f"A plain git push cannot carry state here: {obstacle}. Push with: git hyphae push")
    if store.here and not store.here.head:
        store.report.notify("This repo has no commit yet. Threads will travel with your first push.")
    if tracked := tracked_machine_files(store):
        store.report.notify(
            f"This store tracks {' and '.join(tracked)}, which hyphae now reads and no longer writes. "
            "To untrack: git hyphae doctor --fix"
        )
    warn_of_fork(store)
    warn_of_orphaned_nodes(store)
    uncommitted(store)  # it tells of an ignore rule that hides the store
