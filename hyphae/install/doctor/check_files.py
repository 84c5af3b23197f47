"""Doctor's checks of the store's files, and of this machine's name."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial

from hyphae.errors import ConflictMarkersError, RecordError
from hyphae.importing.strays import stray_findings
from hyphae.install.doctor.finding import Problem
from hyphae.install.init import tracked_machine_files
from hyphae.install.self_repair import FIX
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.patches.saving import policy_allows_patches
from hyphae.records.names import is_record_file
from hyphae.records.node import read_node
from hyphae.records.reading.document import read_document
from hyphae.store.identity import chosen_machine_name, machine_file
from hyphae.store.layout import KNOWLEDGE
from hyphae.store.report import describe_problem
from hyphae.store.store import Store
from hyphae.system.files import read_file
from hyphae.system.paths import expand
from hyphae.threads.catalog import Catalog

COMMON_NAMES = ("localhost", "unnamed")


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
    policy_allows_patches(store)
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
