"""Tell parallel agents of each other: who else on this machine has this thread in hand, or edits the same files."""

import os
from collections.abc import Iterable

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.git.status import STATUS_SECONDS, Status
from hyphae.knowledge.results import LiveSession
from hyphae.records.capsule import Version
from hyphae.records.fields import as_items
from hyphae.records.names import name_key
from hyphae.sessions.live import live_sessions
from hyphae.store.layout import in_store
from hyphae.store.sessions import known_sessions
from hyphae.store.store import Store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import one_line, some_of
from hyphae.threads.catalog import Catalog

MOST_NOTICES = 3


def warn_of_neighbours(store: Store, thread_name: str, files: Iterable[str] = ()) -> None:
    """Notify of other sessions and work trees that are busy with this thread or its files. It never fails.

    `files` are paths from the repo's top, beyond the thread's own `relevant_files`.
    """
    if not store.here or not store.may_have_neighbours:
        return
    try:
        for notice in _Neighbours(store, store.here, thread_name).notices(files)[:MOST_NOTICES]:
            store.report.notify(notice)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"Other work trees and sessions were not looked at. {error}")


class _Neighbours:
    def __init__(self, store: Store, here: Repo, thread_name: str) -> None:
        self.store, self.here, self.name, self.key = store, here, one_line(thread_name, 100), name_key(thread_name)
        self.sessions = self._other_sessions()
        roots = [root for root in here.work_trees() if root != here.root]
        opened = in_parallel(here.linked, roots, STATUS_SECONDS)
        self.work_trees = [repo for repo in opened if isinstance(repo, Repo)]

    def notices(self, files: Iterable[str]) -> list[str]:
        if not (self.sessions or self.work_trees):
            return []
        catalog = Catalog(self.store)
        threads = {version.key: version for version in catalog.open_threads()}
        thread = threads.get(self.key)
        own_files = {*files, *(_files_of(catalog, thread) if thread else ())}
        return [*self._with_this_thread(thread), *self._with_these_files(catalog, threads, own_files)]

    def _with_this_thread(self, thread: Version | None) -> list[str]:
        holders = [session for session in self.sessions if name_key(session["thread"]) == self.key]
        places = [_describe(session) for session in holders]
        folders = {os.path.realpath(expand(session["folder"])) for session in holders}
        for repo in self.work_trees:
            is_on_its_branch = thread and thread.branch and repo.branch() == thread.branch
            if is_on_its_branch and repo.root not in folders:
                places.append(f"the work tree {home_as_tilde(repo.root)}")
        return [f"The thread '{self.name}' is also live in {some_of(places, 3)}."] if places else []

    def _with_these_files(self, catalog: Catalog, threads: dict[str, Version], named_files: set[str]) -> list[str]:
        """A session that shares this work tree shares its uncommitted files, so there only named files count."""
        edited = self._edited_files()
        files = named_files | edited.pop(self.here.root, set())
        found = []
        for repo in self.work_trees:
            on_it = [thread for thread in threads.values() if thread.branch and thread.branch == repo.branch()]
            if any(thread.key == self.key for thread in on_it):
                continue  # it has been named already
            theirs = edited.get(repo.root, set()).union(*(_files_of(catalog, thread) for thread in on_it[:3]))
            named = f" (thread {some_of([thread.name for thread in on_it], 2)})" if on_it else ""
            found.append((files & theirs, f"the work tree {home_as_tilde(repo.root)}{named}"))
        for session in self.sessions:
            thread = threads.get(name_key(session["thread"]))
            is_named = thread and any(thread.branch == repo.branch() for repo in self.work_trees)
            if thread and thread.key != self.key and not is_named:
                place = f"{_describe(session)} (thread {one_line(thread.name, 100)})"
                found.append((named_files & _files_of(catalog, thread), place))
        return [f"Also being worked on in {place}: {some_of(sorted(shared))}." for shared, place in found if shared]

    def _edited_files(self) -> dict[str, set[str]]:
        """The uncommitted files of each work tree, this one included."""
        repos = [self.here, *self.work_trees] if self.work_trees else []
        statuses = in_parallel(Status, repos, STATUS_SECONDS + 0.5)
        return {
            repo.root: {path for path in status.dirty if not in_store(path)}
            for repo, status in zip(repos, statuses, strict=True)
            if isinstance(status, Status)
        }

    def _other_sessions(self) -> list[LiveSession]:
        if not any(isinstance(facts, dict) and facts.get("thread") for facts in known_sessions(self.store).values()):
            return []
        return [session for session in live_sessions([self.store]) if session["thread"] and not session["current"]]


def _describe(session: LiveSession) -> str:
    host = f"{session['host']} " if session["host"] else ""
    return one_line(f"the {host}session {session['id'][:8]} at {session['folder']}", 200)


def _files_of(catalog: Catalog, thread: Version) -> set[str]:
    lines = catalog.read(thread).get("relevant_files", "").split("\n")
    return {item.removeprefix("./") for line in lines for item in as_items(line)}
