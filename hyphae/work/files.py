"""The uncommitted changes of one work tree, as the entries that travel: which paths, and with what content.

What this machine cannot see or keep must not look like an edit to the machine that sent it. So each path that arrived
uncommitted is looked at even if `git status` is silent on it, and git converts it as if the index held what arrived.
"""

import contextlib
import os
from collections.abc import Collection, Mapping
from enum import StrEnum

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.attributes import LFS, filters_of
from hyphae.git.commits import changes_between
from hyphae.git.index import PLAIN_INDEX, scratch_index
from hyphae.git.objects import quoted
from hyphae.git.repo import Repo
from hyphae.git.status import LFS_POINTER, LINK, SUBMODULE, Change, folders_above, mode_on_disk
from hyphae.git.work_tree.files import is_reachable, is_unsafe_path
from hyphae.store.cache import is_settled
from hyphae.store.layout import STORE, PrivateFiles, in_store
from hyphae.system.files import signature
from hyphae.work.manifest import State
from hyphae.work.objects import Snapshots
from hyphae.work.survey import Unfinished

LONGEST_POINTER = 1024
MOST_PATHSPECS = 500
# Settings that would make git refuse a file, or not read it.
READ_EVERY_FILE = (*PLAIN_INDEX, "-c", "core.safecrlf=false", "-c", "core.ignoreStat=false")


class Reason(StrEnum):
    """Why something stays behind."""

    TOO_LARGE = "too_large"
    LARGE_FOLDER = "large_folder"
    WAS_IGNORED = "was_ignored"
    LFS = "lfs"
    REPO = "submodule"
    POINTER = "submodule_commit"
    UNSAFE_NAME = "unsafe_name"
    UNREADABLE = "unreadable_file"
    AFTER_HELD_COMMIT = "after_held_commit"


