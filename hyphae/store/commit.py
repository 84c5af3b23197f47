"""Hyphae's own commit: the store's known files and nothing else, made so that it can be taken back."""

from __future__ import annotations

import os
from collections.abc import Collection

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.repo import HEADS, Repo
from hyphae.store.branches import note_store_trees
from hyphae.store.commit_checks import fit_to_send, uncommitted
from hyphae.store.commit_message import commit_message
from hyphae.store.layout import NOT_IN_ARCHIVES, STORE
from hyphae.store.store import Store
from hyphae.store.visibility import publishable
from hyphae.system.child_process import encode
from hyphae.system.files import remove_file, write_file


class CapsuleCommit:
    def __init__(self, repo: Repo, branch: str, parent: str, names: list[str], *, hides_store: bool) -> None:
        self.repo, self.branch, self.parent, self.names = repo, branch, parent, names
        self.id = ""
        self.paths = [f"{STORE}/{name}" for name in names]
        attributes = f"{STORE}/{NOT_IN_ARCHIVES}"
        # It is written only as it is committed: untracked, it would stop the pull that brings another machine's.
        self._attributes = f"{repo.root}/{attributes}" if hides_store and not _exists(repo, attributes) else ""
        self.paths += [attributes] if self._attributes else []
        self._index_before = self._index_entries()

    def make(self, store: Store) -> None:
        """The index is changed first: a crash then leaves staged capsules, which the next push carries."""
        repo, made = self.repo, ""
        try:
            self._stage()
            entries = self._index_entries()
            blobs = {path: entries[path].split(" ")[1] if path in entries else "" for path in self.paths}
            trees = objects.edit_folders(repo, self.parent, blobs)
            message = commit_message(store, self.names, parent=self.parent)
            made = objects.commit_tree(repo, trees[""], self.parent, message, terminal=store.caller.terminal)
            if repo.branch() != self.branch or not repo.move_ref(HEADS + self.branch, made, self.parent, "capsules").ok:
                raise HyphaeError(f"{self.branch} moved in the meantime.")
            self.id = made
        except BaseException as error:
            if not made or isinstance(error, HyphaeError):  # else it is Ctrl-C, and git goes on to move the branch
                self._restore_index()
            raise
        note_store_trees(store, {made: trees[STORE]})

    def take_back(self) -> bool:
        """Undo the commit and keep the files. False when the user has built on it since."""
        if not self.repo.move_ref(HEADS + self.branch, self.parent, self.id, "take back capsules").ok:
            return False
        if self.repo.branch() == self.branch:
            self._restore_index()
        return True

    def _stage(self) -> None:
        if self._attributes:
            write_file(self._attributes, "* export-ignore\n", durable=False)
        paths = encode("".join(f"{path}\0" for path in self.paths))
        staged = self.repo.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=paths)
        if not staged.ok:
            # Git words this failure by the line endings alone, and does not name the setting.
            is_guarded = "CRLF" in staged.err and self.repo.config.get("core.safecrlf") != "warn"
            hint = "That is core.safecrlf; to allow it, run `git config core.safecrlf warn`." if is_guarded else ""
            raise HyphaeError(f"Git could not stage them: {staged.reason}.", hint)

    def _index_entries(self) -> dict[str, str]:
        wanted = set(self.paths)
        paths = self.paths if len(wanted) <= 100 else [STORE]
        listed = self.repo.must("--literal-pathspecs", "ls-files", "--stage", "-z", "--", *paths)
        return {path: entry for entry, _, path in (field.partition("\t") for field in listed.fields) if path in wanted}

    def _restore_index(self) -> None:
        if self._attributes:
            remove_file(self._attributes)
        gone = f"0 {'0' * len(objects.empty_tree(self.repo))} 0"
        entries = "".join(f"{self._index_before.get(path, gone)}\t{path}\0" for path in self.paths)
        self.repo.run("update-index", "-z", "--index-info", stdin=encode(entries))


def _exists(repo: Repo, path: str) -> bool:
    return os.path.lexists(f"{repo.root}/{path}") or bool(repo.resolve(f"HEAD:{path}"))


def commit_capsules(store: Store, going: Collection[str] = (), names: list[str] | None = None) -> CapsuleCommit | None:
    """One commit on top of the HEAD that was read. None when there is nothing to commit.

    `going` are the branches that are being pushed, and `names` the store's uncommitted files, if they are known.
    """
    repo = store.repo
    with store.lock:
        names = fit_to_send(
            store, store.folder, publishable(store, uncommitted(store) if names is None else names, going)
        )
        if not names:
            return None
        if operation := repo.operation():
            raise HyphaeError(f"A {operation} is in progress.")
        if not (branch := repo.branch()):
            raise HyphaeError("HEAD is detached.")
        commit = CapsuleCommit(repo, branch, repo.head, names, hides_store=not store.setup.holds_other_projects)
        commit.make(store)
        return commit


def commit_now(store: Store) -> None:
    """For `hyphae.commitOnSave`. A failure is only a notice, since the save itself has worked."""
    try:
        store.repo.moved()
        commit_capsules(store, [store.repo.branch()])
    except HyphaeError as error:
        store.report.notify(f"Saved, but not committed: {error} It will go with the next push.")
