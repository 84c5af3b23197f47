"""The project commands: register, list, search, update, delete, link, clean and remap."""

import os
from collections.abc import Sequence

from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.git.repo import NoRepoError
from hyphae.knowledge.results import Cleaned, Linked, ProjectChanged, ProjectRow, Projects
from hyphae.places.other_stores import reachable_stores, remember, report_to, store_name
from hyphae.projects.project import Project, is_within, place_at, summarise
from hyphae.projects.registry import CONTAINS, MARKERS, RELATIONS, Registry, Scope
from hyphae.records import Record
from hyphae.store.allowed_secrets import redact_for_save
from hyphae.store.store import Store, known_stores, open_store, remember_store
from hyphae.system.files import expand, home_as_tilde
from hyphae.text import words

LONGEST_NAME = 100


def register_project(
    store: Store,
    path: str = "",
    *,
    name: str | None = None,
    description: str | None = None,
    tags: Sequence[str] | None = None,
) -> ProjectChanged:
    """Register a folder, in the store that the folder itself uses. Registering again keeps the id."""
    fields, redacted = _checked_fields(store, name, description, tags)
    owner = scope_at(store, path)
    with owner.store.lock:
        scope = owner.reread()
        project = scope.register(scope.exact() or scope.new_project(scope.folder), fields)
    return changed("registered", Registry(reachable_stores(store)), project, redacted)


def list_projects(store: Store, query: str = "") -> Projects:
    """All, by name; or those whose name, description, tags, path or remote hold every word of `query`."""
    registry = Registry(reachable_stores(store))
    rows = [describe(registry, project) for project in registry.projects.values()]
    rows.sort(key=lambda row: (row["name"].casefold(), row["id"]))
    terms = words.plain(query).split()
    return {"status": "projects", "projects": [row for row in rows if all(_holds(row, term) for term in terms)]}


def update_project(
    store: Store,
    project: str = "",
    *,
    name: str | None = None,
    description: str | None = None,
    tags: Sequence[str] | None = None,
) -> ProjectChanged:
    fields, redacted = _checked_fields(store, name, description, tags)
    if not fields:
        raise UsageError("There is nothing to change.", "Give --name, --description or --tag.")
    registry = Registry(reachable_stores(store))
    found = registry.find(project)
    with found.store.lock:
        found = found.save(found.edit() | fields)
    return changed("updated", registry, found, redacted)


def delete_project(store: Store, project: str) -> ProjectChanged:
    """Remove a project's entry. Its nodes stay, and belong to it again if it is registered again."""
    if not project:
        raise UsageError("Name the project to delete.", "See: git hyphae project list")
    registry = Registry(reachable_stores(store))
    found = registry.find(project)
    for entry in registry.entries:
        if entry.id == found.id and entry.file:
            with entry.store.lock:
                entry.remove()
    for marker in (f"{path}/{name}" for path in found.paths for name in MARKERS):
        if os.path.isfile(marker):
            store.report.notify(f"{home_as_tilde(marker)} still marks the folder as a project. Remove it too.")
    return changed("deleted", registry, found)


def link_projects(store: Store, from_project: str, to_project: str, relation: str, *, remove: bool = False) -> Linked:
    """Link two projects, or unlink them. The link is stored in the entry of `from_project`."""
    relation = relation.strip().lower().replace("-", "_")
    if relation == CONTAINS:
        raise HyphaeError(
            "'contains' is derived from the registered paths, and cannot be linked by hand.",
            "Register the inner folder: git hyphae project register PATH",
        )
    if relation not in RELATIONS:
        raise UsageError(f"'{relation}' is not a relation between projects.", f"Choose from: {', '.join(RELATIONS)}.")
    registry = Registry(reachable_stores(store))
    origin, target = (_find_or_marked(registry, text) for text in (from_project, to_project))
    if origin.id == target.id:
        raise HyphaeError(f"Both ends are the project {origin.name}.", "Name two different ones.")
    link = f"{relation}:{target.id}"
    if not target.file and not remove:
        with target.store.lock:
            target.save(target.edit())
        remember(target.store)
    with origin.store.lock:
        record = origin.edit()
        links = summarise(record, origin.file)["links"]
        if remove and link not in links:
            raise NotFoundError(
                f"{origin.name} has no {relation} link to {target.name}.", "See: git hyphae project list"
            )
        links = [other for other in links if other != link] if remove else list(dict.fromkeys([*links, link]))
        origin.save(record | {"links": links})
    remember(origin.store)
    return {
        "status": "unlinked" if remove else "linked",
        "from_project": origin.id,
        "to_project": target.id,
        "from_name": origin.name,
        "to_name": target.name,
        "relation": relation,
    }


def scope_at(store: Store, path: str) -> Scope:
    """A folder, with the store that it uses. A folder that has none borrows the caller's."""
    folder = expand(path, store.cwd)
    if not os.path.isdir(folder):
        raise NotFoundError(f"There is no folder {path}.", "Name the top folder of the project.")
    if folder == store.cwd:
        return Scope(store, store.here, folder)
    try:
        other = open_store(folder)
    except NoRepoError:
        return Scope(store, None, folder)
    return Scope(
        store if other.repo.common_dir == store.repo.common_dir else report_to(store, other), other.here, folder
    )


def describe(registry: Registry, project: Project) -> ProjectRow:
    scope = registry.scope
    is_current = scope.project is not None and project.id in scope.ids
    paths = [*([scope.path_of(project.folder)] if is_current and scope.repo else []), *project.paths]
    return {
        "id": project.id,
        "name": project.name,
        "description": project.summary["description"],
        "tags": project.summary["tags"],
        "path": next(filter(os.path.isdir, paths), paths[0] if paths else ""),
        "remote": project.remote,
        "folder": project.folder,
        "machines": sorted({place["machine"] for place in project.places}),
        "links": [
            {"relation": relation, "id": other.id, "title": other.name}
            for relation, other in registry.links_from(project)
        ],
        "store": store_name(project.store),
        "current": is_current,
    }


