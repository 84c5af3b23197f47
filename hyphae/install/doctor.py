"""doctor: find what keeps work from travelling, and mend what can be mended without the user."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from hyphae.conversation.following import CaptureReport, capture_report
from hyphae.errors import ConflictMarkersError, HyphaeError, RecordError
from hyphae.git import remotes
from hyphae.git.history.branches import has_unpushed_changes
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import Status
from hyphae.hosts import setup as hosts
from hyphae.hosts.table import title_of
from hyphae.importing.files import stray_findings
from hyphae.install import keys
from hyphae.install.hooks import forwarding
from hyphae.install.hooks.installing import dead_events, disabling_settings
from hyphae.install.hooks.slots import own_folder
from hyphae.install.init import set_up, tracked_machine_files
from hyphae.install.program import has_scripts, is_skipped, missing_scripts, program_path, scripts_are_stale
from hyphae.install.wiring import FIX, BeforeInit, has_driver, has_refspec, wants_hooks
from hyphae.machine.choices import read_choices
from hyphae.machine.fruits import Fruits
from hyphae.machine.what_stays import what_stays
from hyphae.parcel.intake import keys_on_remote
from hyphae.parcel.key import current_key
from hyphae.parcel.received import parcels, refusals
from hyphae.places.copies import has_unpushed_capsules
from hyphae.records.names import is_record_file
from hyphae.records.node import read_node
from hyphae.records.reader import read_document
from hyphae.results import Diagnosis, Finding, Stay
from hyphae.store.commit import HIDDEN_FIX, Screening, describe_hiding, is_hidden, uncommitted
from hyphae.store.consent import check_policy
from hyphae.store.identity import chosen_machine_name, machine_file
from hyphae.store.layout import KNOWLEDGE, STORE
from hyphae.store.store import IGNORE_RULES, Store, describe_problem, exclude_file
from hyphae.system import marked_blocks
from hyphae.system.files import expand, home_as_tilde, read_file
from hyphae.text.lines import shell_word
from hyphae.threads.catalog import Catalog
from hyphae.travel import remote_state
from hyphae.travel.destination import describe_move, has_moved
from hyphae.travel.fetch import fetch_state
from hyphae.travel.listener import HOOK, obstacle_to_listening, wants_listener
from hyphae.travel.remote_state import AHEAD, UNREACHABLE, RemoteState, inspect_remote
from hyphae.travel.waiting.announce import item_lines
from hyphae.travel.waiting.overview import what_waits
from hyphae.work.stays import STATE, THREADS, UNCOMMITTED, stay_sentence

MOST_THREADS_A_BRANCH = 5
LEAVE = "git hyphae leave"
STATE_BRANCH = "refs/heads/hyphae-state"
COMMON_NAMES = ("localhost", "unnamed")


@dataclass(frozen=True)
class Problem:
    check: str
    message: str
    fix: str = FIX  # what to type
    mend: Callable[[], object] | None = None  # what `doctor --fix` does about it

    def as_finding(self) -> Finding:
        return {"check": self.check, "message": self.message, "fix": self.fix}


def doctor(store: Store, *, fix: bool = False) -> Diagnosis:
    """Examine the clone and its remote. `fix` never pushes or commits: that stays the user's to do."""
    remote = inspect_remote(store) if remotes.state_remote(store.repo) else None
    if remote and remote.kind in (remote_state.DELETED, remote_state.REWOUND) and store.setup.is_side:
        fetch_state(store, branches=False)  # only a clone that has seen the loss sends its threads again
    stays, captures = what_stays(store), capture_report(store)
    waiting = [line for item in what_waits(store) for line in item_lines(store, item, MOST_THREADS_A_BRANCH)]
    problems = before = list(_examine(store, remote, stays, captures))
    if fix and any(problem.mend for problem in before):
        _mend(store, before)
        problems = list(_examine(store, remote, stays, captures))
    findings = [problem.as_finding() for problem in problems]
    return {
        "status": "problems" if findings else "ok",
        "findings": findings,
        "fixed": [problem.as_finding() for problem in before if problem.mend and problem.as_finding() not in findings],
        "stays": [item for item in stays if item["kind"] != STATE and not is_problem(store, item)],
        "waiting": waiting,
        "remote_checked": bool(remote and remote.kind != UNREACHABLE),
        "captures": captures.captures,
        "notes": [*_notes_on_remote(store, remote), *captures.lines, *_notes_on_hosts(store)],
    }


def _examine(store: Store, remote: RemoteState | None, stays: list[Stay], captures: CaptureReport) -> Iterator[Problem]:
    yield from check_setup(store)
    yield from _check_key(store, is_reachable=bool(remote and remote.kind != UNREACHABLE))
    yield from check_machine(store)
    yield from _check_other_setups(store, is_reachable=bool(remote and remote.kind != UNREACHABLE))
    if remote:
        yield from check_remote(store, remote)
    yield from check_travel(store, stays)
    yield from check_files(store)  # after the others, whose reading may have met unreadable files
    yield from _check_hosts(store)
    yield from (Problem("drafts", problem.message, problem.fix) for problem in captures.problems)


