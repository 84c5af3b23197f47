"""log and restore: a thread's past versions, from the journal and from git history."""

from hyphae.errors import HyphaeError, NotFoundError, RecordError, UsageError
from hyphae.git.history.commit_changes import blobs_in_history
from hyphae.git.objects import describe, read_many_blobs
from hyphae.git.status import LFS_POINTER
from hyphae.records import COMMENTS, Record
from hyphae.records.capsule import Version, based_on, read_capsule, save_id
from hyphae.records.fields import CLOSING_FIELDS, TEXT_FIELDS, require_writable
from hyphae.records.merge import merge_records
from hyphae.records.names import file_stem, name_key
from hyphae.results import Restored, ThreadVersion, Versions
from hyphae.store.commit import after_save
from hyphae.store.journal import Journal
from hyphae.store.layout import ACTIVE, HISTORY, STORE
from hyphae.store.store import Store
from hyphae.system.files import MIB, too_large
from hyphae.text.lines import command, dropped_by_field
from hyphae.text.times import parse_time
from hyphae.threads.catalog import Catalog, stray_edits
from hyphae.threads.naming import completed_name, full_name, require_own
from hyphae.threads.sporulate import restore_command
from hyphae.threads.writing import next_time, write_closed, write_open

MOST_COMMITS = 500
MOST_FETCHED = 10
MOST_BYTES = 16 * MIB


def log(store: Store, name: str, *, patch: bool = False) -> Versions:
    """The versions of the thread with this name or prefix. With `patch`, each says what it changed."""
    catalog = Catalog(store)
    _, versions = _find_versions(catalog, name)
    if patch:
        for version, older in zip(versions, [*versions[1:], None], strict=True):
            version["patch"] = _changes(older["capsule"] if older else {}, version["capsule"])
    return {"status": "versions", "thread": versions[0]["capsule"]["thread_name"], "versions": versions}


def restore(store: Store, name: str, number: int | None = None, version_id: str | None = None) -> Restored:
    """Bring back the last save of this clone, or the version with this number or id in `log`."""
    if number is not None and version_id is not None:
        raise UsageError("A version is named by its number or by its id.", "Leave one out.")
    with store.lock:
        catalog = Catalog(store)
        goes_back = number is not None or version_id is not None
        name, capsule = _named_version(catalog, name, number, version_id) if goes_back else _last_version(catalog, name)
        require_own(catalog, name)
        require_writable(capsule, f"the thread '{name}'")
        is_closed, here = _is_closed(capsule), catalog.writable(name)
        if here and not goes_back:
            capsule = _with_work_tree(store, catalog, capsule, here)
        present = next((version for version in catalog.named(name)[:1] if version.is_open), None)
        replaced = dropped_by_field(catalog.read(present), capsule, TEXT_FIELDS) if present and goes_back else {}
        if here and here[0].folder and _without_comments(catalog.read(here[0])) == _without_comments(capsule):
            path = f"{here[0].folder}/{here[0].file}"
            reopening = f" To open it again: {command('git hyphae sporulate --reopen', name)}" if is_closed else ""
            store.report.notify(f"'{here[0].name}' is as it was saved; nothing changed.{reopening}")
        else:
            if goes_back:  # going back is a new save, or the newer versions would still outrank it
                capsule["completed_at" if is_closed else "timestamp"] = next_time(catalog, name)
                capsule["based_on"] = based_on([*catalog.named(name)[:1], *here[:1], *catalog.lone_copies(name)])
            path = (write_closed if is_closed else write_open)(store, catalog, capsule)
    after_save(store)
    result: Restored = {
        "status": "restored",
        "thread": capsule["thread_name"],
        "timestamp": capsule["timestamp"],
        "path": path,
        "replaced": replaced,
    }
    if present and replaced:
        result["undo"] = restore_command(present.name, present.time)
    return result


def last_saved(store: Store, name: str) -> Record | None:
    """The thread as this clone last wrote it, from the journal."""
    saves = Journal(store.private, "threads").versions(name_key(name))
    return next((capsule for data in saves if (capsule := _read_as(name, data))), None)


def _with_work_tree(store: Store, catalog: Catalog, saved: Record, versions: list[Version]) -> Record:
    """The last save, with what the work tree has gained since, as when a pull followed the reset."""
    here = versions[0]
    if here.time > _time_of(saved) and (_is_closed(saved) or not here.is_open):
        raise HyphaeError(
            f"'{here.name}' was {'edited' if here.is_open else 'closed'} after the last save that was made here.",
            "To go back all the same, pick one from git hyphae log and pass --version N.",
        )
    if not here.is_open:
        return saved
    current = catalog.read_merged([here, *stray_edits(here, versions)])
    saves = [_read_as(here.name, data) for data in Journal(store.private, "threads").versions(here.key)]
    if current in saves and here.time < _time_of(saved):
        return saved
    base = None
    if not store.setup.is_side and saved.get("branch") == (store.here or store.repo).branch():
        committed = [_read_as(here.name, data) for data, _ in _in_git_history(store, catalog, here.name, "HEAD")]
        base = next((save for save in saves if save and save in committed), None)
    try:
        merged = merge_records(base, saved, current)
    except RecordError as error:
        raise HyphaeError(f"The last save cannot be merged with {here.file}: {error}.") from None
    if not _is_closed(saved):
        merged = {key: value for key, value in merged.items() if key not in CLOSING_FIELDS}
    return merged


def _last_version(catalog: Catalog, typed: str) -> tuple[str, Record]:
    """The thread's full name, and this clone's last save of it, or else its newest version."""
    if saved := last_saved(catalog.store, name := full_name(catalog, typed)):
        return name, saved
    name, versions = _find_versions(catalog, typed)
    return name, last_saved(catalog.store, name) or versions[0]["capsule"]


