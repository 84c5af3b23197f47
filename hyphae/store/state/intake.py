"""Bring the state folder up to a fetched commit of the state ref, merging where both sides have changed a file."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.store.layout import ACTIVE, BRANCHES, FRUITS, HISTORY, PARCELS, PATCH_LIMIT, PATCHES, is_state
from hyphae.store.private_files import PrivateFiles
from hyphae.store.state import ref_history
from hyphae.store.state.files import StateFiles, size_limit
from hyphae.system.files import MIB, remove_file, too_large

BATCH = 1000


class Intake:
    """The caller holds the store's lock."""

    def __init__(self, state: StateFiles, tip: str) -> None:
        self.state, self.repo, self.tip = state, state.repo, tip
        self.errors: dict[str, RecordError] = {}  # the files that could not be taken
        self.lost_base = ""  # the old base, if the remote's ref no longer descends from it
        self.diff: dict[str, tuple[str, str]] = {}  # by name, the blob that both sides started from, and the tip's

    def run(self, base: str, *, is_ahead: bool, base_is_damaged: bool) -> None:
        """`is_ahead` says that the tip is known to descend from `base`."""
        if base_is_damaged:
            self._compare_with("")
            self._assume_base()
        elif not base or is_ahead or (self.tip and ref_history.follows(self.repo, base, self.tip)):
            self._compare_with(base)
        else:
            self._compare_with(shared := ref_history.last_shared(self.repo, base, self.tip))
            self._offer_again(base, shared)
        self._take()

    def _compare_with(self, commit: str) -> None:
        diff = objects.diff_commits(self.repo, commit, self.tip)
        self.diff = {name: blobs for name, blobs in diff.items() if is_state(name)}
        if diff and not (commit or self.diff):
            raise HyphaeError(
                f"{self.state.ref} on the remote holds other files than hyphae's.",
                "Name a ref of its own: git config hyphae.ref refs/heads/hyphae-state",
            )

    def _assume_base(self) -> None:
        """Take a file that was sent for an older copy of the tip's. An unsent one is merged, which loses no line."""
        unsent = set(self.state.unsent())
        for name in self.state.all_names():
            if name not in self.diff:
                unsent.add(name)
            elif name not in unsent and (ours := self._blob_here(name)):
                self.diff[name] = (ours, self.diff[name][1])
        self.state.set_unsent(sorted(unsent))

    def _offer_again(self, base: str, shared: str) -> None:
        """The remote's ref was deleted or rewound. Send it the current files again, but for other machines' diffs."""
        state, repo = self.state, self.repo
        self.lost_base = base
        removed = [name for name in objects.diff_commits(repo, shared, base) if is_state(name)] if shared else []
        names = [*state.unsent(), *state.all_names(), *removed]
        for name in names:
            if self._is_others_patch(name):
                state.put(name, None)
        for name, blob in objects.list_files(repo, self.tip, PATCHES).items():
            if is_state(name) and self._is_others_patch(name):
                self.diff[name] = ("", blob)
        # Whoever began the ref afresh left this machine's diffs out, and may have had older copies of other files.
        outdated = ref_history.earlier_blobs(repo, base) if self.tip and not shared else set()
        for name, (_, new) in list(self.diff.items()):
            if self._is_others_patch(name):
                continue
            if new in outdated or name.startswith(f"{PATCHES}/"):
                del self.diff[name]
                names.append(name)
        state.set_unsent(name for name in names if not self._is_others_patch(name))
        remove_file(PrivateFiles(repo).fruit_sent)

    def _take(self) -> None:
        state, diff = self.state, self.diff
        unsent = set(state.unsent())
        names = sorted(diff, reverse=True)  # history/ before active/, so that a closing is there to be found
        for start in range(0, len(names), BATCH):
            batch = names[start : start + BATCH]
            blobs = objects.read_blobs(self.repo, [diff[name][1] for name in batch if diff[name][1]], PATCH_LIMIT)
            for name in batch:
                old, new = diff[name]
                if new and new not in blobs:
                    raise HyphaeError("This clone lacks part of the state ref.", "Run, when online: git hyphae status")
                try:
                    if new and blobs[new] is None:
                        raise too_large(size_limit(name))
                    ours = state.read(name)
                    untouched = state.blob_id(ours) in (old, new) or (ours is None and name not in unsent)
                    data = blobs.get(new) if untouched else self._merge(name, ours, blobs.get(new))
                    state.put(name, data, durable=not untouched)
                except RecordError as error:
                    self.errors[name] = error
                    self._set_aside(name, blobs.get(new))

    def _merge(self, name: str, ours: bytes | None, theirs: bytes | None) -> bytes | None:
        from hyphae.store.merging import merge_store_file
        from hyphae.store.state.copies import as_later_save, descendant

        state, old = self.state, self.diff[name][0]
        if name.startswith((f"{FRUITS}/", f"{PATCHES}/")) and not self._is_mine(name):
            return theirs
        if name.startswith(f"{PATCHES}/"):
            return ours
        if name.startswith((f"{PARCELS}/", f"{BRANCHES}/")):  # each has one writer, but for a `forget` or a rewind
            return theirs if theirs and (ours is None or self.lost_base) else ours
        state.set_unsent([*state.unsent(), name])
        base = objects.read_blobs(self.repo, [old], MIB).get(old) if old else None
        if name.startswith(f"{FRUITS}/"):  # a second clone on this machine wrote it too
            from hyphae.records.fruit import merge_fruits

            return merge_fruits(base, ours, theirs) if ours and theirs else ours
        is_base_in_doubt = name.startswith(f"{ACTIVE}/") and (self.lost_base or not base)
        if is_base_in_doubt and ours and theirs and (later := descendant(name, ours, theirs)):
            return later

        def closings() -> dict[str, bytes | None]:
            return {path: state.read(path) for path in (*self.diff, *state.unsent()) if path.startswith(f"{HISTORY}/")}

        merged = merge_store_file(name, base, ours, theirs, closings, editors=state.unsent() if ours else self.diff)
        for other in merged.keys() - {name}:
            state.write(other, merged[other])
        if (data := merged[name]) and ours and theirs and name.startswith(f"{ACTIVE}/") and self._holds_copies():
            return as_later_save(name, data, ours, theirs)
        return data

    def _holds_copies(self) -> bool:
        """Whether the capsules here are copies of tracked files, as in the default set-up."""
        return not self.repo.config.flag("hyphae.side")

    def _set_aside(self, name: str, theirs: bytes | None) -> None:
        """Two versions that cannot be merged: ours moves to a name of its own, so that neither replaces the other."""
        state = self.state
        if theirs is not None and os.path.lexists(state.path(name)):
            stem, extension = os.path.splitext(name)
            os.rename(state.path(name), state.path(f"{stem}--unmerged-{os.urandom(3).hex()}{extension}"))
            state.put(name, theirs)

    def _blob_here(self, name: str) -> str:
        try:
            return self.state.blob_id(self.state.read(name))
        except RecordError:
            return ""

    def _is_mine(self, name: str) -> bool:
        return name.split("/")[1].removesuffix(".yaml") == self.state.machine_id

    def _is_others_patch(self, name: str) -> bool:
        return name.startswith(f"{PATCHES}/") and not self._is_mine(name)
