"""Queries on the commits that a hand-over carries: which are unpushed, and what each changes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hyphae.git.repo import Repo
from hyphae.git.work_tree.changes import entry_of
from hyphae.system.files import read_text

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
