"""Which project a folder belongs to, and every project that this machine's stores know, with their links."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git.repo import Repo
from hyphae.knowledge.results import Dependent
from hyphae.places.other_stores import remember
from hyphae.projects.project import Project, is_within, place_at, projects_of, summarise
from hyphae.records import Record
from hyphae.store.project_identity import ProjectIdentity, project_id
from hyphae.store.store import Store
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import fits_several
from hyphae.text.times import format_time, now

MARKERS = (".hyphae-project", ".canopy-project")


class Scope:
    """A folder and the projects around it. Inside a repo a folder is named from the top, and outside by its path."""

    def __init__(self, store: Store, repo: Repo | None, path: str) -> None:
        self.store, self.repo = store, repo
        path = os.path.realpath(path)
        if repo:
            self.folder = path[len(repo.root) + 1 :] if is_within(path, repo.root) else ""
        else:
            self.folder = path
        self.repo_identity = ProjectIdentity(repo) if repo else None
        self.holds_store = repo is not None and repo.common_dir == store.repo.common_dir
        self.registered = projects_of(store)
        self.enclosing = self._enclosing()

    @property
    def project(self) -> Project | None:
        return self.enclosing[0] if self.enclosing else None

    @property
    def repo_ids(self) -> list[str]:
        """The present and former ids of the whole repo; outside git, the id of the folder."""
        return self.repo_identity.ids() if self.repo_identity else [project_id(None, self.folder)]

    @property
    def ids(self) -> list[str]:
        """The ids under which this project is registered. Clones that spell their remote apart each give it one."""
        nearest = self.project
        if nearest is None:
            return []
        return [other.id for other in self.enclosing if (other.folder, other.paths) == (nearest.folder, nearest.paths)]

    @property
    def node_projects(self) -> list[str]:
        """The ids that this project's nodes may carry.

        Nodes can arrive before the registration that another clone made, and one typed by hand may carry no id.
        """
        top = self.project.folder if self.project else ""
        derived = self.repo_identity.ids(top) if self.repo_identity else self.repo_ids
        registered = {project.id for project in self.registered}
        unregistered = [other for other in derived if other not in registered]
        return list(dict.fromkeys([*self.ids, *unregistered, *([""] if self.holds_store else [])]))

    def foreign_project_of(self, capsule: Record) -> str:
        """In a home store, the id of a thread's project if that is not this one. Else empty."""
        named = str(capsule.get("project", ""))
        if not self.store.is_home or named in self.node_projects:
            return ""
        return "" if self.repo_identity and self.repo_identity.owns_capsule(capsule) else named

    def project_or_new(self) -> Project:
        """The nearest project, else the one that storing knowledge registers: the whole repo, or this folder."""
        return self.project or self.new_project("" if self.repo else self.folder)

    def required(self) -> Project:
        """For a command that is about this folder's project, and so cannot do without one."""
        if self.project is None:
            # From deep in a repo, the bare command would register only that folder.
            top = "/".join(".." for _ in self.folder.split("/")) if self.repo and self.folder else ""
            raise HyphaeError(
                f"{home_as_tilde(self.path_of(self.folder))} is not in a registered project.",
                f"Storing knowledge registers it. So does: git hyphae project register {top}".rstrip(),
            )
        return self.project

    def exact(self) -> Project | None:
        """The project whose top this very folder is."""
        nearest = self.project
        return nearest if nearest and self._folder_of(nearest) == self.folder else None

    def reread(self) -> Scope:
        """The same folder, with the registry as it is now."""
        return Scope(self.store, self.repo, os.path.join(self.repo.root, self.folder) if self.repo else self.folder)

    def register(self, project: Project, fields: Record | None = None) -> Project:
        """Record the project, and that it is on this machine, unless that is known. Callers hold the store's lock."""
        place = place_at(self.store, self.path_of(self._folder_of(project) or ""))
        if fields or not project.file or place not in project.places:
            record = project.edit() | (fields or {})
            places = summarise(record, project.file)["places"]
            project = project.save({**record, "places": places if place in places else [*places, place]})
        remember(self.store)
        if self.repo_identity:
            self.repo_identity.remember()
        return project

    def note_presence(self, project: Project) -> None:
        """As `register`, but a failure is only a notice, since the caller's own write has succeeded."""
        try:
            self.register(project)
        except (HyphaeError, OSError) as error:
            self.store.report.notify(f"The registry was not told that {project.name} is on this machine. {error}")

    def path_of(self, folder: str) -> str:
        """A folder's full path. In a linked work tree, that of the same folder in the main one."""
        return os.path.normpath(os.path.join(self.repo.main_root, folder)) if self.repo else folder

    def identifying_fields(self, folder: str) -> dict[str, str]:
        """The fields of a project's record by which another clone knows that it has the same project."""
        return {
            "folder": folder if self.repo else "",
            "remote": home_as_tilde(self.repo_identity.remote) if self.repo_identity else "",
            "root_commit": self.repo_identity.root_commit if self.repo_identity else "",
            "holds_store": "true" if self.holds_store else "",
        }

    def new_project(self, folder: str) -> Project:
        taken, seed = {project.id for project in self.registered}, folder
        while (new_id := project_id(self.repo, seed)) in taken:  # by a project that was remapped from this folder
            seed += "\n"
        record = {
            "id": new_id,
            "name": os.path.basename(folder) or (self.repo_identity.name if self.repo_identity else "root"),
            "created_at": format_time(now()),
            "places": [place_at(self.store, self.path_of(folder))],
            **self.identifying_fields(folder),
        }
        return Project(self.store, summarise(record, ""))

    def _enclosing(self) -> list[Project]:
        """The projects around the folder, nearest first."""
        at: dict[str | None, list[Project]] = {}
        for project in self.registered:
            at.setdefault(self._folder_of(project), []).append(project)
        folder, found = self.folder, []
        while True:
            path = os.path.join(self.repo.root, folder) if self.repo else folder
            if folder in at:
                found += at[folder]
            elif any(os.path.isfile(f"{path}/{marker}") for marker in MARKERS):
                found.append(self.new_project(folder))
            if folder == os.path.dirname(folder):
                return found
            folder = os.path.dirname(folder)

    def _folder_of(self, project: Project) -> str | None:
        """The project's top, if it is this folder or one around it."""
        if not self.repo:
            return next((path for path in project.paths if is_within(self.folder, path)), None)
        return project.folder if is_within(self.folder, project.folder) and self._is_same_repo(project) else None

    def _is_same_repo(self, project: Project) -> bool:
        if project.holds_store:
            return self.holds_store
        if not (identity := self.repo_identity):
            return False
        if identity.is_repo(project.remote, project.root_commit):
            return True
        # A repo that was registered at this very path is the same under any remote, unless its history is another.
        is_placed_here = self.path_of(project.folder) in project.paths
        return is_placed_here and (not project.root_commit or identity.root_commit in ("", project.root_commit))


def scope_of(store: Store) -> Scope:
    return Scope(store, store.here, store.cwd)


# Every project that this machine's stores know, and the links between them.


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
