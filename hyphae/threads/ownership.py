"""Whose a thread is: which author's, which project's in a home store, and which package's in a monorepo."""

from __future__ import annotations

import os

from hyphae.records.thread_version import Version
from hyphae.store.project_identity import ProjectIdentity
from hyphae.store.store import Store


class Ownership:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._project: ProjectIdentity | None = None
        self._answers: dict[tuple[str, ...], bool] = {}

    @property
    def project(self) -> ProjectIdentity:
        """The project that the user works in. There is none outside a repo."""
        if self._project is None:
            from hyphae.store.project_identity import ProjectIdentity

            assert self.store.here
            self._project = ProjectIdentity(self.store.here)
        return self._project

    def is_in_project(self, version: Version) -> bool:
        """Whether a thread belongs to the project that the user works in."""
        if self.store.is_in_project or not self.store.here:
            return self.store.is_in_project
        question = (version.project, version.project_name, version.project_remotes)
        if not self._answers.get(question):
            self._answers[question] = self.project.owns(version)
        return self._answers[question]

    def is_of_another_project(self, version: Version) -> bool:
        return bool(self.store.here) and not self.is_in_project(version)

    def other_owner(self, version: Version) -> str:
        """The colleague, or in a home the other project, whose thread this is; empty when it is one's own."""
        if self.store.identity.is_other_author(version.author):
            return version.author
        return f"the project {version.project_name}" if self.is_of_another_project(version) else ""

    def ids_in_store(self) -> list[str]:
        """What tells this project's records from others', the present id first. Only a home store needs one."""
        return [""] if self.store.is_in_project else self.project.ids()

    def package(self) -> str:
        """The folder of the registered package that the user is in, from the repo's top; empty for the whole repo."""
        store = self.store
        if not store.here or os.path.realpath(store.cwd) == store.here.root:
            return ""
        from hyphae.projects.scope import scope_of

        nearest = scope_of(store).project
        return nearest.folder if nearest else ""
