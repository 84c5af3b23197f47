"""Every project that this machine's stores know, and the links between them."""

from __future__ import annotations

import os

from hyphae.errors import NotFoundError
from hyphae.projects.project import Project, projects_of
from hyphae.projects.scope import scope_of
from hyphae.results.knowledge import Dependent
from hyphae.store.store import Store
from hyphae.system.files import expand
from hyphae.text.lines import fits_several

DEPENDS_ON, CONTAINS, INHERITED = "depends_on", "contains", "inherited:contains"
RELATIONS = (DEPENDS_ON, "complements", "extends", "publishes", "relates_to")
# Linked projects are read in this order: those whose knowledge matters most come first.
BY_CLOSENESS = (DEPENDS_ON, INHERITED, "extends", "complements", "publishes", CONTAINS, "relates_to")


class Registry:
    def __init__(self, stores: list[Store]) -> None:
        """The first store is the caller's, and its entry counts where two clones hold one project."""
        self.stores = stores
        self.scope = scope_of(stores[0])
        self.entries = [*self.scope.registered, *(marked for marked in self.scope.enclosing if not marked.file)]
        self.entries += [project for store in stores[1:] for project in projects_of(store)]
        self.projects: dict[str, Project] = {}
        for project in self.entries:
            self.projects.setdefault(project.id, project)

    def name_of(self, project_id: str) -> str:
        return self.projects[project_id].name if project_id in self.projects else ""

    def find(self, text: str) -> Project:
        """By id, name, path or the start of an id. An empty text, like `.`, is the project of the caller's folder."""
        if text in ("", "."):
            return self.scope.required()
        if text in self.projects:
            return self.projects[text]
        path = os.path.realpath(expand(text.replace("\0", ""), self.scope.store.cwd))
        if (here := self.scope.repo) and f"{path}/".startswith(f"{here.root}/"):
            path = here.main_root + path[len(here.root) :]
        projects = self.projects.values()
        found = (
            [project for project in projects if project.name.casefold() == text.casefold()]
            or [project for project in self.entries if path in project.paths][:1]
            or [project for project in projects if project.id.startswith(text.lower())]
        )
        if len(found) > 1:
            labels = [f"{project.id} ({project.name})" for project in found]
            raise fits_several(text, "projects", [project.id for project in found], labels=labels, hint="Give the id.")
        if not found:
            raise NotFoundError(
                f"There is no project '{text}'.", "See: git hyphae project list, or: git hyphae project register PATH"
            )
        return found[0]

    def links_from(self, project: Project) -> list[tuple[str, Project]]:
        """The project's links to projects that still exist, then a `contains` for each project directly inside it."""
        links = [(relation, self.projects[to]) for relation, to in project.links if to in self.projects]
        inside = [other for other in self.projects.values() if project.contains(other)]
        return links + [(CONTAINS, other) for other in inside if not any(outer.contains(other) for outer in inside)]

    def links_to(self, project: Project) -> list[tuple[str, Project]]:
        projects = self.projects.values()
        links = [(relation, other) for other in projects for relation, to in other.links if to == project.id]
        around = [other for other in projects if other.contains(project)]
        return links + [(CONTAINS, other) for other in around if not any(other.contains(inner) for inner in around)]

    def linked(self) -> dict[str, str]:
        """The projects whose knowledge a read from here follows, closest first, each with the relation."""
        current = self.scope.project
        if current is None:
            return {}
        own = self.scope.ids
        links = [link for project_id in own for link in self.projects[project_id].links]
        for other in self.projects.values():
            if other.contains(current):
                links.append((INHERITED, other.id))
            elif current.contains(other):
                links.append((CONTAINS, other.id))
        linked: dict[str, str] = {}
        for relation, to in sorted(links, key=lambda link: (*BY_CLOSENESS, link[0]).index(link[0])):
            if to in self.projects and to not in own:
                linked.setdefault(to, relation)
        return linked

    def dependents(self) -> list[Dependent]:
        own = self.scope.ids
        return [
            {"id": other.id, "name": other.name, "relation": DEPENDS_ON}
            for other in self.projects.values()
            if any((DEPENDS_ON, project_id) in other.links for project_id in own)
        ]
