"""Take the fruit, which is a snapshot of this machine."""

from __future__ import annotations

import os

from hyphae.errors import RecordError
from hyphae.git.remotes import normalise_url
from hyphae.git.status import Status
from hyphae.hosts.goose_config import config_path, enabled_extensions
from hyphae.machine.earlier_branches import note_earlier_branches
from hyphae.machine.fruit_info import FruitInfo
from hyphae.machine.fruit_saving import save_fruit
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.patches.saving import settle_patches
from hyphae.machine.repo_state import Survey, repo_name, survey_repos
from hyphae.machine.repos import still_there
from hyphae.records import Record
from hyphae.results.machine import Fruited
from hyphae.store.known_stores import known_stores
from hyphae.store.store import Store
from hyphae.system.files import expand, home_as_tilde
from hyphae.threads.catalog import Catalog
from hyphae.threads.evidence import record_evidence
from hyphae.work.stays import left_in


def fruit(store: Store, priorities: str | None = None, working_memory: str | None = None) -> Fruited:
    """Take and save a fruit. For each text, None keeps what the last fruit said, and an empty one clears it."""
    from hyphae.text.lines import dropped_by_field
    from hyphae.threads.edits import as_text

    given = {"priorities": priorities, "working_memory": working_memory}
    changes = {key: home_as_tilde(as_text(key, text)) for key, text in given.items() if text is not None}
    snapshot, _ = capture(store, with_patches=True)
    before = dict(snapshot)
    path, redacted = save_fruit(store, snapshot, changes)
    read = [entry for entry in snapshot["repos"] if not entry.get("problem")]
    return {
        "status": "fruited",
        "machine": store.identity.machine,
        "timestamp": snapshot["timestamp"],
        "threads_captured": snapshot["thread_count"],
        "repos_captured": len(read),
        "dirty_repos": sum(not entry["clean"] for entry in read),
        "patches_created": len(snapshot["patches"]),
        "path": path,
        "redacted": redacted,
        "replaced": dropped_by_field(before, snapshot, changes),
        "warnings": warnings_for(snapshot, store),
    }


def warnings_for(snapshot: Record, store: Store) -> list[str]:
    """The work in a fruit's repos that exists only on this machine, and the repos that could not be read."""
    from hyphae.machine.what_stays import HERE, only_here
    from hyphae.work.sent import InParcel, in_parcel

    warnings, here = [], store.here
    packed = in_parcel(store, here) if here else InParcel()
    own_paths = set(map(home_as_tilde, here.work_trees())) if here else set()
    for entry in snapshot["repos"]:
        stays = left_in(entry, HERE)
        if here and entry["path"] in own_paths:
            held = [item for item in packed.left_out if item["repo"] == entry["path"]]
            stays = [*only_here(store, here, entry, packed), *held]
        notes = [item["cause"] for item in stays]
        notes += [f"{entry['branch']} has no upstream"] if entry.get("no_upstream") else []
        warnings += [f"{repo_name(entry)}: {note}" for note in notes]
        warnings += [f"{entry['path']} was not read: {entry['problem']}"] if entry.get("problem") else []
    return warnings


def capture(
    store: Store, pushed: list[str] | None = None, *, with_patches: bool = False, surveys: list[Survey] | None = None
) -> tuple[Record, Status | None]:
    """A fruit with no time yet, as things will stand once `pushed` has gone; and the status of the store's repo."""
    surveys = surveys or survey_repos(store, pushed or [])
    previous = Fruits(store).own()
    note_earlier_branches(store, surveys, previous, pushed or [])
    open_threads = Catalog(store).open_threads()
    record_evidence(store, open_threads)
    threads = [version.name for version in open_threads]
    entries = [survey.entry for survey in surveys]
    snapshot = {
        "type": "fruit",
        "machine": store.identity.machine,
        "author": store.identity.author,
        "priorities": "",
        "working_memory": "",
        **(previous.written if previous else {}),
        "threads": threads,
        "thread_count": len(threads),
        "repos": [*entries, *_other_clones(store, previous, entries)],
        "patches": settle_patches(store, surveys, renew=with_patches),
        "goose_extensions": goose_extensions(store) or [],
    }
    return snapshot, surveys[0].status


def _other_clones(store: Store, previous: FruitInfo | None, entries: list[Record]) -> list[Record]:
    """Entries for this machine's other clones of the store. They share one fruit, and none may drop another from it."""
    covered, url = {entry["path"] for entry in entries}, normalise_url(entries[0].get("remote", ""))
    paths = [
        expand(entry["path"])
        for entry in (previous.repos if previous and url else [])
        if entry["path"] not in covered and normalise_url(entry["remote"]) == url
    ]
    clones = still_there([path for path in paths if path in known_stores()])
    found = [survey.entry for survey in survey_repos(store, [], clones) if survey.repo] if clones else []
    return [entry for entry in found if entry["path"] not in covered]


def goose_extensions(store: Store) -> list[str] | None:
    """The names of goose's enabled extensions; None where goose is not set up, or its settings cannot be read."""
    path = os.path.realpath(config_path())
    try:
        names: list[str] | None = store.cache.of_file("goose", path, lambda data, _: enabled_extensions(data))
    except RecordError as error:
        store.report_unreadable(path, error)
        return None
    return names
