"""What a clone remembers of hand-overs: the work that it has sent, and what it has taken over."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any

from hyphae.errors import HyphaeError, RecordError
from hyphae.git.history.branches import moves_of
from hyphae.git.objects import empty_tree
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import Status
from hyphae.records.shapes import from_json, to_json
from hyphae.store.layout import PrivateFiles
from hyphae.system.files import load_json, read_text, save_json, write_file
from hyphae.work.manifest import Base, State, TakeOver, Work, WorkManifest, read_manifest, write_manifest
from hyphae.work.presence import has_ledger

MOST_TAKE_OVERS = 200
MOST_STASHES = 1000
MOST_CARRIED_VERSIONS = 20
CARRIED = "carried-files.json"
# In place of a branch, for a path that was ignored before an arrival.
BEFORE_ARRIVAL = ""


class WorkLedger:
    """It lies in the project's clone, also when the store is a home repo."""

    def __init__(self, repo: Repo) -> None:
        private = PrivateFiles(repo)
        self._repo, self._folder, self._earlier_folder = repo, private.work, private.parcel

    @property
    def exists(self) -> bool:
        return has_ledger(self._repo)

    @property
    def has_something_to_tell(self) -> bool:
        """Even without consent: a take-over, a stash that may be dropped, or code that is to be withdrawn."""
        return self.exists and bool(self.take_overs() or self.seen_stashes() or self.sent() != WorkManifest())

    def sent(self) -> WorkManifest:
        """What last reached the remote."""
        self._take_in_earlier()
        return self._manifest("sent.json")

    def save_sent(self, manifest: WorkManifest) -> None:
        write_file(f"{self._folder}/sent.json", write_manifest(manifest), durable=False)

    def offered(self) -> WorkManifest:
        """What was last made ready to send. It may have reached the remote unbeknown."""
        return self._manifest("offered.json")

    def save_offered(self, manifest: WorkManifest) -> None:
        write_file(f"{self._folder}/offered.json", write_manifest(manifest), durable=False)

    def take_overs(self) -> dict[str, TakeOver]:
        """The latest of each branch."""
        self._take_in_earlier()
        try:
            saved = self._load("take-overs.json")
            for key, (commit, its) in self._load("merging.json").items():
                if self._repo.is_ancestor(commit, HEADS + key):
                    saved[key] = its
            return {key: from_json(TakeOver, its) for key, its in saved.items()}
        except RecordError:
            return {}

    def set_take_over(self, key: str, take_over: TakeOver | None, *, once_merged: str = "") -> None:
        """The objects of its bases are kept from `git gc`.

        With `once_merged` it counts only when the branch has that commit, since a merge in conflict may be given up.
        """
        if take_over and take_over.bases:
            from hyphae.work.objects import Snapshots

            with Snapshots(self._repo) as snapshots:
                snapshots.keep(base.state.work_tree for base in take_over.bases.values())
        current, merging = self.take_overs(), self._load("merging.json")
        if take_over and once_merged:
            self._save("merging.json", {**merging, key: [once_merged, to_json(take_over)]})
            take_over = current.get(key)
        elif merging.pop(key, None):
            self._save("merging.json", merging)
        others = [(other, its) for other, its in current.items() if other != key]
        kept = [*others, *([(key, take_over)] if take_over else [])][-MOST_TAKE_OVERS:]
        self._save("take-overs.json", {key: to_json(its) for key, its in kept})

    def seen_stashes(self) -> list[str]:
        """Those that were sent from here or joined the list here. One that is no longer in it was dropped."""
        return list(self._load("stashes.json"))

    def add_seen_stashes(self, commits: Iterable[str]) -> None:
        self._save("stashes.json", dict.fromkeys([*self.seen_stashes(), *commits][-MOST_STASHES:]))

    def remove_seen_stashes(self, commits: Iterable[str]) -> None:
        """For an arrival that is undone: taking its stashes out again is not dropping them."""
        gone = set(commits)
        self._save("stashes.json", {commit: None for commit in self.seen_stashes() if commit not in gone})

    def seen_carried(self, place: str) -> dict[str, list[str]]:
        """For each carried path of a work tree, the blobs that were sent from it or written to it, the latest last."""
        seen: dict[str, list[str]] = self._load(CARRIED).get(place, {})
        return seen

    def add_seen_carried(self, place: str, blobs: Mapping[str, str]) -> None:
        seen = self.seen_carried(place)
        for path, blob in blobs.items():
            seen[path] = [*(other for other in seen.get(path, []) if other != blob), blob][-MOST_CARRIED_VERSIONS:]
        self._save(CARRIED, {**self._load(CARRIED), place: seen})

    def remove_seen_carried(self, place: str, blobs: Mapping[str, str]) -> None:
        """For an arrival that is undone."""
        seen = {path: [b for b in its if b != blobs.get(path)] for path, its in self.seen_carried(place).items()}
        self._save(CARRIED, {**self._load(CARRIED), place: seen})

    def removed_patterns(self) -> list[str]:
        """Those that the user has taken out with `carry --remove`, and that no other clone may bring back."""
        return list(self._load("removed-patterns.json"))

    def add_removed_patterns(self, patterns: Iterable[str]) -> None:
        self._save("removed-patterns.json", dict.fromkeys([*self.removed_patterns(), *patterns]))

    def note_ignored(self, repo: Repo) -> None:
        """Call it before an arrival changes a work tree. What is ignored now does not travel afterwards."""
        from hyphae.work.status import status_of

        self.once_ignored(repo, BEFORE_ARRIVAL, status_of(repo))

    def once_ignored(self, repo: Repo, key: str, status: Status) -> list[str]:
        """Note what is ignored on the branch `key`, and return what only other branches ignore.

        A rule that the user takes out of a branch's own .gitignore is meant to go.
        """
        saved, name = self._load("ignored.json"), os.path.relpath(repo.git_dir, repo.common_dir)
        looked_at = self._load("switches.json")
        # In a reftable repo the reflog takes a process.
        switches = _switches(repo, after=looked_at.get(name)) if status.untracked or not repo.is_reftable else []
        noted = saved.get(name, {}) | dict.fromkeys(status.ignored, key)
        # What is ignored counts too, since the status may be from just before the switch.
        if switches and (paths := [*status.untracked, *status.ignored]):
            from hyphae.work.switches import uncovered

            for (old, new), branch in {(old, new): left for old, new, left, _ in switches if old != new}.items():
                noted |= dict.fromkeys(uncovered(repo, old, new, paths), branch)
        now = set(status.ignored)
        noted = {path: its for path, its in noted.items() if path in now or os.path.lexists(f"{repo.root}/{path}")}
        if noted != saved.get(name, {}):
            self._save("ignored.json", {**saved, name: noted})
        if switches:
            self._save("switches.json", {**looked_at, name: switches[-1]})
        return [path for path, its in noted.items() if its != key]

    def _manifest(self, name: str) -> WorkManifest:
        with contextlib.suppress(RecordError):
            return read_manifest(read_text(f"{self._folder}/{name}").encode("utf-8", "surrogateescape"))
        return WorkManifest()

    def _load(self, name: str) -> dict[str, Any]:
        return load_json(f"{self._folder}/{name}")

    def _save(self, name: str, value: dict[str, Any]) -> None:
        if value != self._load(name) or not os.path.exists(f"{self._folder}/{name}"):
            save_json(f"{self._folder}/{name}", value)

    def _take_in_earlier(self) -> None:
        """Once: version 0.2.0 kept a list of entries where this one keeps commits."""
        if os.path.exists(f"{self._folder}/take-overs.json"):
            return
        arrivals = load_json(f"{self._earlier_folder}/arrivals.json")
        branches = load_json(f"{self._earlier_folder}/sent.json").get("branches", {})
        if not (arrivals or branches):
            return
        from hyphae.work.objects import Snapshots

        take_overs, works = {}, {}
        with Snapshots(self._repo) as snapshots:
            for key, its in arrivals.items():
                state = _state_of(snapshots.repo, its["head"], its["entries"]) if its["source"] else None
                bases = {its["source"]: Base(its["serial"], state)} if state else {}
                take_overs[key] = TakeOver(its["time"], its["lineage"], its["source"], its["machine"], bases)
            for key, its in branches.items():
                summary = its["summary"]
                if state := _state_of(snapshots.repo, summary["head"], its["entries"]):
                    serial, counts = summary["serial"], (summary["commits"], summary["files"])
                    works[key] = Work(state, serial, serial, *counts, lineage=summary["lineage"])
            snapshots.keep(base.state.work_tree for its in take_overs.values() for base in its.bases.values())
        self.save_sent(WorkManifest(works))
        self._save("take-overs.json", {key: to_json(its) for key, its in take_overs.items()})


