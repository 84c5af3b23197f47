"""This clone's working copy of the state ref, kept as plain files under the git directory.

`refs/hyphae/state` here only mirrors the remote. The folder holds that commit's files plus what has not been sent, so
a read needs no git, and a new commit can always be built on whatever the remote has.
"""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.store.layout import ACTIVE, HISTORY, KEEP, PATCH_LIMIT, PATCHES, is_state
from hyphae.store.private_files import PrivateFiles
from hyphae.system.files import MIB, list_folder, read_file, read_text, remove_file, write_file
from hyphae.system.lock import Lock

MIRROR = "refs/hyphae/state"


class StateFolder:
    def __init__(self, repo: Repo, folder: str, lock: Lock, machine_id: str) -> None:
        self.repo, self.lock, self.machine_id = repo, lock, machine_id
        self.folder = folder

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
        """The commit that the folder's files started from."""
        return read_text(self.path(".base"))

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def names(self, folder: str) -> list[str]:
        """The paths of the files in one folder of the state."""
        return [path for name in list_folder(self.path(folder)) if is_state(path := f"{folder}/{name}")]

    def read(self, name: str) -> bytes | None:
        return read_file(self.path(name), _limit(name))

    def write(self, name: str, data: bytes | None) -> None:
        """Change a file, or remove it with None. It leaves with the next push."""
        with self.lock:
            self._set_unsent([*self.unsent(), name])
            self._put(name, data, durable=not name.startswith(("events/", "fruits/")))

    def unsent(self) -> list[str]:
        """The paths written since the last send. Their content may equal the remote's after all."""
        return [line for line in read_text(self.path(".unsent")).split("\n") if line]

    def changes(self, also: list[str]) -> dict[str, bytes | None]:
        """What differs from the base commit, among the unsent paths and `also`. None is a removal."""
        with self.lock:
            unsent = self.unsent()
            names = list(dict.fromkeys(unsent + also))
            base = self.base
            sent = objects.describe(self.repo, [f"{base}:{name}" for name in names]) if base else []
            changed = {}
            for position, name in enumerate(names):
                data = self.read(name)
                if self._id_of(data) != (sent[position][0] if sent else ""):
                    changed[name] = data
            self._set_unsent(list(changed))
            return changed

    def mark_sent(self, parent: str, commit: str, sent: dict[str, bytes | None]) -> None:
        with self.lock:
            if self.base == parent:
                self.repo.move_ref(MIRROR, commit, parent, "sent state")  # git may have moved it already
                write_file(self.path(".base"), commit, durable=False)
                self._set_unsent([name for name in self.unsent() if name not in sent or self.read(name) != sent[name]])

    def refresh(self) -> dict[str, RecordError]:
        """Take in what the last fetch brought. Returns the files that could not be taken."""
        if self.repo.refs().get(MIRROR, "") == self.base:
            return {}
        with self.lock:
            tip, base = self.repo.resolve(MIRROR), self.base
            if tip == base:
                return {}
            if base and not (tip and self._follows(base, tip)):
                self._start_over()
                base = ""
            diff = objects.diff_commits(self.repo, base, tip)
            if not base and diff and not any(map(is_state, diff)):
                raise HyphaeError(
                    f"{self.ref} on the remote holds other files than hyphae's.",
                    "Name a ref of its own: git config hyphae.ref refs/heads/hyphae-state",
                )
            errors = self._take({name: blobs for name, blobs in diff.items() if is_state(name)})
            write_file(self.path(".base"), tip, durable=False)
            return errors

    def _follows(self, base: str, tip: str) -> bool:
        """`git fetch --depth` cuts the history in between, which is no rewind."""
        repo = self.repo
        if repo.is_ancestor(base, tip):
            return True
        cut_at = read_text(f"{repo.common_dir}/shallow").split()
        roots = repo.run("rev-list", "--max-parents=0", tip).text.split() if cut_at else []
        # A first commit has no parent line. One where history was cut keeps it.
        is_cut = any("\nparent " in repo.run("cat-file", "commit", root).text.partition("\n\n")[0] for root in roots)
        return is_cut and bool(repo.resolve(f"{base}^{{tree}}")) and not repo.is_ancestor(tip, base)

    def _start_over(self) -> None:
        """The remote's ref was deleted or rewound: offer it all that is here again, but for others' diffs."""
        kept = []
        for folder, _, files in os.walk(self.folder):
            for name in (os.path.relpath(os.path.join(folder, file), self.folder) for file in files):
                if name.startswith(PATCHES + "/") and not self._is_mine(name):
                    self._put(name, None)
                elif is_state(name):
                    kept.append(name)
        self._set_unsent(kept)
        remove_file(PrivateFiles(self.repo).fruit_sent)

    def _take(self, diff: dict[str, tuple[str, str]]) -> dict[str, RecordError]:
        errors = {}
        unsent = set(self.unsent())
        names = sorted(diff, reverse=True)  # history/ before active/, so that a closing is there to be found
        for start in range(0, len(names), 1000):
            batch = names[start : start + 1000]
            blobs = objects.read_blobs(self.repo, [diff[name][1] for name in batch if diff[name][1]], PATCH_LIMIT)
            for name in batch:
                old, new = diff[name]
                if new and new not in blobs:
                    raise HyphaeError(
                        "This clone lacks part of the state ref.", "Run, when online: git hyphae germinate"
                    )
                try:
                    if new and blobs[new] is None:
                        raise RecordError(f"it is over the limit of {_limit(name) // MIB} MiB")
                    ours = self.read(name)
                    untouched = self._id_of(ours) in (old, new) or (ours is None and name not in unsent)
                    data = blobs.get(new) if untouched else self._merge(name, old, ours, blobs.get(new), diff)
                    self._put(name, data, durable=not untouched)
                except RecordError as error:
                    errors[name] = error
                    self._set_aside(name, blobs.get(new))
        return errors

    def _merge(
        self, name: str, old: str, ours: bytes | None, theirs: bytes | None, diff: dict[str, tuple[str, str]]
    ) -> bytes | None:
        from hyphae.store.merging import fold_into_closing, merge_versions

        if name.startswith(("fruits/", PATCHES + "/")):
            return ours if self._is_mine(name) else theirs
        self._set_unsent([*self.unsent(), name])
        base = objects.read_blobs(self.repo, [old], MIB).get(old) if old else None
        merged = merge_versions(name, base, ours, theirs)
        if merged and name.startswith(ACTIVE + "/") and name != KEEP and None in (ours, theirs):
            closed = [path for path in (*diff, *self.unsent()) if path.startswith(HISTORY + "/")]
            closings = {path: data for path in closed if (data := self.read(path))}
            if folded := fold_into_closing(base, merged, closings, editors=self.unsent() if ours else diff):
                self.write(*folded)
                return None
        return merged

    def _set_aside(self, name: str, theirs: bytes | None) -> None:
        """Two versions that cannot be merged: ours moves to a name of its own, so that neither replaces the other."""
        if theirs is not None and os.path.lexists(self.path(name)):
            stem, extension = os.path.splitext(name)
            aside = f"{stem}--unmerged-{os.urandom(3).hex()}{extension}"
            os.rename(self.path(name), self.path(aside))
            self._put(name, theirs)

    def _is_mine(self, name: str) -> bool:
        return name.split("/")[1].removesuffix(".yaml") == self.machine_id

    def _id_of(self, data: bytes | None) -> str:
        return "" if data is None else objects.object_id(self.repo, data)

    def _put(self, name: str, data: bytes | None, *, durable: bool = False) -> None:
        if data is None:
            remove_file(self.path(name))
        else:
            write_file(self.path(name), data, durable=durable)

    def _set_unsent(self, names: list[str]) -> None:
        names = list(dict.fromkeys(names))
        if names != self.unsent():
            write_file(self.path(".unsent"), "".join(f"{name}\n" for name in names), durable=False)


def _limit(name: str) -> int:
    return PATCH_LIMIT if name.startswith((PATCHES + "/", "events/")) else MIB
