"""The folder of git objects that holds snapshots of unfinished work.

It lies beside the repo's own objects and no ref leads into it, so no push can publish a snapshot, and `git gc` neither
counts nor removes one. It outlives a send, which lets the next one hash and upload only what changed.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from hyphae.errors import HyphaeError
from hyphae.git.bundle import is_complete
from hyphae.git.commits import revisions
from hyphae.git.objects import writing_to
from hyphae.git.repo import OFFLINE, Repo
from hyphae.store.cache import Cache
from hyphae.store.layout import PrivateFiles
from hyphae.system.files import MIB, list_folder, remove_file, remove_folder
from hyphae.system.lock import Lock
from hyphae.work.manifest import State

# Once this much has been written, what no snapshot needs any more is removed.
TIDY_AFTER = 64 * MIB
MOST_UNUSED_ANSWERS = 200
# With bitmaps git leaves out all that the known commits' history holds, which a shallow clone lacks.
PACK = ("pack-objects", "--revs", "--delta-base-offset", "--no-use-bitmap-index", "--quiet")

Answer = TypeVar("Answer")


class Snapshots:
    """The folder, and what has been worked out about its objects. Enter it to write: one process does at a time."""

    def __init__(self, repo: Repo) -> None:
        self._home = PrivateFiles(repo).work
        self.folder = f"{self._home}/objects"
        self.repo = self.seen_from(repo)
        self._lock, self._cache = Lock(f"{self._home}/lock"), Cache(self._home)
        self._stored: dict[str, Any] = {}
        self._used: dict[str, Any] = {}

    def __enter__(self) -> "Snapshots":
        self._lock.__enter__()
        if not os.path.isdir(f"{self.folder}/pack"):
            os.makedirs(f"{self.folder}/pack")
            os.chmod(self._home, 0o700)  # it holds copies of files that only the user may read
        else:
            self._stored = self._cache.load("answers", {})
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if not self._used.items() <= self._stored.items():
                unused = [item for item in self._stored.items() if item[0] not in self._used]
                self._cache.save("answers", {**dict(unused[-MOST_UNUSED_ANSWERS:]), **self._used})
        finally:
            self._lock.__exit__()

    def seen_from(self, repo: Repo) -> Repo:
        """A work tree in which git reads both folders of objects, and writes to this one."""
        return writing_to(repo, self.folder)

    def recall(self, question: object) -> Any:
        """The answer that was noted for a question of plain values; None when there is none."""
        key = digest(question)
        if key not in self._used and key in self._stored:
            self._used[key] = self._stored[key]
        return self._used.get(key)

    def note(self, question: object, answer: object) -> None:
        self._used[digest(question)] = answer

    def answer(self, question: object, compute: Callable[[], Answer]) -> Answer:
        answer: Answer | None = self.recall(question)
        if answer is None:
            self.note(question, answer := compute())
        return answer

    def forget_answers(self) -> None:
        """They may name objects that are gone."""
        self._stored, self._used = {}, {}
        remove_file(f"{self._home}/answers")

    def count_written(self, size: int) -> None:
        self.note("written", (self.recall("written") or 0) + size)

    def is_whole(self, tips: Iterable[str]) -> bool:
        """A snapshot may lean on objects of the repo that a gc has removed since."""
        return is_complete(self.repo, tips)

    def size(self, tips: Iterable[str], known: Iterable[str]) -> int:
        """About how many bytes a reader who has `known` needs for `tips`."""
        listing = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
        names = self.repo.must(*listing, stdin=revisions(tips, known)).out
        sizes = self.repo.must("cat-file", "--batch-check=%(objectsize:disk)", stdin=names).text if names else ""
        return sum(int(line) for line in sizes.split("\n") if line.isdecimal())

    def keep(self, tips: Iterable[str]) -> str:
        """Copy into this folder all of `tips` that no branch holds. Returns the id of their pack."""
        tips, command = list(tips), (*PACK, f"{self.folder}/pack/pack")
        if (packed := self.repo.run(*command, stdin=self._beyond_refs(tips), env=OFFLINE)).ok:
            return packed.text
        return self.repo.must(*command, stdin=self._beyond_refs(tip for tip in tips if self.is_whole([tip]))).text

    def tidy(self, needed: Iterable[str], *, now: bool = False) -> None:
        """Remove all that the commits `needed` do not hold, once enough has piled up."""
        if not now and (self.recall("written") or 0) < TIDY_AFTER:
            return
        pack = self.keep(needed)
        self.repo.objects_seen.clear()
        self.forget_answers()
        for name in list_folder(self.folder):
            if name != "pack":
                remove_folder(f"{self.folder}/{name}")
        for name in list_folder(f"{self.folder}/pack"):
            if not name.startswith(f"pack-{pack}."):
                remove_file(f"{self.folder}/pack/{name}")

    def copy_to(self, repo: Repo, tips: Iterable[str]) -> None:
        pack = self.repo.must(*PACK, "--stdout", stdin=self._beyond_refs(tips)).out
        repo.must("unpack-objects", "-q", stdin=pack)

    def _beyond_refs(self, tips: Iterable[str]) -> bytes:
        return revisions(tips, self.repo.refs().values())


def bring(repo: Repo, state: State) -> bool:
    """Put a state that was sent or taken over among the repo's own objects. False when it is no longer whole."""
    with Snapshots(repo) as snapshots, contextlib.suppress(HyphaeError):
        snapshots.copy_to(repo, [state.work_tree])
        return True
    return False


def digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=16).hexdigest()
