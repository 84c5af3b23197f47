"""Write a captured fruit, and tell whether the remote has it already."""

from __future__ import annotations

import json

from hyphae.errors import HyphaeError, RecordError
from hyphae.machine.fruit_info import FruitInfo
from hyphae.machine.known_fruits import Fruits, settled_fruits
from hyphae.machine.namesakes import note_own_fruit
from hyphae.records import Record
from hyphae.records.fields import VERSION_KEY, require_writable
from hyphae.store.layout import FRUIT
from hyphae.store.notes import FRUIT_NOTE
from hyphae.store.store import Store
from hyphae.system.files import read_file, read_text, write_file
from hyphae.text.times import format_time, now

NOT_NEWS = ("timestamp", "session_id", "installation", VERSION_KEY)


def save_fruit(store: Store, snapshot: Record, changes: dict[str, str] | None = None) -> tuple[str, list[str]]:
    """Stamp and write a captured fruit. Returns its path and the fields in which a secret was replaced."""
    from hyphae.store.ignored_files import machine_file
    from hyphae.store.sessions import session_id

    with store.lock:
        fruits = settled_fruits(store)
        previous = fruits.own()
        snapshot.update(previous.written if previous else {})  # another command may have run since the capture
        snapshot.update(changes or {})
        require_writable(snapshot, "this machine's fruit")
        time = max(now(), previous.time + 1 if previous else 0)
        snapshot.update(timestamp=format_time(time), session_id=session_id(store))
        snapshot.update(machine=store.identity.machine, installation=fruits.installation.id)
        data, redacted = _without_secrets(store, snapshot, previous)
        store.notes.write(FRUIT_NOTE, data, durable=bool(changes))
        note_own_fruit(store, fruits.installation.id, time)
        if fruits.local_is_unreadable or not (path := machine_file(store, FRUIT)):
            return store.notes.path(FRUIT_NOTE), redacted
        if fruits.local and fruits.local is not previous:  # it may be another machine's, left by an older store
            from hyphae.store.journal import Journal

            Journal(store.private, "fruits").add(fruits.local.machine, read_file(path) or b"")
        write_file(path, data, durable=False)
        Fruits(store)  # brings the cache up to date, so that the next hook need not import the parser
    return path, redacted


def _without_secrets(store: Store, snapshot: Record, previous: FruitInfo | None) -> tuple[bytes, list[str]]:
    """The fruit's file and its redacted fields. The snapshot takes on the redacted text, but keeps its repos."""
    from hyphae.records.fruit import write_fruit
    from hyphae.records.secrets import strip_credentials
    from hyphae.store.allowed_secrets import redact_for_save

    repos = snapshot["repos"]
    entries = [{**entry, "remote": strip_credentials(entry.get("remote", ""))} for entry in repos]
    # What stands unchanged in the previous fruit has passed the check.
    earlier = previous.record if previous else {"repos": [], "threads": []}
    passed = {entry["path"]: entry for entry in earlier["repos"]}
    passed_names = set(earlier["threads"])
    new_names = [name for name in snapshot["threads"] if name not in passed_names]
    changed = [
        place for place, entry in enumerate(entries) if not entry.items() <= passed.get(entry["path"], {}).items()
    ]
    saved = {**snapshot, "repos": [entries[place] for place in changed], "threads": new_names}
    redacted = redact_for_save(store, saved, "fruit")
    checked = dict(zip(changed, saved["repos"], strict=True))
    saved["repos"] = [checked.get(place, entry) for place, entry in enumerate(entries)]
    checked_names = dict(zip(new_names, saved["threads"], strict=True))
    saved["threads"] = [checked_names.get(name, name) for name in snapshot["threads"]]
    snapshot.clear()
    snapshot.update(saved, repos=repos)
    try:
        return write_fruit(saved), redacted
    except RecordError as error:
        raise HyphaeError(f"The fruit was not saved: {error}.", "Shorten its text, or list fewer repos.") from None


def fingerprint(store: Store, snapshot: Record) -> str:
    """Equal for two fruits that differ only in times, ids and the heads of the store's repo."""
    own = snapshot["repos"][0]["path"]
    essence = {key: value for key, value in snapshot.items() if key not in NOT_NEWS}
    essence["threads"] = sorted(snapshot["threads"])
    essence["repos"] = [
        {**entry, "last_commit": ""} if own in (entry["path"], entry.get("work_tree_of")) else entry
        for entry in snapshot["repos"]
    ]
    return json.dumps(essence, sort_keys=True)


def was_sent(store: Store, snapshot: Record) -> bool:
    return read_text(store.private.fruit_sent) == fingerprint(store, snapshot)


def mark_sent(store: Store, snapshot: Record) -> None:
    write_file(store.private.fruit_sent, fingerprint(store, snapshot), durable=False)
