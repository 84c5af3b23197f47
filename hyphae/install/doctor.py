"""doctor: find what keeps threads from travelling, and mend what can be mended without the user."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.repo import HEADS
from hyphae.git.status import Status
from hyphae.hosts import setup as hosts
from hyphae.install import forwarding
from hyphae.install.hooks import dead_events
from hyphae.install.init import set_up
from hyphae.install.program import program_path
from hyphae.install.receipt import Receipt
from hyphae.install.scripts import has_scripts, scripts_are_stale
from hyphae.install.self_repair import wants_hooks
from hyphae.install.settings import has_driver, has_refspec
from hyphae.install.slots import own_folder
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.patches.saving import policy_allows_patches
from hyphae.machine.stranded import stranded, warn_of_orphaned_nodes
from hyphae.records.names import is_record_file
from hyphae.records.node import read_node
from hyphae.results.install import Diagnosis, Finding
from hyphae.store.commit import HIDDEN_FIX, describe_files, fit_to_send, is_hidden, uncommitted
from hyphae.store.identity import chosen_machine_name, machine_file
from hyphae.store.layout import FRUIT, KNOWLEDGE, STORE, TAG
from hyphae.store.store import IGNORE_RULES, Store, exclude_file
from hyphae.system import marked_blocks
from hyphae.threads.catalog import Catalog
from hyphae.travel.push_hook import obstacle_to_arming
from hyphae.travel.state_ref import unsent_state

FIX = "git hyphae doctor --fix"
NAMELESS = ("localhost", "unnamed")

# A finding, and what mends it if hyphae can.
Found = tuple[Finding, Callable[[], object] | None]


def doctor(store: Store, *, fix: bool = False) -> Diagnosis:
    """`fix` never pushes or commits: that stays the user's to do."""
    found = _examine(store)
    fixed = []
    if fix:
        for mend in dict.fromkeys(mend for _, mend in found if mend):
            try:
                mend()
            except (HyphaeError, OSError) as error:
                store.report.notify(f"A fix failed: {error}")
        before, found = found, _examine(store)
        left = [finding for finding, _ in found]
        fixed = [finding for finding, _ in before if finding not in left]
    findings = [finding for finding, _ in found]
    return {"status": "problems" if findings else "ok", "findings": findings, "fixed": fixed}


def _examine(store: Store) -> list[Found]:
    return [found for check in (_set_up, _machine, _files, _travel, _hosts) for found in check(store)]


def _found(check: str, message: str, fix: str = FIX, mend: Callable[[], object] | None = None) -> Found:
    return {"check": check, "message": message, "fix": fix}, mend


def _set_up(store: Store) -> Iterator[Found]:
    def mend() -> None:
        if here and not Receipt(here).is_home_only:
            Receipt(here).take()
        set_up(store)

    repo, here = store.repo, store.here
    if here and wants_hooks(store):
        if dead := dead_events(here):
            yield _found("hooks", f"The hooks are not live: {', '.join(dead)}.", mend=mend)
        elif forwarding.is_forwarding(here) and (missing := forwarding.missing_forwarders(here)):
            yield _found("hooks", f"Your own hooks are not forwarded: {', '.join(missing)}.", mend=mend)
        elif forwarding.is_forwarding(here) and forwarding.users_folder(here) == own_folder(here):
            yield _found("hooks", "Hyphae still sets core.hooksPath, which is no longer needed.", mend=mend)
        elif obstacle := obstacle_to_arming(here):
            message = f"A plain git push cannot carry state: {obstacle}."
            yield (
                _found("hooks", message, "git hyphae push")
                if here.owns(here.hooks_dir)
                else _found("hooks", message, mend=mend)
            )
    elif not store.config.flag("hyphae.enabled", True):
        yield _found("hooks", "The hooks are turned off.", "git config hyphae.enabled true")
    if any(has_scripts(one) and scripts_are_stale(one) for one in (repo, here or repo)):
        yield _found("program", "The hooks name an installation of hyphae that has moved or changed.", mend=mend)
    if not (has_driver(repo) and has_scripts(repo)):
        yield _found("driver", "The merge driver is not set up.", mend=mend)
    if not remotes.state_remote(repo):
        command = "git config hyphae.remote NAME" if repo.config.remotes() else "git remote add origin URL"
        yield _found("remote", f"{store.display(repo.root)} has no remote for state to go to.", command)
    elif not has_refspec(store):
        yield _found("refspec", "A plain pull does not bring the state ref.", mend=mend)
    if not set(IGNORE_RULES) <= set(marked_blocks.block_lines(exclude_file(repo))):
        yield _found("ignore", "The ignore rules for this machine's own files are missing.", mend=mend)


