"""Which thread the user means: by a name, by the start of one, or by where they are."""

from __future__ import annotations

from collections.abc import Iterable

from hyphae.errors import HyphaeError
from hyphae.records.names import MAX_NAME_LENGTH, check_name, name_key
from hyphae.records.thread_version import Version
from hyphae.system.files import file_id
from hyphae.text.lines import fits_several, some_of
from hyphae.threads.catalog import Catalog


def find_thread(catalog: Catalog, typed: str) -> Version:
    """The newest version of the thread with this name, or of the one open thread whose name starts so."""
    if versions := catalog.named(full_name(catalog, typed)) or catalog.named(completed_name(catalog, typed)):
        return versions[0]
    raise catalog.not_found(typed)


def completed_name(catalog: Catalog, typed: str, others: Iterable[str] = ()) -> str:
    """The name of the one open thread that starts with `typed`, else the one among `others`; else `typed` itself.

    The user's own threads are looked at before those of colleagues and of other projects.
    """
    if not (key := name_key(typed)):
        return typed
    starting = [version for version in catalog.open_threads() if version.key.startswith(key)]
    own = [version for version in starting if not catalog.ownership.other_owner(version)]
    names = [version.name for version in own or starting]
    names = names or list({name_key(name): name for name in others if name_key(name).startswith(key)}.values())
    if len(names) > 1:
        raise fits_several(typed, "threads", names)
    return names[0] if names else typed


def full_name(catalog: Catalog, typed: str) -> str:
    """In a home store, `NAME (PROJECT)` where that is what this project's thread `NAME` is called."""
    if catalog.store.is_in_project or not catalog.store.here:
        return typed
    ownership, plain = catalog.ownership, catalog.named(typed)[:1]
    # A project's name may have changed since, so any label counts once another project has the plain name.
    is_taken = any(map(ownership.is_of_another_project, plain))
    start = name_key(f"{typed} (")
    labelled = [
        version
        for version in (catalog.open_threads() if is_taken else ())
        if version.key.startswith(start) and version.key.endswith(")")
    ]
    labelled[:0] = [version for name in _labelled_names(catalog, typed) for version in catalog.named(name)[:1]]
    own = [version for version in (*plain, *labelled) if ownership.is_in_project(version)]
    chosen = min(own, key=lambda version: not version.is_open, default=None)
    return chosen.name if chosen else typed


def name_apart(catalog: Catalog, name: str) -> str:
    """A name for this project's thread, where another project's open thread is called `name`.

    It cannot be the same name in another file, since version 0.1 merges all files of one name.
    """
    for labelled in _labelled_names(catalog, name):
        if not any(map(catalog.ownership.is_of_another_project, catalog.named(labelled)[:1])):
            return labelled
    raise HyphaeError(f"Other projects have threads named '{name}'.", "Choose another name.")


def default_name(catalog: Catalog, *, may_begin: bool = False) -> str:
    """The open thread of this project, package and branch, else a name made of those.

    Unless a thread `may_begin`, one that belongs to another package of the repo will do.
    """
    store, ownership = catalog.store, catalog.ownership
    if not store.here:
        raise HyphaeError("Outside a project a thread needs a name.", "Run: git hyphae sporulate NAME --task ...")
    branch, package, threads = store.here.branch(), ownership.package(), catalog.open_threads()
    made_up = "-".join(filter(None, (ownership.project.name, package, branch))).replace("/", "-")[:MAX_NAME_LENGTH]
    if any(version.key == name_key(made_up) and ownership.other_owner(version) for version in threads):
        made_up = f"{made_up[:90]}-{file_id(store.identity.author, ownership.project.ids()[0])[-4:]}"
    own = [version for version in threads if version.branch == branch and not ownership.other_owner(version)]
    names = [version.name for version in own if version.project_folder == package]
    if not (names or may_begin):
        names = [version.name for version in own if not (package and version.project_folder)]
    if len(names) > 1 and name_key(made_up) not in map(name_key, names):
        raise HyphaeError(f"This branch has several threads: {some_of(names, 10)}.", "Name one.", candidates=names)
    return names[0] if len(names) == 1 else check_name(made_up)


def _labelled_names(catalog: Catalog, name: str) -> list[str]:
    """`NAME (api)`, then `NAME (acme/api)`, then one with the project's id."""
    project = catalog.ownership.project
    with_owner = "/".join(project.remote.split("/")[-2:])
    labels = [label[-40:].replace("\\", "-") for label in (project.name, with_owner, project.ids()[0]) if label]
    return [f"{name[: MAX_NAME_LENGTH - len(label) - 3]} ({label})" for label in labels]
