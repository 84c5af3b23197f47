"""The one answer to "is this the same project?", for any clone on any machine.

A project's id is a digest of its anchor: its remote's URL, else its first commit, else its path. A clone remembers the
anchors that it has written under, so `git remote set-url` does not part it from its threads and knowledge.
"""

import os

from hyphae.git.commits import root_commit
from hyphae.git.objects import describe
from hyphae.git.remotes import is_same_place, normalise_url, remote_url
from hyphae.git.repo import Repo
from hyphae.records import Record
from hyphae.records.capsule import Version
from hyphae.store.cache import Cache
from hyphae.store.layout import PrivateFiles
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde, read_text, write_file

REMOTE_SEPARATOR = ", "
MOST_ANCHORS = 10


class ProjectIdentity:
    """The project that a repo is a clone of. Git is asked only where the remote's URL does not settle a question."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.name = project_name(repo)
        self.remote = normalise_url(origin_url(repo))
        self._anchors_file = PrivateFiles(repo).project_anchors
        self._remembered = [line for line in read_text(self._anchors_file).split("\n") if line]
        self._root_commit: str | None = None
        self._has_commit: dict[str, bool] = {}

    @property
    def root_commit(self) -> str:
        if self._root_commit is None:
            self._root_commit = root_commit(self.repo)
        return self._root_commit

    @property
    def anchors(self) -> list[str]:
        """The present anchor, then the former ones."""
        return list(dict.fromkeys([self.remote or self.root_commit or self.repo.main_root, *self._remembered]))

    @property
    def remotes(self) -> list[str]:
        """The present and former URLs, fit to be stored: with no credentials, and with `~` for the home folder."""
        return [home_as_tilde(anchor) for anchor in self.anchors if "/" in anchor and anchor != self.repo.main_root]

    def ids(self, folder: str = "") -> list[str]:
        """The id of the repo, or of a folder given from its top; then the ids that it had before."""
        return [_digest(anchor, folder) for anchor in self.anchors]

    def cached_id(self, cache: Cache) -> str:
        """The repo's present id, mostly without importing hashlib, which would be a twentieth of a save's time."""
        known: dict[str, str] = cache.load("project-ids", {})
        if (anchor := self.anchors[0]) not in known:
            known[anchor] = _digest(anchor, "")
            cache.save("project-ids", known)
        return known[anchor]

    def remember(self) -> None:
        """Note the present anchor. Call it whenever something is stored under the project's id."""
        if self.anchors[0] not in self._remembered:
            self._remembered = self.anchors[:MOST_ANCHORS]
            try:
                write_file(self._anchors_file, "".join(f"{anchor}\n" for anchor in self._remembered), durable=False)
            except OSError:
                pass  # a home store can be written while the project's git directory cannot

    def is_repo(self, remote: str, first_commit: str = "") -> bool:
        """Whether a record with this remote URL and first commit, such as a fruit's entry, means this project.

        Forks, and repos cut from one template, share a first commit. So two remotes that differ outweigh it.
        """
        if remote and any(is_same_place(remote, own) for own in self.remotes):
            return True
        return bool(first_commit) and not (remote and self.remote) and first_commit == self.root_commit

    def owns(self, version: Version) -> bool:
        """Whether a thread is this project's. One that names no project is everybody's."""
        return self._owns(version.project, version.project_name, version.project_remotes, version.commit)

    def owns_capsule(self, capsule: Record) -> bool:
        return self._owns(*(capsule.get(key, "") for key in ("project", "project_name", "project_remotes", "commit")))

    def _owns(self, project: str, name: str, remotes: str, commit: str) -> bool:
        if not project:
            return name in ("", self.name)
        if project in self.ids():
            return True
        urls = remotes.split(REMOTE_SEPARATOR) if remotes else []
        if any(map(self.is_repo, urls)):
            return True
        if self.remote and urls and _is_meaningful_here(urls[0]):
            return False
        # Version 0.1 stored no URL, and a path may differ between machines. Then the name and a shared commit decide.
        return name == self.name and self._has(commit)

    def _has(self, commit: str) -> bool:
        if commit not in self._has_commit:
            self._has_commit[commit] = commit.isalnum() and describe(self.repo, [commit])[0][1] == "commit"
        return self._has_commit[commit]


def identity_of(store: Store) -> ProjectIdentity | None:
    """The project that the user works in; None outside any repo."""
    return ProjectIdentity(store.here) if store.here else None


def project_id(repo: Repo | None, folder: str = "") -> str:
    """The present id of a folder inside `repo`, given from the repo's top; with no repo, of an absolute path."""
    return ProjectIdentity(repo).ids(folder)[0] if repo else _digest("", folder)


def project_name(repo: Repo) -> str:
    return os.path.basename(normalise_url(origin_url(repo))) or os.path.basename(repo.main_root)


def origin_url(repo: Repo) -> str:
    url = repo.config.get("remote.origin.url") or remote_url(repo)
    return os.path.normpath(os.path.join(repo.main_root, url)) if url.startswith(".") else url


def _is_meaningful_here(url: str) -> bool:
    """False for the path of a remote that only another machine has."""
    return url[:1] not in ("/", "~") or any(os.path.isdir(os.path.expanduser(url) + end) for end in ("", ".git"))


def _digest(anchor: str, folder: str) -> str:
    import hashlib

    return hashlib.sha256(f"{anchor}\n{folder}".encode("utf-8", "surrogateescape")).hexdigest()[:8]
