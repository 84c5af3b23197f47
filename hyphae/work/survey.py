"""The unfinished work of a clone: each branch's unpushed commits, each work tree's changes, and the stashes."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.commits import Graph, reachable, unpushed_graph
from hyphae.git.repo import DETACHED, HEADS, Repo
from hyphae.git.status import Change, Status, before_operation
from hyphae.store.layout import in_store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import home_as_tilde, read_text
from hyphae.work.manifest import Stash, Upstream, branch_of
from hyphae.work.status import stash_list, status_of

STATUS_SECONDS = 30
AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")


class Unfinished:
    """The work on one branch, or on a detached HEAD, as it lies in this clone."""

    def __init__(self, repo: Repo, key: str, head: str, status: Status | None = None, operation: str = "") -> None:
        self.repo = repo  # its work tree, if it has one
        self.key = key
        self.head = head  # during an operation, where the branch stood before
        self.status = status  # None for a branch that is not checked out
        self.operation = operation
        self.commits: set[str] = set()  # that no remote has

    @property
    def branch(self) -> str:
        return branch_of(self.key)

    @property
    def changes(self) -> list[Change]:
        """The store's own files travel by other means."""
        return [c for c in self.status.changes.values() if not in_store(c.path)] if self.status else []


class Survey(NamedTuple):
    works: list[Unfinished]  # every work tree, the user's first; then the branches with unpushed commits, newest first
    graph: Graph  # the unpushed commits of them all
    unread: list[str] = []  # the places of linked work trees that git could not read


def survey(repo: Repo, pushed: Iterable[str] = (), statuses: Mapping[str, Status] | None = None) -> Survey:
    """The clone as it will stand once `pushed` has gone. `statuses` are those that were just taken, by work tree."""
    roots, taken = sorted(repo.work_trees(), key=lambda root: root != repo.root), statuses or {}
    refs = repo.refs()
    found: dict[str, Unfinished] = {}
    unread = []
    for root, work in zip(roots, in_parallel(lambda r: in_work_tree(repo, r, taken.get(r)), roots), strict=True):
        if isinstance(work, HyphaeError):
            if root == repo.root:
                raise work
            unread.append(os.path.relpath(root, repo.main_root))  # the fruit names it
            continue
        if work.key in found:
            work.key = _key_of_detached(work.repo)
        found[work.key] = work
    tips = {ref.removeprefix(HEADS): commit for ref, commit in refs.items() if ref.startswith(HEADS)}
    others = [Unfinished(repo, branch, tip) for branch, tip in tips.items() if branch not in found]
    graph = unpushed_graph(repo, [work.head for work in (*found.values(), *others)], list(pushed))
    others = sorted((work for work in others if work.head in graph), key=lambda work: -graph[work.head].time)
    works = [*found.values(), *others]
    for work in works:
        work.commits = reachable(graph, work.head)
    return Survey(works, graph, unread)


def in_work_tree(main: Repo, root: str, status: Status | None = None) -> Unfinished:
    """Its `commits` are not counted."""
    repo = main if root == main.root else main.linked(root)
    if repo.common_dir != main.common_dir:
        raise HyphaeError(f"{root} is no longer a work tree of this repo.")
    status, operation = status or status_of(repo, STATUS_SECONDS), repo.operation()
    branch, head = before_operation(repo) if operation else ("", "")
    return Unfinished(repo, branch or repo.branch() or _key_of_detached(repo), head or status.head, status, operation)


def _key_of_detached(repo: Repo) -> str:
    return DETACHED if repo.git_dir == repo.common_dir else f"{DETACHED}:{os.path.basename(repo.git_dir)}"


def place_of(repo: Repo) -> str:
    """A work tree's path from the main one."""
    return os.path.relpath(repo.root, repo.main_root)


def stashes_of(repo: Repo) -> list[Stash]:
    """The newest first."""
    return [Stash(commit, message, int(time)) for commit, time, message in stash_list(repo)]


def autostashes_of(work: Unfinished) -> list[Stash]:
    """The changes that git put away for as long as an operation lasts."""
    commits = (read_text(f"{work.repo.git_dir}/{name}").strip() for name in AUTOSTASHES if work.operation)
    return [Stash(commit, f"On {work.branch or '(no branch)'}: autostash", 0) for commit in commits if commit]


def upstream_of(repo: Repo, branch: str) -> Upstream:
    """The remote's branch that a branch follows, or else the one of the same name."""
    remote, ref = remotes.upstream(repo, branch)
    if not (is_set := bool(ref) and remote in (".", *repo.config.remotes())):
        remote, ref = remotes.state_remote(repo), branch and HEADS + branch
    tip = repo.refs().get(remotes.tracking_ref(repo, remote, ref), "") if ref else ""
    return Upstream(remote, url_of(repo, remote), ref, tip, is_set)


def url_of(repo: Repo, remote: str) -> str:
    """Without credentials, and the same on every machine."""
    return home_as_tilde(remotes.normalise_url(repo.config.get(f"remote.{remote}.url")))
