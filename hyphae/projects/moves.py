"""project clean and remap: keep the registry true when folders go or move. Neither touches a node."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.places.other_stores import reachable_stores, remember, store_name
from hyphae.projects.commands import changed, describe, scope_at
from hyphae.projects.project import Project, is_within, place_at, summarise
from hyphae.projects.registry import Registry
from hyphae.projects.scope import Scope
from hyphae.results.knowledge import Cleaned, ProjectChanged
from hyphae.store.known_stores import known_stores, remember_store
from hyphae.store.store import Store
from hyphae.system.files import expand, home_as_tilde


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