def _named_version(catalog: Catalog, typed: str, number: int | None, version_id: str | None) -> tuple[str, Record]:
    """The thread's full name, and its version with this number or id."""
    name, versions = _find_versions(catalog, typed)
    for position, version in enumerate(versions, start=1):
        if position == number or version["id"] == (version_id or "").strip().lower():
            return name, version["capsule"]
    has = f"{len(versions)} version(s)" if version_id is None else f"no version with the id {version_id[:40]}"
    raise NotFoundError(f"'{name}' has {has}.", f"To see them: {command('git hyphae log', name)}", thread=name)


def _find_versions(catalog: Catalog, typed: str) -> tuple[str, list[ThreadVersion]]:
    """A whole name comes before a prefix, even when only git's history still has that thread."""
    if versions := _versions(catalog, name := full_name(catalog, typed)):
        return name, versions
    journalled = [str(note[0]) for note in Journal(catalog.store.private, "threads").latest().values()]
    name = completed_name(catalog, typed, [*journalled, *(closing.name for closing in catalog.closings())])
    if name == typed or not (versions := _versions(catalog, name)):
        raise catalog.not_found(typed)
    return name, versions


def _versions(catalog: Catalog, name: str) -> list[ThreadVersion]:
    store = catalog.store
    found = [(data, "journal") for data in Journal(store.private, "threads").versions(name_key(name))]
    found += [(catalog.content(version), "file") for version in catalog.named(name) if version.folder]
    found += _in_git_history(store, catalog, name)
    # A branch that only hyphae has fetched has no ref for `git log --all` to find.
    held = {data for data, _ in found}
    fetched = (version for version in catalog.named(name)[:MOST_FETCHED] if version.blob)
    found += [(data, "fetched") for version in fetched if (data := catalog.content(version)) not in held]
    versions: dict[tuple[str, ...], ThreadVersion] = {}
    for data, source in found:
        if capsule := _read_as(name, data):
            identity = tuple(capsule.get(field, "") for field in ("timestamp", "completed_at", *TEXT_FIELDS))
            sources = versions.setdefault(identity, _describe(capsule))["sources"]
            sources += [] if source in sources else [source]
    return sorted(versions.values(), key=lambda version: -parse_time(version["timestamp"]))


def _in_git_history(store: Store, catalog: Catalog, name: str, start: str = "--all") -> list[tuple[bytes, str]]:
    """Each committed version with its commit, newest first, as far as the limits allow."""
    stem = "".join(f"\\{char}" if char in "*?[]\\" else char for char in file_stem(name))
    patterns = [f"{ACTIVE}/{stem}.y*ml", f"{HISTORY}/{stem}.y*ml", f"{HISTORY}/{stem}--closed-*"]
    paths = [f":(icase){top}{pattern}" for top in (f"{STORE}/", "") for pattern in patterns]
    paths += [f":(literal){STORE}/{version.file}" for version in catalog.named(name)]
    commit_of = blobs_in_history(store.repo, start, paths, MOST_COMMITS)
    sizes = {blob: found[2] for blob, found in zip(commit_of, describe(store.repo, list(commit_of)), strict=True)}
    wanted, room = [], MOST_BYTES
    for blob, size in sizes.items():
        if size > MIB:
            store.report_unreadable(f"{commit_of[blob]}:{STORE}/{ACTIVE}/{file_stem(name)}.yaml", too_large())
        elif (room := room - size) >= 0:
            wanted.append(blob)
    if room < 0:
        store.report.notify(f"Past {MOST_BYTES // MIB} MiB, older versions of '{name}' are left out. Git has them all.")
    return [
        (data, commit_of[blob])
        for blob, data in read_many_blobs(store.repo, wanted, MIB).items()
        if data and not data.startswith(LFS_POINTER)
    ]


def _changes(older: Record, newer: Record) -> str:
    """Under each field's name, the lines that went (-) and came (+)."""
    lines = []
    for field in ("branch", *TEXT_FIELDS, "completion_summary"):
        before, after = (capsule.get(field, "").splitlines() for capsule in (older, newer))
        if before != after:
            had, has = set(before), set(after)
            changed = [f"- {line}" for line in before if line not in has]
            changed += [f"+ {line}" for line in after if line not in had]
            lines += [f"{field}:", *(changed or ["  (the same lines, reordered or repeated)"])]
    return "\n".join(lines)


def _read_as(name: str, data: bytes) -> Record | None:
    try:
        capsule = read_capsule(data, f"{file_stem(name)}.yaml")
    except RecordError:
        return None
    return capsule if name_key(capsule["thread_name"]) == name_key(name) else None


def _describe(capsule: Record) -> ThreadVersion:
    closed = _is_closed(capsule)
    return {
        "id": save_id(_time_of(capsule)),
        "timestamp": capsule["completed_at" if closed else "timestamp"],
        "machine": (closed and capsule.get("completed_on")) or capsule["machine"],
        "author": capsule.get("author", ""),
        "task": capsule["task"],
        "closed": closed,
        "sources": [],
        "capsule": _without_comments(capsule),
    }


def _is_closed(capsule: Record) -> bool:
    return bool(capsule.get("completed_at")) and parse_time(capsule["completed_at"]) >= parse_time(capsule["timestamp"])


def _time_of(capsule: Record) -> int:
    return max(parse_time(capsule["timestamp"]), parse_time(capsule.get("completed_at", "")))


def _without_comments(capsule: Record) -> Record:
    return {key: value for key, value in capsule.items() if key != COMMENTS}
