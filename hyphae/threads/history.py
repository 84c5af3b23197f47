"""log and restore: a thread's past versions, from the journal and from git history."""

from __future__ import annotations

from hyphae.errors import HyphaeError, NotFoundError, RecordError
from hyphae.records import COMMENTS
from hyphae.records.capsule import read_capsule
from hyphae.records.capsule_fields import TEXT_FIELDS
from hyphae.records.format_version import require_writable
from hyphae.records.merge import merge_records
from hyphae.records.names import file_stem, name_key
from hyphae.records.thread_version import Version
from hyphae.store.after_save import after_save
from hyphae.store.journal import Journal
from hyphae.store.layout import ACTIVE, HISTORY, STORE
from hyphae.store.store import Store
from hyphae.system.files import MIB
from hyphae.text.times import parse_time
from hyphae.threads.catalog import Catalog, companions
from hyphae.threads.sporulate import CLOSING_FIELDS
from hyphae.threads.writing import next_time, write_closed, write_open

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record
    from hyphae.results.threads import Restored, ThreadVersion, Versions

MOST_COMMITS = 500


def log(store: Store, name: str) -> Versions:
    catalog = Catalog(store, name)
    found = [(data, "journal") for data in Journal(store.private, "threads").versions(name_key(name))]
    found += [(catalog.content(version), "file") for version in catalog.named(name) if version.folder]
    found += _in_git_history(store, catalog, name)
    versions: dict[tuple[str, ...], ThreadVersion] = {}
    for data, source in found:
        if capsule := _read_as(name, data):
            identity = tuple(capsule.get(field, "") for field in ("timestamp", "completed_at", *TEXT_FIELDS))
            sources = versions.setdefault(identity, _describe(capsule))["sources"]
            sources += [] if source in sources else [source]
    if not versions:
        raise catalog.not_found(name)
    newest_first = sorted(versions.values(), key=lambda version: -parse_time(version["timestamp"]))
    return {"status": "versions", "thread": newest_first[0]["capsule"]["thread_name"], "versions": newest_first}


def restore(store: Store, name: str, number: int | None = None) -> Restored:
    """Bring back the last save of this clone, or the version with this number in `log`."""
    with store.lock:
        catalog = Catalog(store, name)
        capsule = _chosen(store, name, number)
        require_writable(capsule, f"the thread '{name}'")
        is_closed, here = _is_closed(capsule), catalog.writable(name)
        if here and number is None:
            capsule = _with_work_tree(store, catalog, capsule, here)
        if here and here[0].folder and _without_comments(catalog.read(here[0])) == _without_comments(capsule):
            path = f"{here[0].folder}/{here[0].file}"
            store.report.notify(f"'{here[0].name}' is as it was saved; nothing changed.")
        else:
            if number is not None:  # going back is a new save, or the newer versions would still outrank it
                capsule["completed_at" if is_closed else "timestamp"] = next_time(catalog, name)
            path = (write_closed if is_closed else write_open)(store, catalog, capsule)
    after_save(store)
    return {"status": "restored", "thread": capsule["thread_name"], "timestamp": capsule["timestamp"], "path": path}


def last_saved(store: Store, name: str) -> Record | None:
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
    current = catalog.read_merged([here, *companions(here, versions)])
    saves = [_read_as(here.name, data) for data in Journal(store.private, "threads").versions(here.key)]
    if current in saves and here.time < _time_of(saved):
        return saved
    base = None
    if not store.is_side and saved.get("branch") == (store.here or store.repo).branch():
        committed = [_read_as(here.name, data) for data, _ in _in_git_history(store, catalog, here.name, "HEAD")]
        base = next((save for save in saves if save and save in committed), None)
    try:
        merged = merge_records(base, saved, current)
    except RecordError as error:
        raise HyphaeError(f"The last save cannot be merged with {here.file}: {error}.") from None
    if not _is_closed(saved):
        merged = {key: value for key, value in merged.items() if key not in CLOSING_FIELDS}
    return merged


def _chosen(store: Store, name: str, number: int | None) -> Record:
    if number is None and (saved := last_saved(store, name)):
        return saved
    versions = log(store, name)["versions"]
    if not 1 <= (number or 1) <= len(versions):
        raise NotFoundError(f"'{name}' has {len(versions)} version(s).", "To see them: git hyphae log", thread=name)
    return versions[(number or 1) - 1]["capsule"]


def _in_git_history(store: Store, catalog: Catalog, name: str, start: str = "--all") -> list[tuple[bytes, str]]:
    from hyphae.git.library import ObjectReader

    stem = "".join(f"\\{char}" if char in "*?[]\\" else char for char in file_stem(name))
    patterns = [f"{ACTIVE}/{stem}.y*ml", f"{HISTORY}/{stem}.y*ml", f"{HISTORY}/{stem}--closed-*"]
    paths = [f":(icase){top}{pattern}" for top in (f"{STORE}/", "") for pattern in patterns]
    paths += [f":(literal){STORE}/{version.file}" for version in catalog.named(name)]
    options = (start, "--full-history", "-m", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature")
    logged = store.repo.run("log", *options, f"--max-count={MOST_COMMITS}", "--format=%H", "--", *paths)
    commit, commit_of = "", {}
    for line in logged.text.split("\n"):
        if not line.startswith(":"):
            commit = line[:7] or commit
        elif (blob := line.split(" ")[3]).strip("0"):
            commit_of[blob] = commit  # the oldest commit that has it wins
    blobs = ObjectReader(store.repo).read(list(commit_of), MIB) if commit_of else {}
    return [(data, commit_of[blob]) for blob, data in blobs.items() if data]


def _read_as(name: str, data: bytes) -> Record | None:
    try:
        capsule = read_capsule(data, f"{file_stem(name)}.yaml")
    except RecordError:
        return None
    return capsule if name_key(capsule["thread_name"]) == name_key(name) else None


def _describe(capsule: Record) -> ThreadVersion:
    closed = _is_closed(capsule)
    return {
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
