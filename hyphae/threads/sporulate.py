"""sporulate: save a thread."""

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from hyphae.errors import HyphaeError, RecordError, UsageError
from hyphae.git import objects
from hyphae.git.history.branches import checked_out, default_branch
from hyphae.git.repo import HEADS, Repo
from hyphae.records import COMMENTS, Record
from hyphae.records.capsule import Version, based_on, read_fields, save_id
from hyphae.records.fields import BOOKKEEPING, TEXT_FIELDS, require_writable
from hyphae.records.merge import MERGED_FROM, ORIGINS, merge_records, origins_after_save
from hyphae.records.names import check_name, name_key
from hyphae.records.writer import write_document
from hyphae.results import Sporulated
from hyphae.store.allowed_secrets import allow_value_command, redact_for_save, text_holds_secret
from hyphae.store.commit import after_save, merging_command
from hyphae.store.events import record_event
from hyphae.store.layout import STORE
from hyphae.store.project_identity import REMOTE_SEPARATOR
from hyphae.store.sessions import note_thread
from hyphae.store.store import Store
from hyphae.store.visibility import has_landed, private_places
from hyphae.system.child_process import run_attached
from hyphae.system.files import home_as_tilde, read_file, remove_file, write_file
from hyphae.text.lines import command, one_line, shell_word
from hyphae.threads.catalog import Catalog, holding_branch
from hyphae.threads.naming import default_name, full_name, name_apart, namesake_of, not_yours
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.threads.writing import Edits, apply_edits, last_save_time, next_time, stamp_save, starting_point, write_open

if TYPE_CHECKING:
    from hyphae.threads.shipping import Shipping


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
        name = name_to_save(catalog, name, edits.task, reopen=reopen, here=here)
        capsule, sources = starting_point(catalog, name, reopen=reopen)
        start = sources[0] if sources else None
        require_writable(capsule, f"the thread '{name}'")
        replaced = apply_edits(store, capsule, edits, mend_cuts=mend_cuts)
        if not capsule.get("task", "").strip() and (not start or "task" in edits.values):
            raise _needs_task(catalog, name)
        name = capsule.setdefault("thread_name", name)
        redacted = redact_for_save(store, capsule, "thread", name)
        capsule.update({"based_on": based_on(sources, catalog.named(name)), ORIGINS: origins_after_save(capsule)})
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


def name_to_save(catalog: Catalog, typed: str | None, task: str, *, reopen: bool = False, here: bool = False) -> str:
    """The name that a save goes under. Beside the thread of another project or a colleague, a task begins a new one."""
    if typed is None:
        name = default_name(catalog, may_begin=bool(task))
    elif isinstance(typed, str):
        name = full_name(catalog, check_name(typed))
    else:
        raise UsageError("A thread's name must be text.", "Give a short one, such as retry-queue.")
    ownership, newest = catalog.ownership, next(iter(catalog.named(name)), None)
    if newest and (newest.is_open or reopen) and not ownership.may_write(newest):
        if here and task in ("", newest.task) and not catalog.store.identity.is_other_author(newest.author):
            return name  # the user moves it to this project
        if reopen or not task or (typed and name_key(typed.strip()) != newest.key):
            raise not_yours(catalog, newest, "To begin one of your own, give it a task.")
        apart = name_apart(catalog, name)
        told = f"'{name}' is the thread of {ownership.other_owner(newest)}, so this one is '{apart}'."
        catalog.store.report.notify(f"{told} Here, '{name}' means it too.", routine=True)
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


# What someone who saves a thread may not know about it.


MOST_BRANCHES = 20


def cautions(catalog: Catalog, name: str, start: Version | None, replaced: Collection[str]) -> list[str]:
    """For a save that is about to be written. `start` is the version that it was made from."""
    store, versions = catalog.store, catalog.named(name)
    log, said = command("git hyphae log", name), []
    if last_save_time(store, name) > max((version.time for version in versions), default=0):
        said.append(f"The save of '{name}' before this one was gone. To see it: {log}")
    if not (start and start.is_open):
        return said
    newest = versions[0]
    if not newest.is_open:
        said.append(f"'{name}' was closed. This save opens it again, from the older copy on this branch.")
    elif newest.stamp != start.stamp and (branch := holding_branch(store, newest)):
        can_merge = store.is_home or branch == store.repo.branch()
        merging = f"Run: {merging_command(store)}" if can_merge else "A merge keeps both."
        said.append(f"This save lacks a newer version of '{name}', from {newest.machine} on {branch}. {merging}")
    if replaced and (owner := catalog.ownership.other_owner(start)):
        said.append(f"This replaced {', '.join(replaced)} in the thread of {owner}. To see the earlier text: {log}")
    return said


