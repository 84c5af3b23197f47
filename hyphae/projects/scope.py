"""Which project a folder belongs to. Nobody passes one: the registry and marker files decide."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.git.status import root_commit
from hyphae.git.urls import normalise_url
from hyphae.projects.identity import origin_url, project_id, project_name
from hyphae.projects.project import Project, is_within, place_at, projects_of, summarise
from hyphae.store.other_stores import remember
from hyphae.store.store import Store
from hyphae.system.paths import home_as_tilde
from hyphae.text.times import format_time, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record

MARKERS = (".hyphae-project", ".canopy-project")


class Scope:
    """A folder, as a store sees it. Inside a repo folders are named from its top, and outside by their full path."""

    def __init__(self, store: Store, repo: Repo | None, path: str) -> None:
        self.store, self.repo = store, repo
        path = os.path.realpath(path)
        if repo:
            self.folder = path[len(repo.root) + 1 :] if is_within(path, repo.root) else ""
        else:
            self.folder = path
        self.remote = home_as_tilde(normalise_url(origin_url(repo))) if repo else ""
        self.holds_store = repo is not None and repo.common_dir == store.repo.common_dir
        self.registered = projects_of(store)
        self._root_commit: str | None = None
        self.enclosing = self._enclosing()

    @property
    def project(self) -> Project | None:
        return self.enclosing[0] if self.enclosing else None

    @property
    def ids(self) -> list[str]:
        """What this project's nodes may name it. Clones that spell their remote apart may each have registered it."""
        nearest = self.project
        if nearest is None:
            ids = [project_id(self.repo, "" if self.repo else self.folder)]  # its nodes may have come before it
        else:
            twins = [
                other for other in self.enclosing if (other.folder, other.paths) == (nearest.folder, nearest.paths)
            ]
            ids = [twin.id for twin in twins]
        return ids

    @property
    def node_projects(self) -> list[str]:
        """As `ids`, with the empty one of a node that was typed into this repo's own store."""
        return [*self.ids, ""] if self.holds_store else self.ids

    def project_or_new(self) -> Project:
        """The nearest project, else the one that storing knowledge registers: the whole repo, or this folder."""
        return self.project or self.new_project("" if self.repo else self.folder)

    def required(self) -> Project:
        if self.project is None:
            raise HyphaeError(
                f"{home_as_tilde(self.path_of(self.folder))} is not in a registered project.",
                f"Put an empty {MARKERS[0]} file at the project's top, or run: {self.how_to_register()}",
            )
        return self.project

    def how_to_register(self) -> str:
        """From deep in a repo, the bare command would register only that folder."""
        top = "/".join(".." for _ in self.folder.split("/")) if self.repo and self.folder else ""
        return f"git hyphae project register {top}".rstrip()

    def exact(self) -> Project | None:
        """The project whose top this very folder is."""
        nearest = self.project
        return nearest if nearest and self._folder_of(nearest) == self.folder else None

    def reread(self) -> Scope:
        return Scope(self.store, self.repo, os.path.join(self.repo.root, self.folder) if self.repo else self.folder)

    def settle(self, project: Project, fields: Record | None = None) -> Project:
        """Write down that the project is here, unless that is known. Callers hold the store's lock."""
        place = place_at(self.store, self.path_of(self._folder_of(project) or ""))
        if fields or not project.file or place not in project.places:
            record = project.edit() | (fields or {})
            places = summarise(record, project.file)["places"]
            project = project.save({**record, "places": places if place in places else [*places, place]})
        remember(self.store)
        return project

    def note_presence(self, project: Project) -> None:
        """As `settle`, after a write that must not fail for it."""
        try:
            self.settle(project)
        except (HyphaeError, OSError) as error:
            self.store.report.notify(f"The registry was not told that {project.name} is on this machine. {error}")

    def path_of(self, folder: str) -> str:
        """A linked work tree's folders count as the main one's."""
        return os.path.normpath(os.path.join(self.repo.main_root, folder)) if self.repo else folder

    def identity(self, folder: str) -> dict[str, str]:
        """What tells another clone that it has the same project."""
        return {
            "folder": folder if self.repo else "",
            "remote": self.remote,
            "root_commit": self._first_commit(),
            "holds_store": "true" if self.holds_store else "",
        }

    def new_project(self, folder: str) -> Project:
        taken, seed = {project.id for project in self.registered}, folder
        while (new_id := project_id(self.repo, seed)) in taken:  # by a project that was remapped from this folder
            seed += "\n"
        record = {
            "id": new_id,
            "name": os.path.basename(folder) or (project_name(self.repo) if self.repo else "root"),
            "created_at": format_time(now()),
            "places": [place_at(self.store, self.path_of(folder))],
            **self.identity(folder),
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
        if project.remote and project.remote == self.remote:
            return True
        placed = self.path_of(project.folder) in project.paths
        # Repos cut from one template share a first commit, so two remotes that differ outweigh it.
        if project.root_commit and (placed or not project.remote or not self.remote) and self._first_commit():
            return project.root_commit == self._first_commit()
        return placed

    def _first_commit(self) -> str:
        if self._root_commit is None:
            self._root_commit = root_commit(self.repo) if self.repo else ""
        return self._root_commit


def scope_of(store: Store) -> Scope:
    return Scope(store, store.here, store.cwd)
