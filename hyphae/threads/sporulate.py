"""sporulate: save a thread."""

from __future__ import annotations

from shlex import quote

from hyphae.errors import HyphaeError
from hyphae.projects.identity import project_id, project_name
from hyphae.records.format_version import require_writable
from hyphae.records.names import check_name, name_key
from hyphae.records.secrets import has_secret, redact_fields
from hyphae.store.after_save import after_save
from hyphae.store.events import record_event
from hyphae.store.sessions import note_thread, session_id
from hyphae.store.store import Store
from hyphae.system.paths import file_id
from hyphae.threads.catalog import Catalog, companions
from hyphae.threads.fields import apply_fields, cautions, other_owner
from hyphae.threads.writing import next_time, write_open

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hyphae.records import Record
    from hyphae.results.threads import Sporulated

CLOSING_FIELDS = ("completed_at", "completed_on", "completion_summary")
BOOKKEEPING = (
    "thread_name", "timestamp", "machine", "session_id", "branch", "commit", "author", "project", "project_name",
    "created_at", "format_version", *CLOSING_FIELDS,
)  # fmt: skip


def sporulate(
    store: Store, name: str | None, fields: Mapping[str, Any], *, append: bool = False, reopen: bool = False
) -> Sporulated:
    """Change only the given fields. An empty value clears one; with `append`, text is added as new lines."""
    with store.lock:
        name = default_name(store) if name is None else check_name(name)
        if has_secret(name):
            raise HyphaeError("That name looks like a secret, and names travel as they are.", "Choose another.")
        catalog = Catalog(store, name)
        capsule = starting_point(catalog, name, reopen=reopen)
        is_new = not capsule
        require_writable(capsule, f"the thread '{name}'")
        given = {field: value for field, value in fields.items() if field not in BOOKKEEPING}
        replaced = apply_fields(store, capsule, given, append=append)
        if not capsule.get("task", "").strip() and (is_new or "task" in fields):
            raise _needs_task(catalog, name)
        redacted = redact_fields(capsule)
        capsule.setdefault("thread_name", name)
        _stamp(store, capsule, next_time(catalog, name))
        warnings = cautions(catalog, name, replaced)
        path = write_open(store, catalog, capsule)
        for warning in warnings:
            store.report.notify(warning)
        if is_new and catalog.named(name):
            earlier = f"To see its words: git hyphae log {quote(name)} --json"
            store.report.notify(
                f"An earlier '{name}' is closed, so this one starts afresh. {earlier}", routine=not append
            )
        if is_new:
            record_event(store, "begun", thread=name)
        try:
            note_thread(store, capsule["thread_name"])
        except OSError:
            pass  # the save has landed, and an error would have it made twice
    after_save(store)
    return {
        "status": "sporulated",
        "thread": capsule["thread_name"],
        "machine": store.identity.machine,
        "timestamp": capsule["timestamp"],
        "path": path,
        "redacted": redacted,
    }


def starting_point(catalog: Catalog, name: str, *, reopen: bool = False) -> Record:
    """This work tree's version, so that git's later merge drops nothing; else the newest. Empty for a fresh start."""
    versions, here = catalog.named(name), catalog.writable(name)
    if here and here[0].is_open:
        capsule = catalog.read_merged([here[0], *companions(here[0], here)])
    elif versions and (versions[0].is_open or reopen):
        capsule = catalog.read_whole(versions[0])
    elif reopen:
        raise catalog.not_found(name)
    else:
        return {}
    return {key: value for key, value in capsule.items() if key not in CLOSING_FIELDS}


def default_name(store: Store) -> str:
    """The open thread of this project and branch, else a name made of the two."""
    if not store.here:
        raise HyphaeError("Outside a project a thread needs a name.", "Run: git hyphae sporulate NAME --task ...")
    branch, threads = store.here.branch(), Catalog(store).open_threads()
    made_up = "-".join(filter(None, (project_name(store.here), branch.replace("/", "-"))))[:100]
    if any(version.key == name_key(made_up) and other_owner(store, version) for version in threads):
        made_up = f"{made_up[:90]}-{file_id(store.identity.author, project_id(store.here))[-4:]}"
    names = [version.name for version in threads if version.branch == branch and not other_owner(store, version)]
    if len(names) > 1 and name_key(made_up) not in map(name_key, names):
        raise HyphaeError(f"This branch has several threads: {', '.join(names[:10])}.", "Name one.", candidates=names)
    return names[0] if len(names) == 1 else check_name(made_up)


def _stamp(store: Store, capsule: Record, timestamp: str) -> None:
    capsule["created_at"] = capsule.get("created_at") or capsule.get("timestamp") or timestamp
    capsule.update(
        timestamp=timestamp, machine=store.identity.machine, session_id=session_id(store), author=store.identity.author
    )
    if not store.here:
        return
    project = project_id(store.here)
    # In a home store, a note added from another project does not move the thread there.
    if (
        not store.is_home
        or capsule.get("project", project) == project
        or capsule.get("project_name") == project_name(store.here)
    ):
        capsule.update(branch=store.here.branch(), commit=store.here.head)
        capsule.update(project=project, project_name=project_name(store.here))


def _needs_task(catalog: Catalog, name: str) -> HyphaeError:
    versions = catalog.named(name)
    if versions and not versions[0].is_open:
        return HyphaeError(f"'{name}' is closed.", "Add --reopen to go on with it, or --task to start afresh.")
    if versions:
        return HyphaeError("A thread's task cannot be empty.", "Give --task a new text, or leave it out.")
    missing = catalog.not_found(name)
    if missing.status != "not_found":
        return missing
    near = f" {missing.hint}" if missing.details["suggestions"] or missing.details["vanished"] else ""
    return HyphaeError(f"'{name}' is a new thread, and needs a task.", f'Add --task "what you are doing".{near}')
