"""doctor: find what keeps threads from travelling, and mend what can be mended without the user."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.hosts import setup as hosts
from hyphae.install.doctor.check_files import check_files, check_machine
from hyphae.install.doctor.check_setup import check_setup
from hyphae.install.doctor.check_travel import check_remote, check_travel, is_problem
from hyphae.install.doctor.finding import Problem
from hyphae.install.program import program_path
from hyphae.machine.drafts.health import CaptureReport, capture_report
from hyphae.machine.stay_item import STATE
from hyphae.machine.what_stays import what_stays
from hyphae.results.install import Diagnosis
from hyphae.results.status import Stay
from hyphae.store.store import Store
from hyphae.travel.remote_state import AHEAD, UNREACHABLE, RemoteState, inspect_remote
from hyphae.travel.waiting.overview import what_waits
from hyphae.travel.waiting.wording import item_lines

MOST_THREADS_A_BRANCH = 5


def doctor(store: Store, *, fix: bool = False) -> Diagnosis:
    """Examine the clone and its remote. `fix` never pushes or commits: that stays the user's to do."""
    remote = inspect_remote(store) if remotes.state_remote(store.repo) else None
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
        "notes": [*_notes_on_remote(store, remote), *captures.lines],
    }


def _examine(store: Store, remote: RemoteState | None, stays: list[Stay], captures: CaptureReport) -> Iterator[Problem]:
    yield from check_setup(store)
    yield from check_machine(store)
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


def _check_hosts(store: Store) -> Iterator[Problem]:
    root = store.here.root if store.here else None
    for found in hosts.check(root):
        set_up_again = partial(
            hosts.setup, found["host"], program=program_path(), project_root=root if found["project"] else None
        )
        yield Problem("hosts", found["message"], found["fix"], set_up_again if found["fixable"] else None)


def _notes_on_remote(store: Store, remote: RemoteState | None) -> Iterator[str]:
    name = remotes.state_remote(store.repo)
    if remote and remote.kind == UNREACHABLE:
        yield f"What {name} holds is not known: it could not be asked ({remote.outcome.reason})."
    elif remote and remote.kind == AHEAD:
        yield f"There is news on {name} that this clone has not fetched. To see it: git hyphae status"