def changed(status: str, registry: Registry, project: Project, redacted: Sequence[str] = ()) -> ProjectChanged:
    return {"status": status, **describe(registry, project), "redacted": list(redacted)}


def _find_or_marked(registry: Registry, text: str) -> Project:
    """Find a project, also one that so far only a marker file in its folder declares."""
    try:
        return registry.find(text)
    except NotFoundError:
        store = registry.scope.store
        if os.path.isdir(expand(text, store.cwd)) and (marked := scope_at(store, text).exact()):
            return marked
        raise


def _holds(row: ProjectRow, term: str) -> bool:
    text = words.plain(" ".join([row["id"], row["name"], row["description"], *row["tags"]]))
    # Of a path, only the end says anything about the project.
    places = words.plain(
        f"{row['path']} {row['remote']}" if "/" in term else f"{os.path.basename(row['path'])} {row['folder']}"
    )
    return term in text or term in places or words.position_of(term, text) >= 0


def _checked_fields(
    store: Store, name: str | None, description: str | None, tags: Sequence[str] | None
) -> tuple[Record, list[str]]:
    fields: Record = {}
    if name is not None:
        fields["name"] = " ".join(home_as_tilde(name).split())
        if not 0 < len(fields["name"]) <= LONGEST_NAME:
            raise UsageError(f"A project's name has 1 to {LONGEST_NAME} characters.", "Put details in --description.")
    if description is not None:
        fields["description"] = home_as_tilde(description.strip())
    if tags is not None:
        fields["tags"] = words.clean_tags(map(home_as_tilde, tags))
    return fields, redact_for_save(store, fields)


# project clean and remap: keep the registry true when folders go or move. Neither touches a node.


def clean_projects(store: Store) -> Cleaned:
    """Forget this machine's folders that are gone, and the projects that no machine has any more."""
    registry = Registry(reachable_stores(store))
    result: Cleaned = {"status": "cleaned", "removed": [], "kept_elsewhere": [], "forgotten_stores": []}
    for project in registry.entries:
        if not project.file or not any(map(project.is_here, project.places)) or _still_exists(project):
            continue
        with project.store.lock:
            record = project.edit()
            places = [place for place in summarise(record, project.file)["places"] if not project.is_here(place)]
            if places:
                project.save(record | {"places": places})
            else:
                project.remove()
        (result["kept_elsewhere"] if places else result["removed"]).append(describe(registry, project))
    for root in known_stores():
        if not os.path.isdir(root):
            remember_store(root, forget=True)
            result["forgotten_stores"].append(home_as_tilde(root))
    return result


def remap_project(store: Store, project: str, path: str = "") -> ProjectChanged:
    """Record that a project has moved to `path`. It keeps its id, and so its knowledge."""
    target = scope_at(store, path)
    remember(target.store)  # it may have moved along with the project
    registry = Registry(reachable_stores(store))
    wanted = registry.find(project)
    with target.store.lock:
        target = target.reread()
        moved = next((entry for entry in target.registered if entry.id == wanted.id), None)
        if moved is None:
            raise HyphaeError(
                f"{wanted.name} is kept in the store in {store_name(wanted.store)}, and that folder uses another.",
                "Knowledge is never copied between stores. Set hyphae.home there, or register the folder afresh.",
            )
        if (taken := target.exact()) and taken.file and taken.id != moved.id:
            raise HyphaeError(
                f"That folder is registered as {taken.name} ({taken.id}).",
                f"First run: git hyphae project delete {taken.id}",
            )
        for inner in target.registered:
            if moved.contains(inner) and (rest := _folder_within(inner, moved)):
                folder = os.path.join(target.folder, rest)
                if inner.repo_key == moved.repo_key and os.path.isdir(target.path_of(folder)):
                    _move(inner, target, folder)
                elif not _still_exists(inner) and os.path.isdir(target.path_of(folder)):
                    _move(inner, target, folder, own_repo=True)
        moved = _move(moved, target, target.folder)
    return changed("remapped", Registry(registry.stores), moved)


def _still_exists(project: Project) -> bool:
    """Whether the project's folder is on this machine, in any work tree."""
    trees = project.store.repo.work_trees() if project.holds_store and project.paths else []
    in_trees = [tree + project.paths[0][len(trees[0]) :] for tree in trees if is_within(project.paths[0], trees[0])]
    return any(map(os.path.isdir, project.paths + in_trees))


def _folder_within(inner: Project, outer: Project) -> str:
    """The relative path from the outer project's top to the inner one's; empty if it is not inside."""
    if inner.repo_key and inner.repo_key == outer.repo_key:
        pairs = [(f"/{inner.folder}", f"/{outer.folder}")]
    else:
        pairs = [(path, top) for path in inner.paths for top in outer.paths if is_within(path, top)]
    rest = os.path.relpath(*pairs[0]) if pairs else ""
    return "" if rest.startswith("..") else rest


def _move(project: Project, target: Scope, folder: str, *, own_repo: bool = False) -> Project:
    """Record the project's new folder. One that has a repo of its own keeps its remote and first commit."""
    place = place_at(target.store, target.path_of(folder))
    record = project.edit()
    kept = [
        other
        for other in summarise(record, project.file)["places"]
        if not project.is_here(other) or (other != place and target.repo and os.path.isdir(expand(other["path"])))
    ]
    record |= {"places": [*kept, place], **({} if own_repo else target.identifying_fields(folder))}
    return project.save({key: value for key, value in record.items() if value})
