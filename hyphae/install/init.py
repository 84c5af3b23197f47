"""init: choose where a clone's threads go, and make its pushes and pulls carry them."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Collection

from hyphae.errors import HyphaeError, UsageError
from hyphae.git import remotes
from hyphae.git.history.branches import ask_default_branch
from hyphae.git.history.recent_commits import Commit, recent_commits
from hyphae.git.remotes import state_remote
from hyphae.git.repo import Repo
from hyphae.install.change_setup import take_threads_along
from hyphae.install.hooks.installing import install_hooks
from hyphae.install.hooks.scripts import write_scripts
from hyphae.install.program import place_manual
from hyphae.install.wiring import Receipt, set_driver, set_refspec
from hyphae.machine.drafts.outgoing import delete_drafts
from hyphae.machine.drafts.pause import begin_pause, end_pause
from hyphae.machine.parcel.ledger import Ledger
from hyphae.machine.repos import set_home_user
from hyphae.machine.stranded import warn_of_orphaned_nodes
from hyphae.projects.identity import ProjectIdentity
from hyphae.results.install import Initialized
from hyphae.store.commit_checks import uncommitted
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
from hyphae.store.known_stores import remember_store
from hyphae.store.layout import FRUIT, SIDE_MARKER, STORE, TAG
from hyphae.store.store import Store, open_home, store_of
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import command, shell_word
from hyphae.travel.fetch import QUICK_SECONDS, fetch_state
from hyphae.travel.home import follow_upstream
from hyphae.travel.listener import obstacle_to_listening
from hyphae.travel.parcel_fetch import fetch_drafts
from hyphae.travel.sending import advice
from hyphae.travel.sending.state_place import confirm_place
from hyphae.travel.sending.visibility import visibility, warn_of_fork
from hyphae.travel.waiting.announce import announce

MARKER_TEXT = b"format_version: 1\nside: true\n"
INIT = "git hyphae init"
SENDS = {"--auto": "your agent sessions' prompts and replies", "--code": "your unfinished code"}
# How the hosting sites word a merge or a squash.
MERGED_REQUEST = re.compile(
    r"\A.*\([#!]\d+\)$|\AMerge pull request |\AMerged PR \d|\AMerged in .*\(pull request "
    r"|^See merge request |^Reviewed-on: ",
    re.MULTILINE,
)
REQUEST_TEMPLATES = (
    ".github/pull_request_template.md",
    ".github/PULL_REQUEST_TEMPLATE.md",
    ".github/PULL_REQUEST_TEMPLATE",
    ".gitea/pull_request_template.md",
    ".gitlab/merge_request_templates",
    ".github/CODEOWNERS",
)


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
        "auto": allows_drafts(store) and allows_auto_send(store),
        "code": allows_code(store),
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
    if store.here and (remote := state_remote(store.here)) and outcome.ok:
        ask_default_branch(store.here, remote, QUICK_SECONDS)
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


def set_consent(store: Store, project: Repo, *, auto: bool | None, code: bool | None) -> None:
    """True gives a consent, False withdraws it, and None leaves it as it is."""
    if (code or (code is None and agreed_to_code(store))) and (veto := code_veto(store)):
        store.report.notify(f"{veto} Your code stays on this machine.")
        code = None
    if auto:
        end_pause(store)
    elif auto is False and allows_drafts(store):
        begin_pause(store)
    answers = {DRAFTS: auto, AUTO_SEND: auto, CODE: code}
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
    for key in (DRAFTS, AUTO_SEND, CODE):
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
    if allows_drafts(store):
        parts.append("drafts with your prompts and your agent's replies")
    if allows_code(store):
        parts.append("your unpushed commits and uncommitted changes, untracked files included")
    if parts:
        sentences.append(f"They can also read {', and '.join(parts)}, though only your own machines fetch those.")
    if allows_auto_send(store):
        remote = remotes.state_remote(store.repo) or "the remote"
        sentences.append(f"All this goes to {remote} in the background, after an agent's turn, a save or an arrival.")
    return " ".join(sentences)


def effect_on_reviews(store: Store) -> str:
    """What hyphae's commit does to CI and approvals; empty in a set-up that makes none on the project's branches."""
    if not store.commits_on_branch:
        return ""
    effect = "A push with unsent threads adds hyphae's commit on top: CI starts anew, and approvals may be dismissed."
    if store.config.get("hyphae.idlepush") == "state":
        return f"{effect} With --side no branch gets one."
    return f"{effect} hyphae.idlePush=state spares a branch that is up to date; --side spares them all."


def recommendation(store: Store, project: Repo, declined: Collection[str] = ()) -> str:
    """The one line that would serve this repo best, without the `declined` flags; empty when there is none."""
    consents = [flag for flag in _missing_consents(store) if flag not in declined]
    sends = f", to send {' and '.join(SENDS[flag] for flag in consents)} too" if consents else ""
    if not (consents or store.commits_on_branch):
        return ""
    commits = recent_commits(store.repo)
    is_shared = "upstream" in store.repo.config.remotes() or any(_is_colleagues(store, commit) for commit in commits)
    side = ["--side"] if store.commits_on_branch and _has_pull_requests(project, commits) else []
    if not is_shared or not consents:
        return f"Recommended{sends}: {' '.join([INIT, *side, *consents])}" if side or consents else ""
    with_home = " ".join([INIT, "--home ~/notes", *consents])
    if side:
        return f"Recommended: {INIT} --side. Or{sends}, with a private repo of yours at ~/notes: {with_home}"
    if store.is_home:
        return ""  # others read the home itself
    return f"Recommended{sends}, with a private repo at ~/notes since others read this one: {with_home}"


def _missing_consents(store: Store) -> list[str]:
    flags = [] if allows_drafts(store) and allows_auto_send(store) else ["--auto"]
    return flags if agreed_to_code(store) or code_veto(store) else [*flags, "--code"]


def _is_colleagues(store: Store, commit: Commit) -> bool:
    return store.identity.is_other_author(commit.author) and not commit.author.endswith("[bot]")


def _has_pull_requests(repo: Repo, commits: list[Commit]) -> bool:
    is_fork = "upstream" in repo.config.remotes() and remotes.state_remote(repo) != "upstream"
    return (
        is_fork
        or any(MERGED_REQUEST.search(commit.message) for commit in commits)
        or any(os.path.lexists(f"{repo.root}/{name}") for name in REQUEST_TEMPLATES)
    )