class Files:
    """It starts as all of a work tree's changes. `hold` takes a path out, and `read` stores the rest."""

    def __init__(self, repo: Repo, changes: dict[str, Change]) -> None:
        self.repo = repo
        self.changes = changes
        self.arrived: dict[str, tuple[str, str]] = {}  # for unstaged paths: the index entry, the file
        self.held: dict[str, Reason] = {}
        self.unseen: list[str] = []  # no longer tracked, and ignored: git shows a deletion
        self.sizes: dict[str, int] = {}
        self.unstaged: dict[str, str] = {}  # the entry of each file that differs from the index
        self.raw: list[str] = []

    @property
    def staged(self) -> dict[str, str]:
        return {path: change.in_index for path, change in self.changes.items() if change.is_staged}

    def hold(self, path: str, reason: Reason) -> None:
        """What arrived for the path is passed on, or the other machine would take it for reverted."""
        change = self.changes.pop(path, None)
        self.held[path] = reason
        self.sizes.pop(path, None)
        can_pass = path in self.arrived and reason is not Reason.AFTER_HELD_COMMIT
        if change and can_pass and self.arrived[path][0] == change.in_head:
            self.unstaged[path] = self.arrived[path][1]

    def note_unread(self, path: str) -> None:
        """A file that has gone since `git status`, as in a `git stash -u`, is deleted and does not stay behind."""
        try:
            os.lstat(f"{self.repo.root}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            self.changes[path] = self.changes[path]._replace(file_mode="", intent="")
            return
        except OSError:
            pass
        self.hold(path, Reason.UNREADABLE)

    def read(self, snapshots: Snapshots) -> None:
        """Only files that have changed since the last time are read."""
        question = ("files", self.repo.root, _conversions(self.repo, self.changes))
        known, now, new = snapshots.recall(question) or {}, {}, {}
        for path, change in list(self.changes.items()):
            if not (change.is_unstaged and change.file_mode):
                continue
            try:
                stamp = signature(os.lstat(f"{self.repo.root}/{path}"))
            except OSError:
                self.note_unread(path)
                continue
            like = self.arrived.get(path, ("", ""))[1] or change.in_index
            if path in known and known[path][:2] == (stamp, like):
                now[path] = known[path]
            else:
                new[path] = (stamp if is_settled(stamp[0]) else None, like)
        stored, raw = self._store(snapshots, {path: like for path, (_, like) in new.items()})
        now |= {path: (*new[path], entry, path in raw) for path, entry in stored.items()}
        for path in new.keys() - stored.keys():
            self.note_unread(path)
        snapshots.note(question, now)
        snapshots.count_written(sum(self.sizes.get(path, 0) for path in stored))
        self.unstaged |= {path: "" for path, its in self.changes.items() if its.is_unstaged and not its.file_mode}
        self.unstaged |= {path: entry for path, (_, _, entry, _) in now.items()}
        self.unstaged = {
            path: entry
            for path, entry in sorted(self.unstaged.items())
            if path not in self.changes or entry != self.changes[path].in_index
        }
        self.raw = [path for path in self.unstaged if path in now and now[path][3]]

    def _store(self, snapshots: Snapshots, likes: dict[str, str]) -> tuple[dict[str, str], set[str]]:
        """The entry of each file that git could read, and which of them are stored byte for byte."""
        repo = snapshots.seen_from(self.repo)
        links = {path for path in likes if os.path.islink(f"{repo.root}/{path}")}
        likes = {p: like for p, like in likes.items() if p in links or os.access(f"{repo.root}/{p}", os.R_OK)}
        filters = filters_of(repo, [path for path in likes if path not in links])
        # The clean filter of LFS would give a pointer to content that only this machine has.
        raw = {path for path, driver in filters.items() if driver == LFS}
        stored, one_way = _stored_by_git(repo, {path: like for path, like in likes.items() if path not in filters})
        raw |= one_way
        stored |= stored_as_they_are(
            repo, {path: _mode(stored.get(path)) or self.changes[path].file_mode for path in raw}
        )
        with contextlib.suppress(HyphaeError):  # when a required filter fails, its files are held back
            stored |= _stored_by_git(repo, {path: likes[path] for path in filters if path not in raw})[0]
        # A file that still has the very bytes that arrived is unchanged, whatever a filter here makes of them.
        doubtful = [p for p in stored if p in self.arrived and p not in links and stored[p] != self.arrived[p][1]]
        modes = {path: _mode(stored[path]) for path in doubtful}
        as_they_are = stored_as_they_are(repo, modes, write=False)
        return stored | {path: its for path, its in as_they_are.items() if its == self.arrived[path][1]}, raw


def files_of(work: Unfinished, snapshots: Snapshots, base: State | None, once_ignored: Collection[str]) -> Files:
    """`base` is the state that arrived on this branch. Nothing is read yet."""
    repo, status = work.repo, work.status
    files = Files(repo, {change.path: change for change in work.changes})
    if not status:
        return files
    if base and not work.operation:
        files.arrived = _unstaged_in(snapshots, base)
        _add_what_status_hides(files)
    ignored_elsewhere = set(once_ignored)
    for path, change in list(files.changes.items()):
        names = (*(f"{folder}/" for folder in folders_above(path)), path)
        ignored = next((name for name in names if name in ignored_elsewhere), "") if change.is_untracked else ""
        if ignored and path not in files.arrived and not change.is_staged:
            del files.changes[path]
            files.held[ignored] = Reason.WAS_IGNORED
        elif change.is_repo and change.is_staged and not change.is_untracked:  # its staged pointer can travel
            files.changes[path] = Change(path, change.in_head, change.in_index)
            files.held[path] = Reason.REPO
        elif change.is_repo:
            files.hold(path, Reason.REPO)
        elif is_unsafe_path(path) or path.casefold().partition("/")[0] == STORE:
            files.hold(path, Reason.UNSAFE_NAME)  # the other machine would refuse the whole parcel for it
        elif change.in_head and not (change.in_index or change.is_unstaged) and mode_on_disk(repo, path):
            files.unseen.append(path)
    files.held |= dict.fromkeys(status.unread, Reason.LARGE_FOLDER)
    _measure(files, snapshots)
    return files


def stored_as_they_are(repo: Repo, modes: Mapping[str, str], *, write: bool = True) -> dict[str, str]:
    """The entry of each regular file, byte for byte."""
    if not modes:
        return {}
    names = b"".join(quoted(path) + b"\n" for path in modes)
    blobs = repo.must("hash-object", *["-w"] * write, "--no-filters", "--stdin-paths", stdin=names).text.split()
    return {path: f"{mode} {blob}" for (path, mode), blob in zip(modes.items(), blobs, strict=True)}


def blob_of(entry: str) -> str:
    mode, _, blob = entry.partition(" ")
    return "" if mode == SUBMODULE else blob


def lfs_pointers(repo: Repo, blobs: list[str]) -> set[str]:
    """Those of the blobs that stand for content in this machine's Git LFS."""
    small = objects.read_blobs(repo, blobs, LONGEST_POINTER)
    return {blob for blob, data in small.items() if data and data.startswith(LFS_POINTER)}


def _stored_by_git(repo: Repo, likes: dict[str, str]) -> tuple[dict[str, str], set[str]]:
    """As `git add` over an index with the entries `likes`, whose modes and line ends git keeps where it must.

    Also returns the files whose CRLF it took out, though this machine does not check files out with CRLF.
    """
    if not likes:
        return {}, set()
    with scratch_index(repo, PrivateFiles(repo).tmp) as index:
        index.set_entries({path: like for path, like in likes.items() if blob_of(like)})
        add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        repo.must(*READ_EVERY_FILE, *add, stdin=os.fsencode("".join(f"{path}\0" for path in likes)), env=index.env)
        listed = repo.must(*PLAIN_INDEX, "ls-files", "--stage", "--eol", "-z", env=index.env).fields
    converts = repo.config.get("core.autocrlf").lower() == "input" or repo.config.flag("core.autocrlf")
    converts = converts or repo.config.get("core.eol").lower() == "crlf"
    stored, one_way = {}, set()
    for entry, line_ends, path in (row.split("\t", 2) for row in listed):
        stored[path] = entry.removesuffix(" 0")
        in_index, on_disk, *attributes = line_ends.split()
        if in_index == "i/lf" and on_disk in ("w/crlf", "w/mixed") and not (converts or "eol=crlf" in attributes):
            one_way.add(path)
    return stored, one_way


def _mode(entry: str | None) -> str:
    return (entry or "").partition(" ")[0]


def _entries(listed: list[str]) -> dict[str, str]:
    rows = (row.partition("\t") for row in listed)
    return {path: entry.removesuffix(" 0") for entry, _, path in rows}


def _conversions(repo: Repo, paths: Collection[str]) -> object:
    """Changes when git would store the same files differently."""
    prefixes = ("filter.", "core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.attributesfile")
    folders = {".", *(folder for path in paths for folder in folders_above(path))}
    rules = [f"{repo.common_dir}/info/attributes", *(f"{repo.root}/{name}/.gitattributes" for name in sorted(folders))]
    stamps = [signature(os.stat(path)) for path in rules if os.path.exists(path)]
    return stamps, [item for item in repo.config.values.items() if item[0].startswith(prefixes)]


def _unstaged_in(snapshots: Snapshots, state: State) -> dict[str, tuple[str, str]]:
    def read() -> dict[str, tuple[str, str]]:
        if state.index == state.work_tree or not snapshots.is_whole([state.work_tree]):
            return {}
        changes = changes_between(snapshots.repo, state.index or objects.empty_tree(snapshots.repo), state.work_tree)
        return {path: (change.olds[0], change.new) for path, change in changes.items() if not in_store(path)}

    return snapshots.answer(("unstaged", state.work_tree), read)


def _add_what_status_hides(files: Files) -> None:
    """A path that arrived may be ignored here, outside the sparse cone, or differ only in a mode that is not kept."""
    repo = files.repo
    hidden = [path for path in files.arrived if path not in files.changes or not files.changes[path].is_unstaged]
    if not hidden:
        return
    listing = ("--literal-pathspecs", "ls-files", "--stage", "-z", "--")
    in_index = _entries(repo.must(*listing, *(hidden if len(hidden) <= MOST_PATHSPECS else [])).fields)
    hidden = [path for path in hidden if in_index.get(path, "") == files.arrived[path][0]]
    filters = filters_of(repo, [path for path in hidden if path in in_index])
    for path in hidden:
        entry, file = files.arrived[path]
        mode = mode_on_disk(repo, path) if is_reachable(repo, path) else ""
        if mode and filters.get(path) != LFS:
            change = files.changes.get(path) or Change(path, entry, entry)
            files.changes[path] = Change(path, change.in_head, entry, is_unstaged=True, file_mode=mode)
        elif entry and not mode:  # git was told to skip it
            files.unstaged[path] = file


def _measure(files: Files, snapshots: Snapshots) -> None:
    repo = files.repo
    staged = {path: blob for path, entry in files.staged.items() if (blob := blob_of(entry))}
    blobs = list(staged.values())

    def describe() -> tuple[list[int], set[str]]:
        return [size for _, _, size in objects.describe(repo, blobs)], lfs_pointers(repo, blobs)

    sizes, pointers = snapshots.answer(("staged", blobs), describe) if blobs else ([], set())
    files.sizes = dict(zip(staged, sizes, strict=True))
    for path, change in list(files.changes.items()):
        if staged.get(path) in pointers and staged[path] != blob_of(change.in_head):
            files.hold(path, Reason.LFS)
        elif change.is_unstaged and change.file_mode and change.file_mode != LINK:
            try:
                files.sizes[path] = files.sizes.get(path, 0) + os.lstat(f"{repo.root}/{path}").st_size
            except OSError:
                files.note_unread(path)
