"""sporulate: save a thread."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hyphae.errors import HyphaeError, UsageError
from hyphae.records.fields import require_writable
from hyphae.records.line_merge import ORIGINS, origins_after_save
from hyphae.records.names import check_name
from hyphae.records.thread_version import based_on
from hyphae.results.threads import Sporulated
from hyphae.store.after_save import after_save
from hyphae.store.allowed_secrets import allow_value_command, redact_for_save, text_holds_secret
from hyphae.store.events import record_event
from hyphae.store.sessions import note_thread
from hyphae.store.store import Store
from hyphae.text.lines import command, one_line
from hyphae.threads.arguments import Edits
from hyphae.threads.catalog import Catalog
from hyphae.threads.cautions import blocked_switch, cautions, way_back
from hyphae.threads.changing_fields import apply_edits
from hyphae.threads.naming import default_name, full_name, name_apart
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.threads.stamping import stamp_place, stamp_save
from hyphae.threads.writing import next_time, starting_point, write_open


def sporulate(
    store: Store,
    name: str | None,
    fields: Mapping[str, Any],
    *,
    append: bool = False,
    reopen: bool = False,
    here: bool = False,
    mend_cuts: bool = False,
) -> Sporulated:
    """Change only the given fields; see `Edits` for what they may hold. With `append`, text is added as new lines.

    `here` moves the thread to this project and branch. `mend_cuts` is for text that a cut reply may have supplied.
    """
    edits, is_nameless = Edits(fields, append=append), name is None
    with store.lock:
        catalog = Catalog(store)
        if follow_renamed_branches(store, catalog):
            catalog = Catalog(store)
        name = name_to_save(catalog, name, edits.task, is_note=append or here)
        capsule, sources = starting_point(catalog, name, reopen=reopen)
        start = sources[0] if sources else None
        require_writable(capsule, f"the thread '{name}'")
        replaced = apply_edits(store, capsule, edits, mend_cuts=mend_cuts)
        if not capsule.get("task", "").strip() and (not start or "task" in edits.values):
            raise _needs_task(catalog, name)
        name = capsule.setdefault("thread_name", name)
        redacted = redact_for_save(store, capsule, "thread", name)
        capsule.update({"based_on": based_on(sources), ORIGINS: origins_after_save(capsule)})
        stamp_save(catalog, capsule, next_time(catalog, name))
        is_note = append or (bool(edits.additions) and not replaced)
        stamp_place(catalog, capsule, start, here=here, is_note=is_note)

        undo = way_back(catalog, name, start) if start and replaced else ""
        warnings, blocked = cautions(catalog, name, start, replaced), blocked_switch(catalog, name)
        if is_nameless and "task" in replaced:
            warnings.append(_task_replaced(name, replaced["task"], undo))
        path = write_open(store, catalog, capsule)
        for warning in warnings:
            store.report.notify(warning)
        if blocked:
            store.report.notify(blocked, routine=True)
        if not start:
            _note_beginning(catalog, name, is_expected=not append)
        try:
            note_thread(store, name)
        except OSError:
            pass  # the save has landed, and an error would have it made twice
    after_save(store)
    result: Sporulated = {
        "status": "sporulated",
        "thread": name,
        "machine": store.identity.machine,
        "timestamp": capsule["timestamp"],
        "path": path,
        "redacted": redacted,
        "replaced": replaced,
    }
    if undo:
        result["undo"] = undo
    return result


def name_to_save(catalog: Catalog, typed: str | None, task: str, *, is_note: bool = False) -> str:
    """The name that a save goes under. In a home store, a task begins a thread beside another project's."""
    if typed is None:
        name = default_name(catalog, may_begin=bool(task))
    elif isinstance(typed, str):
        name = full_name(catalog, check_name(typed))
    else:
        raise UsageError("A thread's name must be text.", "Give a short one, such as retry-queue.")
    newest = next(iter(catalog.named(name)), None)
    is_taken = newest and newest.is_open and catalog.ownership.is_of_another_project(newest)
    if newest and is_taken and task and not (is_note and task == newest.task):
        apart = check_name(name_apart(catalog, name))
        told = f"The project {newest.project_name} has a thread '{name}', so this one is '{apart}'."
        catalog.store.report.notify(f"{told} In this project, '{name}' means it too.", routine=True)
        return apart
    if not newest and text_holds_secret(catalog.store, name):
        raise HyphaeError(
            "That name looks like a secret, and names travel as they are.",
            f"Choose another. If it is no secret, first run: {allow_value_command(name)}",
        )
    return name


def _note_beginning(catalog: Catalog, name: str, *, is_expected: bool) -> None:
    if catalog.named(name):
        earlier = f"To see its words: {command('git hyphae log -p', name)}"
        message = f"An earlier '{name}' is closed, so this one starts afresh. {earlier}"
        catalog.store.report.notify(message, routine=is_expected)
    record_event(catalog.store, "begun", thread=name)


def _task_replaced(name: str, task: str, undo: str) -> str:
    return (
        f"This branch had the thread '{name}', and its task '{one_line(task, 100)}' is now replaced. "
        f"A second thread needs a name of its own. To go back: {undo}"
    )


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
