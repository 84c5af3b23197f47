"""A work tree's files as git sees them, what they hold that no commit does, and which commits no remote has."""

import os
import stat
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hyphae.git.objects import empty_tree, quoted
from hyphae.git.repo import DETACHED, HEADS, Repo
from hyphae.system.child_process import Process
from hyphae.system.files import read_text

# The files of a work tree as git sees them, and where a half-done operation began.
#
# An entry is git's "MODE ID", or empty where there is none.


FILE, EXECUTABLE, LINK, SUBMODULE, ABSENT = "100644", "100755", "120000", "160000", "000000"
LFS_POINTER = b"version https://git-lfs"


def entry_of(mode: str, object_id: str) -> str:
    return "" if mode == ABSENT else f"{mode} {object_id}"


def mode_on_disk(repo: Repo, path: str) -> str:
    """The mode that git would give the file or link at `path`; empty when there is neither."""
    try:
        mode = os.lstat(f"{repo.root}/{path}").st_mode
    except OSError:
        return ""
    if stat.S_ISLNK(mode):
        return LINK
    is_executable = mode & stat.S_IXUSR and repo.config.flag("core.filemode", True)
    return "" if not stat.S_ISREG(mode) else EXECUTABLE if is_executable else FILE


def read_on_disk(repo: Repo, path: str) -> bytes:
    """A file's bytes, or a link's target."""
    full = os.fsencode(f"{repo.root}/{path}")
    if os.path.islink(full):
        return os.readlink(full)
    with open(full, "rb") as file:
        return file.read()


def before_operation(repo: Repo) -> tuple[str, str]:
    """The branch that a rebase or a series of picks began on, and its commit then. Either is empty if it is HEAD's."""
    for folder in ("rebase-merge", "rebase-apply"):
        if commit := read_text(f"{repo.git_dir}/{folder}/orig-head").strip():
            name = read_text(f"{repo.git_dir}/{folder}/head-name").rstrip("\n")
            return name.removeprefix(HEADS) if name.startswith(HEADS) else "", commit
    return "", read_text(f"{repo.git_dir}/sequencer/head").strip()


def cleaned_ids(repo: Repo, paths: list[str], *, write: bool = False) -> list[str]:
    """The blob that `git add` would make of each regular file."""
    if not paths:
        return []
    names = b"".join(quoted(path) + b"\n" for path in paths)
    options = ("-w",) if write else ()
    return repo.must("-c", "core.safecrlf=false", "hash-object", *options, "--stdin-paths", stdin=names).text.split()


# Queries on the commits that a hand-over carries: which are unpushed, and what each changes.


DIFF_SECONDS = 60


class GraphCommit(NamedTuple):
    time: int  # in seconds
    parents: list[str]


Graph = dict[str, GraphCommit]


class EntryChange(NamedTuple):
    """A path's entry ("MODE ID", or empty) in a commit, and in each of the commits that it is compared with."""

    olds: list[str]
    new: str


def shallow_commits(repo: Repo) -> list[str]:
    """Where a shallow clone's history is cut."""
    return read_text(f"{repo.common_dir}/shallow").split()


def unpushed_graph(
    repo: Repo, tips: Iterable[str], pushed: Iterable[str], *, most: int = -1, timeout: float | None = None
) -> Graph:
    """The commits of `tips` that no remote has once `pushed` has gone; with `most`, only the newest."""
    # A commit where history is cut came from a remote, whether or not a tracking ref leads to it.
    request = revisions(tips, (*pushed, *shallow_commits(repo)))
    options = ("--timestamp", "--parents", f"--max-count={most}", "--ignore-missing", "--stdin", "--not", "--remotes")
    lines = repo.must("rev-list", *options, stdin=request, timeout=timeout).text.splitlines()
    return {commit: GraphCommit(int(time), parents) for time, commit, *parents in map(str.split, lines)}


def reachable(graph: Graph, tip: str) -> set[str]:
    """The commits of `graph` that `tip` has."""
    seen, waiting = set(), [tip]
    while waiting:
        commit = waiting.pop()
        if commit in graph and commit not in seen:
            seen.add(commit)
            waiting += graph[commit].parents
    return seen


