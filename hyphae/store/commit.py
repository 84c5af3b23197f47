"""Hyphae's own commit: the store's known files and nothing else, made so that it can be taken back."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import Status
from hyphae.store.capsule_files import scan_capsules
from hyphae.store.layout import ACTIVE, CONTENT_FOLDERS, HISTORY, KEEP, KNOWLEDGE, STORE, in_store, is_content
from hyphae.store.store import Store
from hyphae.system.child_process import encode
from hyphae.system.files import list_folder, read_file

# githooks/post-rewrite looks for this too.
TRAILER = "Hyphae-Machine"
HIDDEN_FIX = f"git add -f {STORE}/{ACTIVE}, or keep them off your branches: git hyphae init --side"


class CapsuleCommit:
    def __init__(self, repo: Repo, branch: str, parent: str, names: list[str]) -> None:
        self.repo, self.branch, self.parent, self.names = repo, branch, parent, names
        self.id = ""
        self.paths = [f"{STORE}/{name}" for name in names]
        self._index_before = self._index_entries()

    def make(self, store: Store) -> None:
        """The index is brought along first: a crash then leaves staged capsules, which the next push carries."""
        repo, made = self.repo, ""
        repo.must("update-index", "--add", "--remove", "-z", "--stdin", stdin=encode("\0".join(self.paths) + "\0"))
        try:
            entries = self._index_entries()
            blobs = {path: entries[path].split(" ")[1] if path in entries else "" for path in self.paths}
            tree = objects.edit_tree(repo, self.parent, blobs)
            made = objects.commit_tree(
                repo, tree, self.parent, commit_message(store, self.names), terminal=store.caller.terminal
            )
            if repo.branch() != self.branch or not repo.move_ref(HEADS + self.branch, made, self.parent, "capsules").ok:
                raise HyphaeError(f"{self.branch} moved in the meantime.")
            self.id = made
        except BaseException as error:
            if not made or isinstance(error, HyphaeError):  # else it is Ctrl-C, and git goes on to move the branch
                self._restore_index()
            raise

    def take_back(self) -> bool:
        """Undo the commit and keep the files. False when the user has built on it since."""
        if not self.repo.move_ref(HEADS + self.branch, self.parent, self.id, "take back capsules").ok:
            return False
        if self.repo.branch() == self.branch:
            self._restore_index()
        return True

    def _index_entries(self) -> dict[str, str]:
        wanted = set(self.paths)
        paths = self.paths if len(wanted) <= 100 else [STORE]
        listed = self.repo.must("--literal-pathspecs", "ls-files", "--stage", "-z", "--", *paths)
        return {path: entry for entry, _, path in (field.partition("\t") for field in listed.fields) if path in wanted}

    def _restore_index(self) -> None:
        gone = f"0 {'0' * len(objects.empty_tree(self.repo))} 0"
        entries = "".join(f"{self._index_before.get(path, gone)}\t{path}\0" for path in self.paths)
        self.repo.run("update-index", "-z", "--index-info", stdin=encode(entries))


def uncommitted(store: Store, status: Status | None = None) -> list[str]:
    """The store's known files that differ from HEAD. Those that cannot be committed as things stand draw a notice."""
    if not os.path.lexists(store.folder) and status is None:
        return []
    status = status if status and status.has_untracked else Status(store.repo, STORE)
    changed = status.untracked if store.is_side else [path for path in status.dirty if path not in status.conflicted]
    names = [name for path in changed if in_store(path) and is_content(name := path[len(STORE) + 1 :])]
    if store.is_side:
        if stray := [name for name in names if name != KEEP and "/" in name]:
            store.report.notify(
                f"{STORE}/{stray[0]} is in the work tree and stays behind. To take it along: git hyphae init --side"
            )
        return []
    if is_hidden(store, status):
        store.report.notify(f"An ignore rule hides {STORE}/, so threads stay behind. Run: {HIDDEN_FIX}")
    return names


