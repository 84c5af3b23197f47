"""Take the fruit, which is a snapshot of this machine, and save it among the notes."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import remotes
from hyphae.git.commits import commit_in_one_line
from hyphae.git.history.branches import default_names, other_name_on_remote
from hyphae.git.remotes import normalise_url
from hyphae.git.repo import HEADS, Repo
from hyphae.hosts.table import config_path, enabled_extensions
from hyphae.machine.fruits import FruitInfo, Fruits, note_own_fruit, settled_fruits
from hyphae.machine.patches.saving import settle_patches
from hyphae.machine.repo_state import RepoState, repo_name, survey_repos
from hyphae.machine.repos import still_there
from hyphae.records import Record
from hyphae.records.fields import VERSION_KEY, require_writable
from hyphae.store.layout import FRUIT
from hyphae.store.notes import FRUIT_NOTE
from hyphae.store.store import Store, known_stores
from hyphae.system.files import expand, home_as_tilde, read_file, read_text, write_file
from hyphae.text.times import SECOND, format_time, now, parse_time
from hyphae.threads.catalog import Catalog
from hyphae.threads.evidence import record_evidence
from hyphae.work.stays import left_in

if TYPE_CHECKING:
    from hyphae.results import Fruited


def fruit(store: Store, priorities: str | None = None, working_memory: str | None = None) -> Fruited:
    """Take and save a fruit. For each text, None keeps what the last fruit said, and an empty one clears it."""
    from hyphae.text.lines import dropped_by_field
    from hyphae.threads.writing import as_text

    given = {"priorities": priorities, "working_memory": working_memory}
    changes = {key: home_as_tilde(as_text(key, text)) for key, text in given.items() if text is not None}
    snapshot = capture(store, with_patches=True)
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
    from hyphae.work.presence import InParcel
    from hyphae.work.sent import in_parcel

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
    store: Store, pushed: list[str] | None = None, *, with_patches: bool = False, surveys: list[RepoState] | None = None
) -> Record:
    """A fruit with no time yet, as things will stand once `pushed` has gone."""
    surveys = surveys or survey_repos(store, pushed or [])
    previous = Fruits(store).own()
    note_earlier_branches(store, surveys, previous, pushed or [])
    open_threads = Catalog(store).open_threads()
    record_evidence(store, open_threads)
    threads = [version.name for version in open_threads]
    entries = [survey.entry for survey in surveys]
    return {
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


# Write a captured fruit, and tell whether the remote has it already.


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


# The branches that this machine has lately pushed or stood on, and has not checked out now.
#
# A fruit lists them, so that work which was pushed and then left for another branch is still
# news on the other machines.


MOST_BRANCHES = 5
KEPT_FOR = 7 * 24 * 3600 * SECOND


def note_earlier_branches(
    store: Store, surveys: list[RepoState], previous: FruitInfo | None, pushed: list[str]
) -> None:
    """Give each repo's entry its `earlier_branches`, newest first. `pushed` are the commits that are being pushed."""
    for survey in surveys:
        if not survey.repo or survey.entry.get("work_tree_of"):
            continue
        path = survey.entry["path"]
        before = _entries_of(path, previous.repos if previous else [])
        in_hand = [entry.get("branch") for entry in _entries_of(path, [other.entry for other in surveys])]
        listed = {item["branch"]: item for entry in before for item in entry["earlier_branches"]}
        is_here = store.here and survey.repo.common_dir == store.here.common_dir
        if not (listed or is_here):
            continue
        skipped = {"", *default_names(survey.repo), *in_hand}
        just_left = [entry["branch"] for entry in before]
        if store.here and is_here:
            refs = store.here.refs().items()
            going = [ref.removeprefix(HEADS) for ref, tip in refs if ref.startswith(HEADS) and tip in pushed]
            branches = [branch for branch in dict.fromkeys([*going, *just_left, *listed]) if branch not in skipped]
            items = [_renewed(store.here, name, listed.get(name), pushed) for name in branches[: 2 * MOST_BRANCHES]]
        else:  # another project's are renewed when it is worked in
            items = [item for branch, item in listed.items() if branch not in skipped]
        recent = [item for item in items if item and now() - parse_time(item["left_at"]) < KEPT_FOR]
        if recent:
            survey.entry["earlier_branches"] = sorted(recent, key=lambda item: item["left_at"])[::-1][:MOST_BRANCHES]


def _entries_of(path: str, entries: list[Record]) -> list[Record]:
    return [entry for entry in entries if path in (entry["path"], entry.get("work_tree_of"))]


def _renewed(repo: Repo, branch: str, item: Record | None, pushed: list[str]) -> Record | None:
    """A branch as it was last pushed. None for one that was never pushed, or has been deleted here."""
    local, pushed_as = repo.refs().get(HEADS + branch), other_name_on_remote(repo, branch)
    remote = remotes.upstream(repo, branch)[0] or remotes.state_remote(repo)
    tracked = repo.refs().get(remotes.tracking_ref(repo, remote, HEADS + (pushed_as or branch)))
    if not (local and (tip := local if local in pushed else tracked)):
        return None
    # A fetch that moves the tracking ref is no new work of this machine's.
    if item and (tip != local or tip.startswith(item["last_commit"].partition(" ")[0])):
        return item | {"pushed_as": pushed_as}
    last_commit = commit_in_one_line(repo, tip)
    return {"branch": branch, "left_at": format_time(now()), "last_commit": last_commit, "pushed_as": pushed_as}
