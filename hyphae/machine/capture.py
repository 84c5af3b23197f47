"""fruit: a snapshot of this machine."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.hosts.goose_config import config_path, enabled_extensions
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.patches.saving import settle_patches
from hyphae.machine.repo_state import left_behind, repo_name, survey_repos
from hyphae.records.format_version import VERSION_KEY, require_writable
from hyphae.store.layout import FRUIT
from hyphae.store.store import Store
from hyphae.system.files import read_file, read_text, write_file
from hyphae.system.paths import home_as_tilde
from hyphae.text.times import format_time, now
from hyphae.threads.catalog import Catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.git.status import Status
    from hyphae.records import Record
    from hyphae.results.machine import Fruited


def fruit(store: Store, priorities: str | None = None, working_memory: str | None = None) -> Fruited:
    """None keeps what the last fruit said; an empty text clears it."""
    from hyphae.machine.stranded import warn_of_stranded

    snapshot, _ = capture(store, with_patches=True)
    given = {"priorities": priorities, "working_memory": working_memory}
    path, redacted = save_fruit(
        store, snapshot, {key: home_as_tilde(text) for key, text in given.items() if text is not None}
    )
    warn_of_stranded(store)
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
        "warnings": warnings_for(snapshot),
    }


def warnings_for(snapshot: Record) -> list[str]:
    warnings = []
    for entry in snapshot["repos"]:
        notes = left_behind(entry, "this machine")
        notes += [f"{entry['branch']} has no upstream"] if entry.get("no_upstream") else []
        warnings += [f"{repo_name(entry)}: {note}" for note in notes]
        warnings += [f"{entry['path']} was not read: {entry['problem']}"] if entry.get("problem") else []
    return warnings


def capture(
    store: Store, pushed: list[str] | None = None, *, with_patches: bool = False
) -> tuple[Record, Status | None]:
    """A fruit with no time yet, as things will stand once `pushed` has gone; and the status of the store's repo."""
    surveys = survey_repos(store, pushed or [])
    threads = [version.name for version in Catalog(store).open_threads()]
    previous = Fruits(store).own()
    snapshot = {
        "type": "fruit",
        "machine": store.identity.machine,
        "author": store.identity.author,
        "priorities": "",
        "working_memory": "",
        **(previous.written if previous else {}),
        "threads": threads,
        "thread_count": len(threads),
        "repos": [survey.entry for survey in surveys],
        "patches": settle_patches(store, surveys, renew=with_patches),
        "goose_extensions": goose_extensions(store) or [],
    }
    return snapshot, surveys[0].status


def save_fruit(store: Store, snapshot: Record, changes: dict[str, str] | None = None) -> tuple[str, list[str]]:
    """Stamp and write a captured fruit. Returns its path and the fields in which a secret was replaced."""
    from hyphae.records.fruit import write_fruit
    from hyphae.records.secrets import redact_fields, strip_credentials
    from hyphae.store.journal import Journal
    from hyphae.store.sessions import session_id

    with store.lock:
        fruits = Fruits(store)
        previous = fruits.own()
        snapshot.update(previous.written if previous else {})  # another command may have run since the capture
        snapshot.update(changes or {})
        require_writable(snapshot, "this machine's fruit")
        snapshot.update(timestamp=format_time(max(now(), previous.time + 1 if previous else 0)))
        snapshot.update(session_id=session_id(store))
        saved = {
            **snapshot,
            "repos": [{**e, "remote": strip_credentials(e.get("remote", ""))} for e in snapshot["repos"]],
        }
        redacted = redact_fields(saved)
        snapshot.update({key: saved[key] for key in redacted if key != "repos"})
        try:
            data = write_fruit(saved)
        except RecordError as error:
            raise HyphaeError(f"The fruit was not saved: {error}.", "Shorten its text, or list fewer repos.") from None
        name = f"fruits/{store.identity.machine_id}.yaml"
        store.state.write(name, data)
        path = store.state.path(name)
        if not fruits.local_is_unreadable and not store.is_tracked(FRUIT):
            path = store.ignored_path(FRUIT)
            if fruits.local and fruits.local is not previous:  # another machine's, left by an older store
                Journal(store.private, "fruits").add(fruits.local.machine, read_file(path) or b"")
            write_file(path, data, durable=False)
        Fruits(store, {data: saved})
    return path, redacted


def fingerprint(store: Store, snapshot: Record) -> str:
    """Equal for two fruits that differ only in times, session ids and the head of the store's repo."""
    own, *others = snapshot["repos"]
    essence = {key: value for key, value in snapshot.items() if key not in ("timestamp", "session_id", VERSION_KEY)}
    essence.update(threads=sorted(snapshot["threads"]), repos=[{**own, "last_commit": ""}, *others])
    return ascii((store.unrefreshed_state.ref, sorted(essence.items())))


def was_sent(store: Store, snapshot: Record) -> bool:
    return read_text(store.private.fruit_sent) == fingerprint(store, snapshot)


def mark_sent(store: Store, snapshot: Record) -> None:
    write_file(store.private.fruit_sent, fingerprint(store, snapshot), durable=False)


def goose_extensions(store: Store) -> list[str] | None:
    """None where goose is not set up, or its settings cannot be read."""
    path = os.path.realpath(config_path())
    try:
        names: list[str] | None = store.cache.of_file("goose", path, lambda data, _: enabled_extensions(data))
    except RecordError as error:
        store.report_unreadable(path, error)
        return None
    return names