def is_hidden(store: Store, status: Status) -> bool:
    return any(_hides_content(store, path) for path in status.ignored if in_store(path))


def _hides_content(store: Store, path: str) -> bool:
    name = path[len(STORE) + 1 :].rstrip("/")
    folders = [folder for folder in CONTENT_FOLDERS if name in ("", folder)]
    inside = (f"{folder}/{file}" for folder in folders for file in list_folder(f"{store.folder}/{folder}"))
    return any(is_content(file) and file != KEEP for file in (name, *inside))


def fit_to_send(store: Store, folder: str, names: list[str]) -> list[str]:
    """Leave out, and name, each file that holds a secret or cannot be read."""
    from hyphae.records.secrets import has_secret
    from hyphae.text.decoding import decode

    unreadable = {
        f"{part}/{file}": error
        for part in {name.partition("/")[0] for name in names} & {ACTIVE, HISTORY}
        for file, error in scan_capsules(store, folder, part)[1].items()
    }
    fit = []
    for name in names:
        path, shown = f"{folder}/{name}", store.display(f"{folder}/{name}")
        try:
            if name in unreadable:
                store.report_unreadable(path, unreadable[name])
                raise unreadable[name]
            if os.path.islink(folder) or os.path.islink(os.path.dirname(path)):
                raise RecordError("it is behind a symlink, which hyphae never follows")
            data = read_file(path)
            if data is not None and name.startswith(f"{KNOWLEDGE}/"):
                from hyphae.records.node import read_node

                read_node(data, os.path.basename(name))
            if has_secret(decode(data or b"")):
                store.report.notify(f"{shown} seems to hold a secret and stays behind. Take it out, then push again.")
            else:
                fit.append(name)
        except RecordError as error:
            store.report.notify(f"{shown} stays behind ({error}). Mend it, then push again.")
    return fit


def commit_capsules(store: Store, names: list[str] | None = None) -> CapsuleCommit | None:
    """One commit on top of the HEAD that was read. None when there is nothing to commit."""
    repo = store.repo
    with store.lock:
        names = fit_to_send(store, store.folder, uncommitted(store) if names is None else names)
        if not names:
            return None
        if operation := repo.operation():
            raise HyphaeError(f"A {operation} is in progress.")
        if not (branch := repo.branch()):
            raise HyphaeError("HEAD is detached.")
        commit = CapsuleCommit(repo, branch, repo.head, names)
        commit.make(store)
        return commit


def commit_now(store: Store) -> None:
    try:
        store.repo.moved()
        commit_capsules(store)
    except HyphaeError as error:
        store.report.notify(f"Saved, but not committed: {error} It will go with the next push.")


def commit_message(store: Store, names: list[str], otherwise: str = "") -> str:
    subject = store.config.get("hyphae.message") or store.repo.config.get("hyphae.message")
    subject = subject or f"chore(hyphae): {f'save {describe_files(names)}' if names else otherwise}"
    return f"{subject}\n\n{TRAILER}: {store.identity.machine}\n"


def describe_files(names: list[str]) -> str:
    """Such as "2 threads and 1 note"."""
    from hyphae.records.names import name_from_file

    threads = {
        name_from_file(name.partition("/")[2]) for name in names if name.startswith((ACTIVE, HISTORY)) and name != KEEP
    }
    notes = sum(name.startswith("knowledge/") for name in names)
    counted = [f"{n} {noun}{'s' * (n > 1)}" for n, noun in ((len(threads), "thread"), (notes, "knowledge node")) if n]
    return " and ".join(counted) or "the store's settings"


def all_ours(repo: Repo, since: str) -> bool:
    """Whether every commit of HEAD that `since` lacks is one of hyphae's, as it made it."""
    span = f"{since}..{repo.head}" if since else repo.head
    if not repo.head or repo.must("rev-list", "-1", "--invert-grep", f"--grep=^{TRAILER}: ", span, "--").out:
        return not repo.head
    return not repo.must("rev-list", "-1", "--full-history", span, "--", ".", f":!{STORE}").out
