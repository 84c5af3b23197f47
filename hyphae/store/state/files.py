"""The files of the state folder, and the notes beside them of where they started and what has not been sent."""

from __future__ import annotations

import os
from collections.abc import Iterable

from hyphae.errors import RecordError
from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.store.identity import Identity
from hyphae.store.layout import EVENTS, FRUITS, PATCH_LIMIT, PATCHES, is_state
from hyphae.store.state.ref_history import is_commit_id
from hyphae.system.files import MIB, list_folder, read_file, read_text, remove_file, write_file
from hyphae.system.lock import Lock

MIRROR = "refs/hyphae/state"
BASE, UNSENT, LOST_BASE = ".base", ".unsent", ".lost-base"


class StateFiles:
    def __init__(self, repo: Repo, folder: str, lock: Lock, identity: Identity) -> None:
        self.repo, self.folder, self.lock, self._identity = repo, folder, lock, identity
        self.unreadable: dict[str, RecordError] = {}  # the files that `changes` had to leave out

    @property
    def machine_id(self) -> str:
        return self._identity.machine_id  # it changes when a machine of the same name is found

    @property
    def ref(self) -> str:
        """The state ref's name on the remote."""
        name = self.repo.config.get("hyphae.ref") or MIRROR
        return name if name.startswith("refs/") else f"refs/heads/{name}"

    @property
    def refspec(self) -> str:
        # With a `*`, it is no error while the remote lacks the ref.
        return f"+{self.ref}*:{MIRROR}*"

    @property
    def base(self) -> str:
        """The commit that the folder's files started from; empty if there is none, or a crash damaged the note."""
        return text if is_commit_id(text := read_text(self.path(BASE))) else ""

    @property
    def lost_base(self) -> str:
        """The base from before the remote's ref was rewound or deleted, until the files have been sent again."""
        return text if is_commit_id(text := read_text(self.path(LOST_BASE))) else ""

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def names(self, folder: str) -> list[str]:
        """The paths of the files in one folder of the state."""
        return [path for name in list_folder(self.path(folder)) if is_state(path := f"{folder}/{name}")]

    def all_names(self) -> list[str]:
        paths = (os.path.join(folder, file) for folder, _, files in os.walk(self.folder) for file in files)
        return [name for path in paths if is_state(name := os.path.relpath(path, self.folder))]

    def read(self, name: str) -> bytes | None:
        return read_file(self.path(name), size_limit(name))

    def write(self, name: str, data: bytes | None) -> None:
        """Change a file, or remove it with None. It leaves with the next push."""
        with self.lock:
            self.set_unsent([*self.unsent(), name])
            self.put(name, data, durable=not is_routine(name))

    def put(self, name: str, data: bytes | None, *, durable: bool = False) -> None:
        """As `write`, for what came from the remote and so need not be sent."""
        if data is None:
            remove_file(self.path(name))
        else:
            write_file(self.path(name), data, durable=durable)

    def unsent(self) -> list[str]:
        """The paths written since the last send. Their content may equal the remote's after all."""
        text = read_text(self.path(UNSENT))
        return self.all_names() if "\0" in text else [line for line in text.split("\n") if line]  # zeros: a crash

    def set_unsent(self, names: Iterable[str]) -> None:
        text = "".join(f"{name}\n" for name in dict.fromkeys(names))
        if text != read_text(self.path(UNSENT)):
            write_file(self.path(UNSENT), text, durable=False)

    def changes(self, also: list[str]) -> dict[str, bytes | None]:
        """What differs from the base commit, among the unsent paths and `also`. None is a removal."""
        with self.lock:
            names = list(dict.fromkeys(self.unsent() + also))
            base = self.base
            sent = objects.describe(self.repo, [f"{base}:{name}" for name in names]) if base else []
            changed = {}
            for position, name in enumerate(names):
                try:
                    data = self.read(name)
                except RecordError as error:  # one bad file must not hold up the others
                    self.unreadable[name] = error
                    continue
                if self.blob_id(data) != (sent[position][0] if sent else ""):
                    changed[name] = data
            self.set_unsent(changed)
            return changed

    def mark_sent(self, parent: str, commit: str, sent: dict[str, bytes | None]) -> None:
        with self.lock:
            if self.base == parent:
                if read_text(f"{self.repo.common_dir}/{MIRROR}").strip() != commit:  # git moves it for the refspec
                    self.repo.move_ref(MIRROR, commit, parent, "sent state")
                write_file(self.path(BASE), commit, durable=False)
                remove_file(self.path(LOST_BASE))
                self.set_unsent(name for name in self.unsent() if name not in sent or self.read(name) != sent[name])

    def blob_id(self, data: bytes | None) -> str:
        return "" if data is None else objects.object_id(self.repo, data)


def is_routine(name: str) -> bool:
    """Whether a file is one that machines rewrite all the time. Such a change alone is no reason for a push."""
    return name.startswith((f"{FRUITS}/", f"{EVENTS}/"))


def size_limit(name: str) -> int:
    return PATCH_LIMIT if name.startswith((f"{PATCHES}/", f"{EVENTS}/")) else MIB
