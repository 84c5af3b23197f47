"""status: what is waiting for the user, and what would stay behind if they walked away."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.handoff.status.rows import colleague_rows, machine_rows, waiting_rows
from hyphae.machine.repos import home_users, still_there
from hyphae.machine.what_stays import what_stays
from hyphae.results.status import MachineRow, StatusReport, WaitingRow
from hyphae.store.known_stores import known_stores
from hyphae.store.report import Report
from hyphae.store.store import Store, open_store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import home_as_tilde
from hyphae.system.lock import HOOK_SECONDS
from hyphae.travel.waiting.overview import Overview

STORE_SECONDS = 20  # a fetch, and then the slowest repo's status


def status(store: Store, *, fetch: bool = True) -> StatusReport:
    """Outside a repo, where only `hyphae.home` names a store, it is `status_of_machine`."""
    if not store.here:
        return status_of_machine(store.cwd, store.report, fetch=fetch, home=store.repo.root)
    fetched = fetch and _fetch(store)
    overview = Overview(store)
    waiting = waiting_rows(overview)
    return {
        "status": "ok",
        "waiting": waiting,
        "stays": what_stays(store),
        "machines": machine_rows(overview),
        "colleagues": colleague_rows(overview),
        "shipped": [version.name for version in overview.shipped],
        "stores": [home_as_tilde(store.repo.main_root)],
        "fetched": fetched,
    }


def status_of_machine(folder: str, report: Report, *, fetch: bool = True, home: str = "") -> StatusReport:
    """For a `folder` outside any repo: all of this machine's stores. One that cannot be read is named in `report`."""
    roots = still_there([*filter(None, [home]), *known_stores()])
    answers = in_parallel(lambda root: _of_store_and_its_projects(root, folder, report, fetch), roots, STORE_SECONDS)
    parts = []
    for root, answer in zip(roots, answers, strict=True):
        if isinstance(answer, HyphaeError):
            report.notify(f"The store in {home_as_tilde(root)} was left out. {answer.message}")
        else:
            parts += answer
    return _joined(parts)


def _fetch(store: Store) -> bool:
    from hyphae.handoff.status.fetching import fetch_what_waits
    from hyphae.travel.fetch import QUICK_SECONDS

    return fetch_what_waits(store, QUICK_SECONDS)


def _of_store_and_its_projects(root: str, folder: str, report: Report, fetch: bool) -> list[StatusReport]:
    """A home store is looked at from each of its projects too, since branches are theirs."""

    def opened(path: str) -> Store:
        store = open_store(path, lock_seconds=HOOK_SECONDS)
        store.cwd, store.report = folder, report
        return store

    store = opened(root)
    projects = [status(opened(path), fetch=fetch) for path in still_there(home_users(store))]
    return [*projects, status(store, fetch=fetch and not projects)]


def _joined(parts: list[StatusReport]) -> StatusReport:
    waiting: dict[tuple[object, ...], WaitingRow] = {}
    # A home store's thread is seen from every project. The row from its own project says where to take it up.
    rows = [(part["stores"][0], row) for part in parts for row in part["waiting"]]
    for store, row in sorted(rows, key=lambda pair: not pair[1]["folder"]):
        waiting.setdefault((store, row["project"], row["branch"], row["own"] or row["author"]), row)
    stays = {(item["kind"], item["repo"], item["cause"]): item for part in parts[::-1] for item in part["stays"]}
    machines: dict[str, MachineRow] = {}
    for machine in sorted((row for part in parts for row in part["machines"]), key=_time, reverse=True):
        first = machines.setdefault(machine["machine"], machine)
        first["only_there"] = list(dict.fromkeys([*first["only_there"], *machine["only_there"]]))
    colleagues = {(*part["stores"], row["author"]): row for part in parts for row in part["colleagues"]}
    return {
        "status": "ok",
        "waiting": sorted(sorted(waiting.values(), key=_time, reverse=True), key=lambda row: not row["own"]),
        "stays": sorted(stays.values(), key=lambda item: item["repo"]),
        "machines": sorted(machines.values(), key=lambda row: not row["current"]),
        "colleagues": list(colleagues.values()),
        "shipped": list(dict.fromkeys(name for part in parts for name in part["shipped"])),
        "stores": list(dict.fromkeys(root for part in parts for root in part["stores"])),
        "fetched": bool(parts) and all(part["fetched"] for part in parts),
    }


def _time(row: WaitingRow | MachineRow) -> str:
    """Every timestamp here is in UTC and of one length, so the text sorts as the time does."""
    return row["timestamp"]