def _switches(repo: Repo, after: list[str] | None) -> list[list[str]]:
    """A work tree's latest switches, oldest first: the commits before and after, the branch it left, and the time."""
    moves = moves_of(repo, "HEAD")
    found = (
        [before.commit, move.commit, move.note.split(" ")[3], str(move.seconds)]
        for move, before in itertools.pairwise(moves)
        if move.note.startswith("checkout: moving from ")
    )
    return list(itertools.takewhile(lambda switch: switch != after, found))[::-1]


def _state_of(repo: Repo, head: str, entries: dict[str, list[str]]) -> State | None:
    """From each changed path's index entry and file. None when a file's content is neither stored nor on disk."""
    from hyphae.git.bundle import stack_commits
    from hyphae.git.commits import changes_between
    from hyphae.git.status import EXECUTABLE, FILE, mode_on_disk
    from hyphae.work.files import stored_as_they_are

    staged = {path: in_index for path, (in_index, _) in entries.items()}
    files = {path: file for path, (in_index, file) in entries.items() if file != in_index}
    with contextlib.suppress(HyphaeError):
        stored_as_they_are(repo, {path: FILE for path in files if mode_on_disk(repo, path) in (FILE, EXECUTABLE)})
        ((index,),) = stack_commits(repo, [(head, [staged])])
        index = index if changes_between(repo, head or empty_tree(repo), index) else head
        return State(head, index, stack_commits(repo, [(index, [files])])[0][0] if files else index)
    return None
