"""What a clone remembers of hand-overs: the work that it has sent, and what it has taken over."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Mapping
from typing import Any

from hyphae.errors import HyphaeError, RecordError
from hyphae.git.bundle import stack_commits
from hyphae.git.repo import Repo
from hyphae.store.private_files import PrivateFiles
from hyphae.system.files import load_json, read_text, save_json, write_file
from hyphae.work.manifest import Base, Manifest, State, TakeOver, Work, from_json, read_manifest, write_manifest
from hyphae.work.objects import Snapshots
from hyphae.work.status import status_of

MOST_TAKE_OVERS = 200
MOST_STASHES = 1000
MOST_CARRIED_VERSIONS = 20
# In place of a branch, for a path that was ignored before an arrival.
BEFORE_ARRIVAL = ""


class Ledger:
    """It lies in the project's clone, also when the store is a home repo."""

    def __init__(self, repo: Repo) -> None:
        private = PrivateFiles(repo)
        self._repo, self._folder, self._earlier_folder = repo, private.work, private.parcel

    @property
    def exists(self) -> bool:
        return os.path.isdir(self._folder) or os.path.exists(f"{self._earlier_folder}/arrivals.json")

    def sent(self) -> Manifest:
        """What last reached the remote."""
        return self._manifest("sent.json") or Manifest(self._earlier_works())

    def save_sent(self, manifest: Manifest) -> None:
        write_file(f"{self._folder}/sent.json", write_manifest(manifest), durable=False)

    def offered(self) -> Manifest:
        """What was last made ready to send. It may have reached the remote unbeknown."""
        return self._manifest("offered.json") or Manifest()

    def save_offered(self, manifest: Manifest) -> None:
        write_file(f"{self._folder}/offered.json", write_manifest(manifest), durable=False)

    def take_overs(self) -> dict[str, TakeOver]:
        """The latest of each branch."""
        if not os.path.exists(f"{self._folder}/take-overs.json"):
            return self._earlier_take_overs()
        try:
            return {key: from_json(TakeOver, its) for key, its in self._load("take-overs.json").items()}
        except RecordError:
            return {}

    def set_take_over(self, key: str, take_over: TakeOver | None) -> None:
        """The objects of its bases are kept from `git gc`."""
        if take_over and take_over.bases:
            with Snapshots(self._repo) as snapshots:
                snapshots.keep(base.state.work_tree for base in take_over.bases.values())
        others = [(other, its) for other, its in self.take_overs().items() if other != key]
        kept = [*others, *([(key, take_over)] if take_over else [])][-MOST_TAKE_OVERS:]
        self._save("take-overs.json", {key: dataclasses.asdict(its) for key, its in kept})

    def seen_stashes(self) -> list[str]:
        """Those that were sent from here or joined the list here. One that is no longer in it was dropped."""
        return list(self._load("stashes.json"))

    def add_seen_stashes(self, commits: Iterable[str]) -> None:
        self._save("stashes.json", dict.fromkeys([*self.seen_stashes(), *commits][-MOST_STASHES:]))

    def remove_seen_stashes(self, commits: Iterable[str]) -> None:
        """For an arrival that is undone: taking its stashes out again is not dropping them."""
        gone = set(commits)
        self._save("stashes.json", {commit: None for commit in self.seen_stashes() if commit not in gone})

    def seen_carried(self) -> dict[str, list[str]]:
        """For each carried path, the blobs that were sent from here or written here, the latest last."""
        return self._load("carried.json")

    def add_seen_carried(self, blobs: Mapping[str, str]) -> None:
        seen = self.seen_carried()
        for path, blob in blobs.items():
            seen[path] = [*(other for other in seen.get(path, []) if other != blob), blob][-MOST_CARRIED_VERSIONS:]
        self._save("carried.json", seen)

    def note_ignored(self, repo: Repo) -> None:
        """Call it before an arrival changes a work tree. What is ignored now does not travel afterwards."""
        self.once_ignored(repo, BEFORE_ARRIVAL, status_of(repo).ignored)

    def once_ignored(self, repo: Repo, key: str, ignored: list[str]) -> list[str]:
        """Note what is `ignored` on the branch `key`, and return what only other branches ignore.

        A rule that the user takes out of a branch's own .gitignore is meant to go.
        """
        saved, name = self._load("ignored.json"), os.path.relpath(repo.git_dir, repo.common_dir)
        noted = {**saved.get(name, {}), **dict.fromkeys(ignored, key)}
        now = set(ignored)
        noted = {path: its for path, its in noted.items() if path in now or os.path.lexists(f"{repo.root}/{path}")}
        if noted != saved.get(name, {}):
            self._save("ignored.json", {**saved, name: noted})
        return [path for path, its in noted.items() if its != key]

    def _manifest(self, name: str) -> Manifest | None:
        with contextlib.suppress(RecordError):
            return read_manifest(read_text(f"{self._folder}/{name}").encode("utf-8", "surrogateescape"))
        return None

    def _load(self, name: str) -> dict[str, Any]:
        return load_json(f"{self._folder}/{name}")

    def _save(self, name: str, value: dict[str, Any]) -> None:
        if value != self._load(name) or not os.path.exists(f"{self._folder}/{name}"):
            save_json(f"{self._folder}/{name}", value)

    # Version 0.2.0 kept entries where this one keeps commits.

    def _earlier_take_overs(self) -> dict[str, TakeOver]:
        found = {}
        for key, its in load_json(f"{self._earlier_folder}/arrivals.json").items():
            state = self._earlier_state(its["head"], its["entries"]) if its["source"] else None
            bases = {its["source"]: Base(its["serial"], state)} if state else {}
            found[key] = TakeOver(its["time"], its["lineage"], its["source"], its["machine"], bases)
        return found

    def _earlier_works(self) -> dict[str, Work]:
        found = {}
        for key, its in load_json(f"{self._earlier_folder}/sent.json").get("branches", {}).items():
            summary = its["summary"]
            if state := self._earlier_state(summary["head"], its["entries"]):
                serial, counts = summary["serial"], (summary["commits"], summary["files"])
                found[key] = Work(state, serial, serial, *counts, lineage=summary["lineage"])
        return found

    def _earlier_state(self, head: str, entries: dict[str, list[str]]) -> State | None:
        """None when a file's content is no longer to be had. `entries` give a path's index entry and file."""
        with Snapshots(self._repo) as snapshots, contextlib.suppress(HyphaeError):
            staged = {path: in_index for path, (in_index, _) in entries.items()}
            files = {path: file for path, (in_index, file) in entries.items() if file != in_index}

            def build() -> list[str]:
                repo = snapshots.repo
                ((index,),) = stack_commits(repo, [(head, [staged])])
                is_staged = repo.resolve(f"{index}^{{tree}}") != repo.resolve(f"{head}^{{tree}}")
                index = index if is_staged else head
                return [head, index, stack_commits(repo, [(index, [files])])[0][0] if files else index]

            return State(*snapshots.answer(("earlier", head, entries), build))
        return None