def revisions(tips: Iterable[str], known: Iterable[str]) -> bytes:
    """What git reads on stdin for: all that `tips` have and `known` lack."""
    lines = [*filter(None, tips), *(f"^{commit}" for commit in known if commit)]
    return "".join(f"{line}\n" for line in dict.fromkeys(lines)).encode()


def changes_in(repo: Repo, commits: Sequence[str]) -> dict[str, dict[str, EntryChange]]:
    """What each commit changes. For a merge, that is what differs from all of its parents."""
    options = ("--stdin", "--always", "--root", "-r", "-c", "--raw", "-z", "--no-renames", "--ignore-submodules=none")
    request = "".join(f"{commit}\n" for commit in commits).encode()
    fields = iter(repo.must("diff-tree", *options, stdin=request, timeout=DIFF_SECONDS).fields)
    found: dict[str, dict[str, EntryChange]] = {commit: {} for commit in commits}
    changes: dict[str, EntryChange] = {}
    for field in fields:
        if field.startswith(":"):
            changes[next(fields)] = _entry_change(field)
        else:
            changes = found[field.strip()]
    return found


def changes_between(repo: Repo, old: str, new: str) -> dict[str, EntryChange]:
    """How the tree of `new` differs from that of `old`, with links and submodules."""
    if old == new:
        return {}
    options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    fields = repo.must("diff-tree", *options, old, new, "--", timeout=DIFF_SECONDS).fields
    return {path: _entry_change(line) for line, path in zip(fields[::2], fields[1::2], strict=True)}


def commit_times(repo: Repo, commits: Sequence[str]) -> list[int]:
    request = "".join(f"{commit}\n" for commit in commits).encode()
    listing = ("rev-list", "--no-walk", "--timestamp", "--ignore-missing", "--stdin")
    return [int(time) for time in repo.must(*listing, stdin=request).text.split()[::2]] if commits else []