def _mend(store: Store, problems: list[Problem]) -> None:
    for mend in dict.fromkeys(problem.mend for problem in problems if problem.mend):
        try:
            mend()
        except (HyphaeError, OSError) as error:
            store.report.notify(f"A fix failed: {error}")


def _check_key(store: Store, *, is_reachable: bool) -> Iterator[Problem]:
    there = keys_on_remote(store) if is_reachable else None
    if not current_key():
        yield Problem("key", keys.NO_KEY, "git hyphae key add" if there and there.other else "git hyphae init")
    elif there and there.other_by_name:
        yield Problem("key", keys.TWO_KEYS, f"{keys.TWO_KEYS_REMEDY}. {keys.IF_LOST}")
    yield from (Problem("remote", refusal.message, refusal.hint) for refusal in refusals(store))


def _check_other_setups(store: Store, *, is_reachable: bool) -> Iterator[Problem]:
    """A machine reads only the store of its own set-up, so two that differ miss each other's work."""
    if not store.here:
        return
    for parcel in (parcel for parcel in parcels(store) if parcel.in_this_project):
        if (choices := read_choices(parcel)) and choices.side != store.setup.is_side:
            theirs, ours = ("--side", "--in-repo") if choices.side else ("--in-repo", "--side")
            message = f"{parcel.machine} is set up with {theirs} and this clone with {ours}, so threads may be missed."
            yield Problem("setup", message, f"git hyphae init {theirs}, or on {parcel.machine}: git hyphae init {ours}")
    if store.is_home and is_reachable and keys_on_remote(Store(store.here, store.here)).own:
        message = "Another clone of yours sends to the project's remote, and this one to a home, so no work passes."
        yield Problem("setup", message, "in the other clone, git hyphae init --home PATH")


def _check_hosts(store: Store) -> Iterator[Problem]:
    root = store.here.root if store.here else None
    for found in hosts.check(root):
        set_up_again = partial(
            hosts.setup, found["host"], program=program_path(), project_root=root if found["project"] else None
        )
        yield Problem("hosts", found["message"], found["fix"], set_up_again if found["fixable"] else None)


def _notes_on_hosts(store: Store) -> Iterator[str]:
    """No problem, since the user may not want hyphae in every host."""
    for host in hosts.not_set_up(store.here.root if store.here else None):
        yield f"{title_of(host)} is installed, but not set up for hyphae. To do that: git hyphae setup {host}"


def _notes_on_remote(store: Store, remote: RemoteState | None) -> Iterator[str]:
    name = remotes.state_remote(store.repo)
    if remote and remote.kind == UNREACHABLE:
        yield f"What {name} holds is not known: it could not be asked ({remote.outcome.reason})."
    elif remote and remote.kind == AHEAD and store.setup.is_side:
        yield f"There is news on {name} that this clone has not fetched. To see it: git hyphae status"


def check_setup(store: Store) -> Iterator[Problem]:
    def mend() -> None:
        if here and not BeforeInit(here).is_home_only:
            BeforeInit(here).take()
        set_up(store)

    repo, here = store.repo, store.here
    if here and wants_hooks(store):
        yield from _check_hooks(here, mend)
        yield from _check_listener(here, mend) if wants_listener(store) and not dead_events(here) else ()
    elif not store.config.flag("hyphae.enabled", True):
        yield Problem("hooks", "The hooks are turned off.", "git config hyphae.enabled true")
    if is_skipped():
        yield Problem("hooks", "HYPHAE_SKIP is set, which turns the hooks off.", "unset HYPHAE_SKIP")
    if any(has_scripts(one) and scripts_are_stale(one) for one in (repo, here or repo)):
        yield Problem("program", "The hooks name an installation of hyphae that has moved or changed.", mend=mend)
    if not (has_driver(repo) and has_scripts(repo)):
        yield Problem("driver", "Git cannot merge two versions of a thread: its merge driver is not set up.", mend=mend)
    if not remotes.state_remote(repo):
        command = "git config hyphae.remote NAME" if repo.config.remotes() else "git remote add origin URL"
        yield Problem("remote", f"{store.display(repo.root)} has no remote to send your work to.", command)
    elif not has_refspec(store):
        yield Problem("refspec", "A plain pull does not bring your other machines' news.", mend=mend)
    if not set(IGNORE_RULES) <= set(marked_blocks.block_lines(exclude_file(repo))):
        yield Problem("ignore", "The ignore rules for this machine's own files are missing.", mend=mend)


