"""The commits that a hand-over carries: which of them no remote has, what each changes, and how they are named."""

import os
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from hyphae.git.repo import DETACHED, HEADS, Repo
from hyphae.git.status import STATUS_SECONDS, entry_of
from hyphae.system.child_process import Process
from hyphae.system.files import read_text

DIFF_SECONDS = 60
MOST_UNPUSHED = 5000
MOST_LOGGED = 100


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
    repo: Repo, tips: Iterable[str], pushed: Collection[str], *, most: int = -1, timeout: float | None = None
) -> Graph:
    """The commits of `tips` that no remote has once `pushed` has gone; with `most`, only the newest."""
    published = {commit for ref, commit in repo.refs().items() if ref.startswith("refs/remotes/")}.union(pushed, [""])
    if not (doubtful := sorted(set(tips) - published)):
        return {}
    # A commit where history is cut came from a remote, whether or not a tracking ref leads to it.
    request = revisions(doubtful, (*pushed, *shallow_commits(repo)))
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


def changes_of_commits(repo: Repo, commits: Sequence[str]) -> dict[str, dict[str, EntryChange]]:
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


def unpushed_commits(repo: Repo, pushed: list[str]) -> dict[str, int]:
    """For each branch, how many of its commits no remote has once `pushed` has gone. DETACHED counts as one."""
    if not repo.head:
        return {}
    tips = {ref.removeprefix(HEADS): commit for ref, commit in repo.refs().items() if ref.startswith(HEADS)}
    if not repo.branch() and not repo.operation():
        tips[DETACHED] = repo.head
    graph = unpushed_graph(repo, tips.values(), pushed, most=MOST_UNPUSHED, timeout=STATUS_SECONDS)
    return {branch: len(reachable(graph, tip)) for branch, tip in sorted(tips.items()) if tip in graph}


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


def log_beyond(repo: Repo, tip: str, known: list[str], *, without_trailer: str) -> list[LoggedCommit] | None:
    """The newest commits of `tip` that none of `known` has, less merges. None when this clone lacks `tip`."""
    options = ["--no-merges", "--no-show-signature", f"--max-count={MOST_LOGGED}", "--format=%an%x00%cn%x00%s"]
    options += ["--invert-grep", "--basic-regexp", f"--grep=^{without_trailer}: "]
    logged = repo.run("log", *options, f"{tip}^{{commit}}", "--not", *known, "--", timeout=STATUS_SECONDS)
    return [LoggedCommit(line) for line in logged.text.split("\n") if line] if logged.ok else None


def files_changed_since_fork(repo: Repo, base: str, tip: str) -> list[str]:
    """The paths that `tip` has changed since it parted from `base`; none where the two share no history here."""
    return repo.run("diff", "--name-only", "--no-renames", "-z", f"{base}...{tip}", "--", timeout=STATUS_SECONDS).fields