def way_back(catalog: Catalog, name: str, start: Version) -> str:
    """The command that undoes a save which is about to be written."""
    is_latest = start.time >= max(catalog.named(name)[0].time, last_save_time(catalog.store, name))
    return restore_command(name, start.time) if is_latest else command("git hyphae log -p", name)


def restore_command(name: str, time: int) -> str:
    return command(f"git hyphae restore --id {save_id(time)}", name)


def blocked_switch(catalog: Catalog, name: str) -> str:
    """A warning, for the save that turns a committed capsule into a changed file which another branch lacks."""
    store, repo = catalog.store, catalog.store.repo
    if not store.setup.rides_branches or repo.config.flag("hyphae.commitonsave"):
        return ""
    here = next((version for version in catalog.writable(name) if version.folder and not version.closed_at), None)
    others = [ref[len(HEADS) :] for ref, tip in repo.refs().items() if ref.startswith(HEADS) and tip != repo.head]
    if not (here and others and repo.head):
        return ""
    others = sorted(others, key=default_branch(repo).__ne__)[:MOST_BRANCHES]
    tips = [repo.head, *(repo.refs()[HEADS + branch] for branch in others)]
    committed, *blobs = (blob for blob, _, _ in objects.describe(repo, [f"{tip}:{STORE}/{here.file}" for tip in tips]))
    differing = [branch for branch, blob in zip(others, blobs, strict=True) if blob != committed]
    if not differing or committed != objects.object_id(repo, catalog.content(here)):
        return ""
    return (
        f"Git will refuse to switch to {differing[0]} until this save is pushed or committed. To avoid that, "
        "run git config hyphae.commitOnSave true, or keep threads off your branches with: git hyphae init --side"
    )


# sporulate --edit: write a thread's fields in git's editor.


def edit_thread(
    store: Store, name: str | None, given: Mapping[str, Any], *, reopen: bool = False, here: bool = False
) -> Sporulated:
    """The user's changes are merged with any save that was made while the editor was open."""
    catalog = Catalog(store)
    # The task may yet be typed in the editor, so another's thread of this name is no reason to refuse.
    task = str(given.get("task", "" if here else "to be typed"))
    name = name_to_save(catalog, name, task if name else str(given.get("task", "")), reopen=reopen, here=here)
    unambiguous = namesake_of(catalog, name) or name
    before = _editable(catalog, name, reopen)
    editor = store.repo.run("var", "GIT_EDITOR")
    if not editor.ok:
        raise HyphaeError("Git has no editor to start.", "Set EDITOR, or run: git config core.editor nano")
    file = f"{store.private.editor_files}/{os.urandom(4).hex()}.yaml"
    write_file(file, write_document({**before, **given}), 0o600)
    try:
        edited = _run_editor(editor.text, file)
        with store.lock:
            store.repo.moved()
            present = _editable(Catalog(store), name, reopen)
            # A thread that was closed or removed meanwhile begins afresh, with all that the user has before them.
            after = merge_records(before, edited, present) if present["task"] and present != before else edited
            changes = {key: after.get(key, "") for key in present | after if after.get(key, "") != present.get(key, "")}
            result = sporulate(store, unambiguous, changes, reopen=reopen, here=here)
    except HyphaeError as error:
        again = f"{command('git hyphae sporulate --stdin', name)} < {shell_word(home_as_tilde(file))}"
        raise HyphaeError(error.message, f"Nothing was saved. Mend your text, then: {again}") from None
    remove_file(file)
    return result


def _editable(catalog: Catalog, name: str, reopen: bool) -> Record:
    capsule, _ = starting_point(catalog, name, reopen=reopen)
    return dict.fromkeys(TEXT_FIELDS, "") | _without_bookkeeping(capsule)


def _run_editor(editor: str, file: str) -> Record:
    if run_attached(["sh", "-c", f'{editor} "$@"', editor, file], dict(os.environ)):
        raise HyphaeError("The editor failed.")
    try:
        fields = read_fields(read_file(file) or b"")
    except RecordError as error:
        raise HyphaeError(f"The text cannot be read ({error}).") from None
    if not fields.keys() - {COMMENTS}:
        raise HyphaeError("The text is empty.")
    return _without_bookkeeping(fields)


def _without_bookkeeping(capsule: Record) -> Record:
    return {key: value for key, value in capsule.items() if key not in BOOKKEEPING}


