"""The state of each repo, as a fruit records it."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.remotes import upstream
from hyphae.git.repo import Repo
from hyphae.git.status import STATUS_SECONDS, Status, root_commit, stash_count, unpushed_commits
from hyphae.machine.repos import covered_repos, open_listed
from hyphae.projects.identity import origin_url
from hyphae.store.layout import in_store
from hyphae.store.store import Store
from hyphae.system.parallel import in_parallel
from hyphae.system.paths import home_as_tilde

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record

    Heads = dict[str, tuple[str, str, str]]

MOST_DIRTY_FILES = 200
MOST_BRANCHES = 20


class Survey:
    """`repo` and `status` are None for a repo that could not be read; `entry["problem"]` then says why."""

    def __init__(self, entry: Record, repo: Repo | None = None, status: Status | None = None) -> None:
        self.entry, self.repo, self.status = entry, repo, status


def survey_repos(store: Store, pushed: list[str]) -> list[Survey]:
    """`pushed` holds the commits that a push from the user's repo is about to send."""
    cached: Heads = store.cache.load("heads") or {}
    heads = dict(cached)

    def survey(path: str) -> Survey:
        repo = open_listed(store, path)
        return _survey(repo, pushed if store.here and repo.common_dir == store.here.common_dir else [], heads)

    paths = covered_repos(store)
    answers = in_parallel(survey, paths, STATUS_SECONDS + 0.5)
    if heads != cached:
        store.cache.save("heads", dict(heads))
    return [
        Survey(
            {
                "path": home_as_tilde(path),
                "clean": True,
                "dirty_files": [],
                "problem": home_as_tilde(answer.message.rstrip(".")),
            }
        )
        if isinstance(answer, HyphaeError)
        else answer
        for path, answer in zip(paths, answers, strict=True)
    ]


def _survey(repo: Repo, pushed: list[str], heads: Heads) -> Survey:
    status = Status(repo)
    branch = repo.branch()
    dirty = [path for path in status.dirty if not in_store(path)]
    unpushed = unpushed_commits(repo, pushed)
    last_commit, root = _describe_head(repo, heads)
    most_first = sorted(unpushed, key=lambda name: name != branch)[:MOST_BRANCHES]
    entry = {
        "path": home_as_tilde(repo.root),
        "branch": branch,
        "last_commit": last_commit,
        "clean": not dirty,
        "dirty_files": dirty[:MOST_DIRTY_FILES],
        "dirty_count": len(dirty),
        "unpushed": unpushed.get(branch or "HEAD", 0),
        "no_upstream": bool(branch and repo.head)
        and not upstream(repo, branch)[1]
        and not _is_published(repo, branch, pushed),
        "unpushed_branches": [{"branch": name, "commits": unpushed[name]} for name in most_first],
        "stashes": stash_count(repo),
        "operation": repo.operation(),
        "remote": home_as_tilde(origin_url(repo)),
        "root_commit": root,
    }
    return Survey(entry, repo, status)


def _is_published(repo: Repo, branch: str, pushed: list[str]) -> bool:
    """`git push -u` sets the upstream only after the hooks have run, so a branch that a remote has counts too."""
    return repo.head in pushed or any(
        f"refs/remotes/{remote}/{branch}" in repo.refs() for remote in repo.config.remotes()
    )


def _describe_head(repo: Repo, heads: Heads) -> tuple[str, str]:
    """HEAD in one line, and the root commit. Finding that walks all history, so it is kept while HEAD only moves on."""
    if not repo.head:
        return "", ""
    head, line, root = heads.get(repo.git_dir, ("", "", ""))
    if head != repo.head:
        line = repo.must("log", "-1", "--no-show-signature", "--format=%h %s", repo.head, "--").text[:200]
        others = root and repo.run("rev-list", "--first-parent", "--max-parents=0", repo.head, f"^{head}")
        root = root if others and others.ok and not others.out else ""
    root = root or root_commit(repo)
    heads[repo.git_dir] = (repo.head, line, root)
    return line, root


def left_behind(entry: Record, machine: str) -> list[str]:
    """The work in a repo that exists on `machine` alone, a sentence each."""
    notes = [
        f"{_count(branch['commits'], 'commit')} on {branch['branch']} "
        f"{'exists' if branch['commits'] == 1 else 'exist'} only on {machine}"
        for branch in entry.get("unpushed_branches", [])
    ]
    if dirty := entry.get("dirty_count"):
        notes.append(f"{_count(dirty, 'file')} left uncommitted on {machine}")
    if stashes := entry.get("stashes"):
        notes.append(f"{stashes} {'stash exists' if stashes == 1 else 'stashes exist'} only on {machine}")
    if entry.get("operation"):
        notes.append(f"a {entry['operation']} is half done on {machine}")
    return notes


def repo_name(entry: Record) -> str:
    return str(os.path.basename(entry["path"].rstrip("/")) or entry["path"])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
