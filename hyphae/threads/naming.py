"""Which thread the user means: by a name, by the start of one, or by where they are."""

from collections.abc import Iterable

from hyphae.errors import HyphaeError
from hyphae.records.capsule import Version
from hyphae.records.names import MAX_NAME_LENGTH, check_name, name_key, with_label
from hyphae.system.files import file_id, home_as_tilde
from hyphae.text.lines import command, fits_several, one_line, some_of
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
    """The name under which the user's own thread `typed` is kept.

    A store has one thread of each name. Where another project or a colleague had it first, the user's is
    `NAME (PROJECT)` or `NAME (AUTHOR)`, and `NAME` means that. The other one can then be had by its owner's label.
    """
    ownership, plain = catalog.ownership, catalog.named(typed)[:1]
    if not plain and (owners := _by_owners_label(catalog, typed)):
        return owners.name
    # A project's name may have changed since, so any label counts once another project has the plain name.
    is_taken = any(map(ownership.is_of_another_project, plain))
    start = name_key(f"{typed} (")
    labelled = [
        version
        for version in (catalog.open_threads() if is_taken else ())
        if version.key.startswith(start) and version.key.endswith(")")
    ]
    labelled[:0] = [version for name in _labelled_names(catalog, typed) for version in catalog.named(name)[:1]]
    is_own = not any(version.co_authors or ownership.other_owner(version) for version in plain)
    candidates = filter(ownership.may_write, [*plain, *labelled] if is_own else [*labelled, *plain])
    chosen = min(candidates, key=lambda version: not version.is_open, default=None)
    return chosen.name if chosen else typed


def name_apart(catalog: Catalog, name: str) -> str:
    """A name for the user's thread, where that of another project or a colleague is called `name`."""
    names = _labelled_names(catalog, name)
    if not catalog.ownership.is_of_another_project(catalog.named(name)[0]):
        names.reverse()  # the author's first
    for labelled in names:
        if all(map(catalog.ownership.may_write, catalog.named(labelled)[:1])):
            return check_name(labelled)
    raise HyphaeError(f"Others have threads named '{name}'.", "Choose another name.")


def namesake_of(catalog: Catalog, typed: str) -> str:
    """What to type for another's open thread, if `typed` is its name and means the user's own; else empty."""
    plain = next((version for version in catalog.named(typed)[:1] if version.is_open), None)
    if not plain or name_key(full_name(catalog, typed)) == plain.key:
        return ""
    return next((with_label(plain.name, label) for label in _owners_labels(catalog, plain)), "")


def require_own(catalog: Catalog, name: str) -> None:
    """Refuse to change the thread of another project, or a colleague's that was not resumed."""
    if (versions := catalog.named(name)) and not catalog.ownership.may_write(versions[0]):
        raise not_yours(catalog, versions[0])


def not_yours(catalog: Catalog, version: Version, otherwise: str = "") -> HyphaeError:
    if catalog.ownership.is_of_another_project(version):
        way = f"To change it, run this in that project, or in {home_as_tilde(catalog.store.repo.root)}."
    else:
        name = namesake_of(catalog, version.name) or version.name
        way = f"To write in it, first run: {command('git hyphae germinate', name)}"
    owner = one_line(catalog.ownership.other_owner(version), 120)
    return HyphaeError(
        f"'{version.name}' is the thread of {owner}, so nothing was changed.", f"{otherwise} {way}".strip()
    )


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
    """In a home `NAME (api)`, `NAME (acme/api)` and one with the project's id. Then `NAME (AUTHOR)`."""
    store, labels = catalog.store, []
    if store.is_home and store.here:
        project = catalog.ownership.project
        labels = [project.name, "/".join(project.remote.split("/")[-2:]), project.ids()[0]]
    return [with_label(name, label) for label in (*labels, store.identity.author) if label]


def _owners_labels(catalog: Catalog, version: Version) -> list[str]:
    if catalog.ownership.is_of_another_project(version):
        return [version.project_name]
    return list(filter(catalog.store.identity.is_other_author, [*version.co_authors.splitlines(), version.author]))


def _by_owners_label(catalog: Catalog, typed: str) -> Version | None:
    """The thread `NAME`, for `NAME (OWNER)`."""
    for version in catalog.named(typed.rpartition(" (")[0])[:1] if typed.endswith(")") else ():
        if name_key(typed) in (name_key(with_label(version.name, one)) for one in _owners_labels(catalog, version)):
            return version
    return None