def _check_hooks(repo: Repo, mend: Callable[[], None]) -> Iterator[Problem]:
    for key in disabling_settings(repo):
        yield Problem("hooks", f"The setting {key} turns one of hyphae's hooks off.", f"git config {key} true")
    is_forwarding = forwarding.is_forwarding(repo)
    if dead := dead_events(repo):
        yield Problem("hooks", f"The hooks are not live: {', '.join(dead)}.", mend=mend)
    elif missing := missing_scripts(repo):
        yield Problem("hooks", f"Some of hyphae's scripts are missing: {', '.join(missing)}.", mend=mend)
    elif is_forwarding and (missing := forwarding.missing_forwarders(repo)):
        yield Problem("hooks", f"Your own hooks are not forwarded: {', '.join(missing)}.", mend=mend)
    elif is_forwarding and forwarding.users_folder(repo) == own_folder(repo):
        yield Problem("hooks", "Hyphae still sets core.hooksPath, which is no longer needed.", mend=mend)


def _check_listener(repo: Repo, mend: Callable[[], None]) -> Iterator[Problem]:
    if obstacle := obstacle_to_listening(repo):
        message = (
            f"A plain git push cannot commit your threads, and a pull that is up to date tells no news: {obstacle}."
        )
        if repo.owns(repo.hooks_dir):
            yield Problem("hooks", message, "git hyphae push")
        else:
            yield Problem("hooks", message, mend=mend)
    elif not os.access(f"{repo.hooks_dir}/{HOOK}", os.X_OK):
        yield Problem("hooks", f"The hooks are not live: {HOOK}.", mend=mend)


def check_travel(store: Store, stays: list[Stay]) -> Iterator[Problem]:
    status = Status(store.repo, STORE)
    if not store.setup.is_side and is_hidden(store, status):
        yield Problem("ignore", describe_hiding(store, status), HIDDEN_FIX)
    else:
        yield from _held_for_secrets(store, uncommitted(store, status))
    has_unpushed = _has_unpushed_store_commits(store)
    for item in stays:
        if is_problem(store, item) and not (has_unpushed and item["kind"] == THREADS):  # the push sends those too
            yield Problem("travel", f"{stay_sentence(item).rstrip('.')}.", item["command"] or item["remedy"])
    if has_unpushed:
        fix = LEAVE if store.is_home else "git hyphae push"
        yield Problem("travel", f"Commits of {STORE}/ on {store.repo.branch()} are not pushed.", fix)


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
            "remote", f"Nothing is sent until you confirm the new place: {describe_move(store)}.", "git hyphae init"
        )
    elif not store.setup.is_side:
        return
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
        yield Problem("remote", f"{ref} was {how} {remote}, so your other machines lack this one's threads.", LEAVE)
    for other in found.other_refs if store.setup.is_side else []:
        message = f"Another clone sends its threads to {other}, and this one to {ref}, so neither hears of the other."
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
    if not (store.setup.rides_branches and repo.head and repo.branch()):
        return store.is_home and has_unpushed_capsules(store)
    remote, branch = remotes.state_remote(repo), HEADS + repo.branch()
    if remotes.state_source(repo) != remote:  # the push URL leads to a fork, which no tracking ref tells of
        return False
    return bool(remotes.tracking_ref(repo, remote, branch)) and has_unpushed_changes(repo, branch, remote, STORE)


def check_machine(store: Store) -> Iterator[Problem]:
    namesake, identity, fix = Fruits(store).namesake, store.identity, "git hyphae init --machine NAME"
    if namesake:
        message = f"Another machine is called '{identity.given_name}' too, as after copying ~/.agent-machine."
        yield Problem("machine", f"{message} This one goes by '{identity.machine}' for now.", fix)
    elif not chosen_machine_name() and os.path.lexists(machine_file()):
        yield Problem("machine", f"~/.agent-machine holds no name, so this machine is '{identity.machine}'.", fix)
    elif identity.machine in COMMON_NAMES:
        yield Problem("machine", f"This machine is called '{identity.machine}', as many others are.", fix)


def check_files(store: Store) -> Iterator[Problem]:
    _read_everything(store)
    # They become findings, and so must not be shown as warnings too.
    problems, store.report.problems = store.report.problems, []
    for problem in problems:
        is_conflict = _is_conflicted(expand(problem["file"], store.repo.root))
        fix = "git hyphae resolve" if is_conflict else f"edit or move {problem['file']}"
        yield Problem("files", f"{describe_problem(problem)}.", fix)
    for path in tracked_machine_files(store):
        untrack = partial(store.repo.must, "update-index", "--force-remove", "--", path)
        yield Problem("files", f"{path} is tracked, and is no longer written.", f"{FIX}, then git commit", untrack)
    yield from (Problem(**finding) for finding in stray_findings(store))


def _read_everything(store: Store) -> None:
    """Each reader tells the store's report of the files that it cannot read."""
    Catalog(store).closings()
    Fruits(store)
    check_policy(store)
    for folder in (f"{folder}/{KNOWLEDGE}" for folder in store.folders() if store.list_files(folder, KNOWLEDGE)):
        _, errors = store.cache.scan(
            "node-check", folder, is_record_file, lambda data, name: bool(read_node(data, name))
        )
        for name, error in errors.items():
            store.report_unreadable(f"{folder}/{name}", error)


def _is_conflicted(path: str) -> bool:
    try:
        read_document(read_file(path) or b"")
    except RecordError as error:
        return isinstance(error, ConflictMarkersError)
    return False
