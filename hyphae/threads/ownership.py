"""Whose a thread is: which author's, which project's in a home store, and which package's in a monorepo."""

import os
from functools import cached_property

from hyphae.errors import RecordError
from hyphae.records.capsule import Version, summarise_file
from hyphae.store.journal import Journal
from hyphae.store.project_identity import ProjectIdentity
from hyphae.store.seen import Saw
from hyphae.store.store import Store


class Ownership:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._answers: dict[tuple[str, ...], bool] = {}

    @cached_property
    def project(self) -> ProjectIdentity:
        """The project that the user works in. There is none outside a repo."""
        assert self.store.here
        return ProjectIdentity(self.store.here)

    @cached_property
    def _serves_as_home(self) -> bool:
        return os.path.exists(self.store.private.home_users)

    def is_in_project(self, version: Version) -> bool:
        """Whether a thread belongs to the repo that the user works in, so that its branch is one of that repo's."""
        if not self.store.here:
            return False
        # The repo may be a home itself. Only a thread that was saved to a home names its project's remotes.
        if not (self.store.is_home or self._serves_as_home or version.project_remotes):
            return True
        question = (version.project, version.project_name, version.project_remotes)
        if not self._answers.get(question):
            self._answers[question] = self.project.owns(version)
        return self._answers[question]

    def is_of_another_project(self, version: Version) -> bool:
        """Never in the home itself or outside any repo, from where every project's threads are in reach."""
        return self.store.is_home and bool(self.store.here) and not self.is_in_project(version)

    def other_owner(self, version: Version) -> str:
        """The colleague, or in a home the other project, whose thread this is; empty when it is one's own."""
        if self.is_of_another_project(version):
            return f"the project {version.project_name}"
        return version.author if self.store.identity.is_other_author(version.author) else ""

    def may_write(self, version: Version) -> bool:
        """Whether a name may mean this thread in a save. A colleague's must have been resumed, or written in before."""
        if self.is_of_another_project(version):
            return False
        identity = self.store.identity
        if not identity.is_other_author(version.author) or identity.author in version.co_authors.split("\n"):
            return True
        # What was done before the thread began was done to an earlier one of its name.
        marks = (mark.rpartition(" ") for mark in self.store.seen.marks(Saw.GERMINATED))
        times = [stamp.rpartition("-")[0] for key, _, stamp in marks if key == version.key]
        if any(time.isdecimal() and int(time) >= version.created_at for time in times):
            return True
        saves = Journal(self.store.private, "threads").versions(version.key)
        return any(_is_save_in(version, data, identity.author) for data in saves)

    def ids_in_store(self) -> list[str]:
        """What tells this project's records from others', the present id first. Only a home store needs one."""
        return [""] if self.store.is_in_project else self.project.ids()

    def package(self) -> str:
        """The folder of the registered package that the user is in, from the repo's top; empty for the whole repo."""
        store = self.store
        if not store.here or os.path.realpath(store.cwd) == store.here.root:
            return ""
        from hyphae.projects.registry import scope_of

        nearest = scope_of(store).project
        return nearest.folder if nearest else ""


def _is_save_in(version: Version, data: bytes, author: str) -> bool:
    """Whether a capsule from the journal is a save by `author` in the same thread as `version`."""
    try:
        saved = summarise_file(data, version.file)
    except RecordError:
        return False
    return bool(saved["created_at"] == version.created_at and saved.get("author") == author)