def _entry_change(line: str) -> EntryChange:
    """From a raw diff line: a mode for each side, then an id for each side, then a status."""
    words = line.lstrip(":").split(" ")[:-1]
    modes, ids = words[: len(words) // 2], words[len(words) // 2 :]
    *olds, new = (entry_of(mode, blob) for mode, blob in zip(modes, ids, strict=True))
    return EntryChange(olds, new)


# What a work tree holds that no commit does, and which commits no remote has.


STATUS_SECONDS = 5
MOST_UNPUSHED = 5000
MOST_LOGGED = 100
EMPTY_BLOBS = ("e69de29bb2d1d6434b8b", "473a0f4c3be8a93681a2")  # how its id begins in SHA-1 and in SHA-256


class Change(NamedTuple):
    """One path that `git status` shows, with the entries that HEAD and the index have for it."""

    path: str
    in_head: str = ""
    in_index: str = ""  # in a conflict, our side
    is_unstaged: bool = False  # the file differs from the index, or is untracked
    file_mode: str = ""  # as git sees it under core.fileMode and core.symlinks; empty for a deleted file
    is_untracked: bool = False
    intent: str = ""  # the mode that `git add -N` noted
    is_unmerged: bool = False
    is_repo: bool = False  # a submodule with changes of its own, or a repo that is not tracked

    @property
    def is_staged(self) -> bool:
        return self.in_head != self.in_index


def hides_untracked(repo: Repo) -> bool:
    return repo.config.get("status.showuntrackedfiles").lower() in ("no", "false", "off", "0")


class Status:
    """One `git status`. It does not write the index. In its lists of paths, a folder ends in a slash."""

    def __init__(self, repo: Repo, *paths: str, timeout: float | None = None, unread: Sequence[str] = ()) -> None:
        """A user who hides untracked files, as in a repo of dotfiles, has them listed only under `paths`.

        `unread` are untracked folders that git is not to look into.
        """
        hidden = not paths and hides_untracked(repo)
        self.has_untracked, self.unread = not hidden, list(unread)
        self.head = ""
        self.changes: dict[str, Change] = {}
        self.ignored: list[str] = []
        options = ["--untracked-files=no"] if hidden else ["--untracked-files=all", "--ignored=matching"]
        options += ["--porcelain=v2", "-z", "--no-renames", "--branch", "--no-ahead-behind"]
        pathspecs = [*paths, *(f":(exclude,literal){folder.rstrip('/')}" for folder in unread)]
        maybe_intents = []
        for field in repo.must("--no-optional-locks", "status", *options, "--", *pathspecs, timeout=timeout).fields:
            if field.startswith("# branch.oid "):
                self.head = field.removeprefix("# branch.oid ").replace("(initial)", "")
            elif field[0] == "1":
                maybe_intents += self._add_tracked(field)
            elif field[0] == "u":
                self._add_unmerged(field)
            elif field[0] == "?":
                self._add_untracked(repo, field[2:])
            elif field[0] == "!":
                self.ignored.append(field[2:])
        if maybe_intents:
            self._find_intents(repo, maybe_intents)

    @property
    def untracked(self) -> list[str]:
        changes = self.changes.values()
        return [*(c.path + "/" * c.is_repo for c in changes if c.is_untracked), *self.unread]

    @property
    def conflicted(self) -> list[str]:
        return [path for path, change in self.changes.items() if change.is_unmerged]

    @property
    def dirty(self) -> list[str]:
        """All that differs from HEAD, the untracked files included."""
        return sorted([*(path for path, c in self.changes.items() if not c.is_untracked), *self.untracked])

    def _add_tracked(self, field: str) -> list[Change]:
        """Returns the change if it may come from `git add -N`."""
        _, states, submodule, head_mode, index_mode, file_mode, head_id, index_id, path = field.split(" ", 8)
        self.changes[path] = change = Change(
            path,
            entry_of(head_mode, head_id),
            entry_of(index_mode, index_id),
            is_unstaged=states[1] != ".",
            file_mode="" if file_mode == ABSENT else file_mode,
            is_repo=submodule[0] == "S" and states[1] != ".",
        )
        return [change] if states[1] == "A" or (states in (".D", "DD") and index_id.startswith(EMPTY_BLOBS)) else []

    def _add_unmerged(self, field: str) -> None:
        _, _, submodule, _, our_mode, _, file_mode, _, our_id, _, path = field.split(" ", 10)
        ours = entry_of(our_mode, our_id)
        mode, is_repo = "" if file_mode == ABSENT else file_mode, submodule[0] == "S"
        self.changes[path] = Change(
            path, ours, ours, is_unstaged=True, file_mode=mode, is_unmerged=True, is_repo=is_repo
        )

    def _add_untracked(self, repo: Repo, listed: str) -> None:
        path = listed.rstrip("/")
        change = self.changes.get(path, Change(path))  # after `git rm --cached` a path is listed twice
        self.changes[path] = change._replace(
            is_untracked=True, is_unstaged=True, is_repo=path != listed, file_mode=mode_on_disk(repo, path)
        )

    def _find_intents(self, repo: Repo, candidates: list[Change]) -> None:
        """Status hides the mode of an entry from `git add -N`, and once its file is gone calls it an empty file."""
        options = ("--cached", "--ita-visible-in-index", "-z", "--no-renames")
        fields = repo.must("diff-index", *options, self.head or empty_tree(repo), "--").fields
        sides = {path: line[1:].split(" ") for line, path in zip(fields[::2], fields[1::2], strict=True)}
        for path in (candidate.path for candidate in candidates):
            change = self.changes[path]
            if path in sides:
                head_mode, intent, head_id, *_ = sides[path]
                self.changes[path] = change._replace(in_head=entry_of(head_mode, head_id), in_index="", intent=intent)
            elif not change.in_index:
                self.changes[path] = change._replace(intent=change.in_head.partition(" ")[0])


def unpushed_commits(repo: Repo, pushed: list[str]) -> dict[str, int]:
    """For each branch, how many of its commits no remote has once `pushed` has gone. DETACHED counts as one."""
    if not repo.head:
        return {}
    tips = {ref.removeprefix(HEADS): commit for ref, commit in repo.refs().items() if ref.startswith(HEADS)}
    if not repo.branch() and not repo.operation():
        tips[DETACHED] = repo.head
    graph = unpushed_graph(repo, tips.values(), pushed, most=MOST_UNPUSHED, timeout=STATUS_SECONDS)
    return {branch: len(reachable(graph, tip)) for branch, tip in sorted(tips.items()) if tip in graph}


def is_all_published(repo: Repo, pushed: list[str]) -> bool:
    """Whether HEAD and every branch stand at a tracking ref or at one of `pushed`. False proves nothing."""
    refs = repo.refs()
    published = {commit for ref, commit in refs.items() if ref.startswith("refs/remotes/")}.union(pushed)
    return published >= {repo.head, *(commit for ref, commit in refs.items() if ref.startswith(HEADS))}


def root_commit(repo: Repo) -> str:
    """The first commit of HEAD's line, the same in every full clone; empty where it cannot be known."""
    if not repo.head or os.path.exists(f"{repo.common_dir}/shallow"):
        return ""
    return repo.run("rev-list", "--first-parent", "--max-parents=0", repo.head, timeout=STATUS_SECONDS).text


class HeadLog:
    """Describes HEAD. Git starts at once, and runs beside whatever the caller does until `finish`."""

    def __init__(self, repo: Repo, earlier_head: str) -> None:
        """Only the commits since `earlier_head` are walked."""
        self._repo = repo
        self._running = self._start(f"^{earlier_head}" if earlier_head else "-1")

    def finish(self) -> tuple[str, bool]:
        """HEAD's short id and subject in one line, and whether its history may begin elsewhere than before."""
        logged = self._running.finish(STATUS_SECONDS)
        lines = logged.text.split("\n")
        has_other_root = not logged.ok or lines[-1].startswith("\0")
        if not logged.out:  # HEAD went back, or the earlier head has been pruned
            lines = [self._start("-1").finish(STATUS_SECONDS).text]
        return lines[0].partition("\0")[2][:200], has_other_root

    def _start(self, limit: str) -> Process:
        options = ("--first-parent", "--no-show-signature", "--format=%p%x00%h %s")
        return self._repo.start("log", *options, limit, self._repo.head, "--")


def commit_in_one_line(repo: Repo, commit: str) -> str:
    """Its short id and its subject."""
    return repo.run("log", "-1", "--no-show-signature", "--format=%h %s", commit, "--").text[:200]


class LoggedCommit:
    def __init__(self, line: str) -> None:
        self.author, self.committer, self.subject = line.split("\0", 2)


def commits_beyond(repo: Repo, tip: str, known: list[str], *, without_trailer: str) -> list[LoggedCommit] | None:
    """The newest commits of `tip` that none of `known` has, less merges. None when this clone lacks `tip`."""
    options = ["--no-merges", "--no-show-signature", f"--max-count={MOST_LOGGED}", "--format=%an%x00%cn%x00%s"]
    options += ["--invert-grep", "--basic-regexp", f"--grep=^{without_trailer}: "]
    logged = repo.run("log", *options, f"{tip}^{{commit}}", "--not", *known, "--", timeout=STATUS_SECONDS)
    return [LoggedCommit(line) for line in logged.text.split("\n") if line] if logged.ok else None


def files_changed_since_fork(repo: Repo, base: str, tip: str) -> list[str]:
    """The paths that `tip` has changed since it parted from `base`; none where the two share no history here."""
    return repo.run("diff", "--name-only", "--no-renames", "-z", f"{base}...{tip}", "--", timeout=STATUS_SECONDS).fields


def superproject(repo: Repo) -> str:
    """The top of the work tree that has this repo as a submodule; empty if none does."""
    return repo.run("rev-parse", "--show-superproject-working-tree").text


def folders_above(path: str) -> list[str]:
    return [path[:position] for position, char in enumerate(path) if char == "/"]
