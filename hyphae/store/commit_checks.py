"""Which of the store's files are waiting to travel, and which of those may."""

from __future__ import annotations

import os

from hyphae.errors import RecordError
from hyphae.git.status import STATUS_SECONDS, Status
from hyphae.store.capsule_files import scan_capsules
from hyphae.store.layout import ACTIVE, CONTENT_FOLDERS, HISTORY, KEEP, KNOWLEDGE, STORE, in_store, is_content
from hyphae.store.store import Store, first_symlink
from hyphae.system.files import list_folder, read_file

HIDDEN_FIX = f"git add -f {STORE}/{ACTIVE}, or keep them off your branches: git hyphae init --side"


class Screening:
    """Sorts the files `names` of a store's `folder` into those that are `fit` to send, and the rest by cause."""

    def __init__(self, store: Store, folder: str, names: list[str]) -> None:
        self.store, self.folder = store, folder
        self.fit: list[str] = []
        self.with_secret: list[str] = []
        self.secret_in_name: list[str] = []
        self.unreadable: dict[str, RecordError] = {}
        parts = {name.partition("/")[0] for name in names} & {ACTIVE, HISTORY}
        self._bad_capsules = {
            f"{part}/{file}": error for part in parts for file, error in scan_capsules(store, folder, part)[1].items()
        }
        for name in names:
            try:
                self._sort(name)
            except RecordError as error:
                self.unreadable[name] = error

    def held_back(self) -> list[tuple[str, str]]:
        """For each file that may not travel, a sentence with the cause and one with the remedy."""
        if not (self.with_secret or self.secret_in_name or self.unreadable):
            return []
        from hyphae.store.allowed_secrets import allow_file_command, redact_text

        held = []
        for name in (*self.with_secret, *self.secret_in_name, *self.unreadable):
            shown = self.store.display(f"{self.folder}/{name}")
            if name in self.unreadable:
                held.append((f"{shown} stays behind ({self.unreadable[name]}).", "Mend it, then push again."))
            elif name in self.with_secret:
                remedy = f"Take it out, then push again. If it is none: {allow_file_command(shown)}"
                held.append((f"{shown} seems to hold a secret and stays behind.", remedy))
            else:
                cause = f"The name of {redact_text(self.store, shown)} seems to hold a secret, so it stays behind."
                held.append((cause, "Rename the file, then push again. If it is none: git hyphae allow --value NAME"))
        return held

    def _sort(self, name: str) -> None:
        from hyphae.store.allowed_secrets import record_holds_secret, text_holds_secret

        path = f"{self.folder}/{name}"
        if first_symlink(self.folder, name):
            raise RecordError("it is behind a symlink, which hyphae never follows")
        if not os.path.lexists(path):
            self.fit.append(name)  # a removal sends nothing
        elif text_holds_secret(self.store, os.path.splitext(os.path.basename(name))[0]):
            self.secret_in_name.append(name)
        elif name in self._bad_capsules:
            self.store.report_unreadable(path, self._bad_capsules[name])
            raise self._bad_capsules[name]
        else:
            data = read_file(path) or b""
            if name.startswith(f"{KNOWLEDGE}/"):
                from hyphae.records.node import read_node

                read_node(data, os.path.basename(name))
            (self.with_secret if record_holds_secret(self.store, data) else self.fit).append(name)


def fit_to_send(store: Store, folder: str, names: list[str]) -> list[str]:
    """Leave out, and name in a notice, each file that holds a secret or cannot be read."""
    screening = Screening(store, folder, names)
    for cause, remedy in screening.held_back():
        store.report.notify(f"{cause} {remedy}")
    return screening.fit


def uncommitted(store: Store, status: Status | None = None) -> list[str]:
    """The store's known files that differ from HEAD. Those that cannot be committed as things stand draw a notice."""
    if not os.path.lexists(store.folder) and status is None:
        return []
    status = status if status and status.has_untracked else Status(store.repo, STORE, timeout=STATUS_SECONDS)
    changed = status.untracked if store.is_side else [path for path in status.dirty if path not in status.conflicted]
    names = [name for path in changed if in_store(path) and is_content(name := path[len(STORE) + 1 :])]
    if not store.tracks_content:
        if stray := [name for name in names if name != KEEP and "/" in name]:
            store.report.notify(
                f"{STORE}/{stray[0]} is in the work tree and stays behind. To take it along: git hyphae init --side"
            )
        return []
    if is_hidden(store, status):
        store.report.notify(f"{describe_hiding(store, status)} Run: {HIDDEN_FIX}")
    return names


def is_hidden(store: Store, status: Status) -> bool:
    """Whether an ignore rule hides a capsule or node from git."""
    return bool(_first_hidden(store, status))


def describe_hiding(store: Store, status: Status) -> str:
    from hyphae.git.attributes import ignore_rule

    rule = ignore_rule(store.repo, f"{STORE}/{_first_hidden(store, status)}")
    return f"An ignore rule hides {STORE}/{f' ({rule})' if rule else ''}, so threads stay behind."


def _first_hidden(store: Store, status: Status) -> str:
    for path in filter(in_store, status.ignored):
        name = path[len(STORE) + 1 :].rstrip("/")
        folders = [folder for folder in CONTENT_FOLDERS if name in ("", folder)]
        inside = (f"{folder}/{file}" for folder in folders for file in list_folder(f"{store.folder}/{folder}"))
        if found := next((file for file in (name, *inside) if is_content(file) and file != KEEP), ""):
            return found
    return ""