# To which project and branch the thread belongs.


def stamp_place(catalog: Catalog, capsule: Record, start: Version | None, *, here: bool, is_note: bool) -> None:
    """A new or reopened thread belongs `here`. A save that `is_note` only adds lines, and never moves a thread."""
    move = here or not (start and start.is_open)
    store, repo = catalog.store, catalog.store.here
    if not repo:
        return
    project = catalog.ownership.project
    if start and not move and not catalog.ownership.is_in_project(start):
        return
    project.remember()
    capsule.update(project=project.cached_id(store.cache), project_name=project.name)
    if store.is_home:
        urls = [*project.remotes, *([] if move else capsule.get("project_remotes", "").split(REMOTE_SEPARATOR))]
        capsule["project_remotes"] = REMOTE_SEPARATOR.join(list(dict.fromkeys(filter(None, urls)))[:5])
    if move:
        capsule["project_folder"] = catalog.ownership.package()
    if start and not here and (capsule.get(MERGED_FROM) or not repo.branch() or capsule.get("branch") != repo.branch()):
        _move_if_free(catalog, repo, capsule, start, is_note=is_note)
    else:
        capsule.update({"branch": checked_out(repo), "commit": repo.head, MERGED_FROM: ""})


def _move_if_free(catalog: Catalog, repo: Repo, capsule: Record, start: Version, *, is_note: bool) -> None:
    """A thread leaves an unpushed place only with that place's work. Else a move would publish its lines."""
    from hyphae.threads.shipping import Shipping

    store, shipping = catalog.store, Shipping(catalog.store, catalog.ownership)
    saved = Version(vars(start) | {key: capsule.get(key, "") for key in ("branch", "commit", MERGED_FROM)}, start.file)
    private = private_places(store, [saved], shipping.defaults)
    elsewhere = [place for place in private if not _is_here(shipping, place)]
    is_kept = (
        saved.is_open and saved.branch not in ("", repo.branch()) and _keeps_branch(catalog, shipping, saved, is_note)
    )
    if not is_kept and saved not in elsewhere:
        capsule.update(branch=checked_out(repo), commit=repo.head)
        private = elsewhere
    capsule[MERGED_FROM] = "\n".join(f"{place.branch}:{place.commit}" for place in private if place is not saved)
    moving = f"To move it here: {command('git hyphae sporulate --here', capsule['thread_name'])}"
    if is_kept and repo.branch() and not is_note:
        store.report.notify(f"The thread stays with its branch {saved.branch}. {moving}", routine=True)
    elif elsewhere and not is_kept:
        unpushed = elsewhere[0].branch or f"the commit {elsewhere[0].commit[:7]}"
        store.report.notify(
            f"The thread stays private, since it was saved on {unpushed}, which is not pushed. {moving}"
        )


def _is_here(shipping: "Shipping", place: Version) -> bool:
    """Whether the work of a place has gone on in this branch, or has reached the default one."""
    repo = shipping.repo
    if not place.branch:
        return repo.is_ancestor(place.commit, repo.head)
    if place.branch == checked_out(repo) or has_landed(shipping.store, place, [repo.head]):
        return True
    return _is_stacked_on(shipping, place.branch) or shipping.of_thread(place).is_in_base


def _keeps_branch(catalog: Catalog, shipping: "Shipping", start: Version, is_note: bool) -> bool:
    """A thread keeps its branch while that exists, unless its work has gone on in a branch that was cut from it.

    A branch that has a thread of its own is other work, such as the next pull request of a stack.
    """
    repo, branch = shipping.repo, start.branch
    is_from_elsewhere = catalog.store.identity.is_elsewhere(start.machine, start.author)
    if not shipping.exists(branch, start.written_at if is_from_elsewhere else 0):
        return False
    if is_note or not repo.branch() or repo.branch() in shipping.defaults:
        return True
    if branch in shipping.defaults:
        return False
    on_this_branch = (version for version in catalog.open_threads() if version.branch == repo.branch())
    if any(version.key != start.key and catalog.ownership.is_in_project(version) for version in on_this_branch):
        return True
    return not _is_stacked_on(shipping, branch)


def _is_stacked_on(shipping: "Shipping", branch: str) -> bool:
    repo, tip = shipping.repo, next(iter(shipping.tips_of(branch).values()), "")
    if not tip or repo.branch() in shipping.defaults or not repo.is_ancestor(tip, repo.head):
        return False
    return not any(repo.is_ancestor(tip, base.commit) for base in shipping.bases)