def _machine(store: Store) -> Iterator[Found]:
    fix = "git hyphae init --machine NAME"
    if not chosen_machine_name() and os.path.lexists(machine_file()):
        yield _found("machine", f"~/.agent-machine holds no name, so this machine is '{store.identity.machine}'.", fix)
    elif store.identity.machine in NAMELESS:
        yield _found("machine", f"This machine is called '{store.identity.machine}', as many others are.", fix)


def _files(store: Store) -> Iterator[Found]:
    Catalog(store).closings()
    Fruits(store)
    policy_allows_patches(store)
    for folder in (f"{folder}/{KNOWLEDGE}" for folder in store.folders()):
        _, errors = store.cache.scan(
            "node-check", folder, is_record_file, lambda data, name: bool(read_node(data, name))
        )
        for name, error in errors.items():
            store.report_unreadable(f"{folder}/{name}", error)
    problems, store.report.problems = store.report.problems, []
    for problem in problems:
        place = problem["file"] + (f":{problem['line']}" if problem["line"] else "")
        fix = "git hyphae resolve" if "conflict markers" in problem["cause"] else f"edit or move {problem['file']}"
        yield _found("files", f"{place} cannot be read: {problem['cause']}.", fix)
    for path in (f"{STORE}/{name}" for name in (FRUIT, TAG) if store.is_tracked(name)):
        untrack = partial(store.repo.must, "update-index", "--force-remove", "--", path)
        yield _found("files", f"{path} is tracked, and is no longer written.", f"{FIX}, then git commit", untrack)


def _travel(store: Store) -> Iterator[Found]:
    repo, fix = store.repo, "git hyphae sync" if store.is_home else "git hyphae push"
    status = Status(repo, STORE)
    warn_of_orphaned_nodes(store)
    if not store.is_side and is_hidden(store, status):
        yield _found("ignore", f"An ignore rule hides {STORE}/, so threads stay behind.", HIDDEN_FIX)
    elif names := uncommitted(store, status):
        checker = Store(repo, store.here)  # its notices would only repeat these findings
        fit = fit_to_send(checker, store.folder, names)
        for path in (store.display(f"{store.folder}/{name}") for name in names if name not in fit):
            if any(notice.startswith(f"{path} seems to hold a secret") for notice in checker.report.notices):
                yield _found("travel", f"{path} seems to hold a secret, and stays behind.", f"edit {path}")
        if fit:
            yield _found("travel", f"Not sent yet: {describe_files(fit)}.", fix)
    remote, branch = remotes.state_remote(repo), repo.branch()
    unpushed = (HEADS + branch, "--not", f"--remotes={remote}", "--", STORE)
    is_tracked = branch and repo.head and remotes.tracking_ref(repo, remote, HEADS + branch)
    if is_tracked and not store.is_side and repo.run("rev-list", "-1", *unpushed).out:
        yield _found("travel", f"Commits of {STORE}/ on {branch} are not pushed.", fix)
    for sentence, command in stranded(store):
        yield _found("travel", sentence, command)
    if store.exists and (unsent := unsent_state(store)):
        yield _found("travel", f"{len(unsent)} file(s) for the state ref are not sent yet.", "git hyphae push")


def _hosts(store: Store) -> Iterator[Found]:
    root = store.here.root if store.here else None
    for found in hosts.check(root):
        mend = partial(
            hosts.setup, found["host"], program=program_path(), project_root=root if found["project"] else None
        )
        yield _found("hosts", found["message"], found["fix"], mend if found["fixable"] else None)
