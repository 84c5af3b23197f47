"""The state of each repo and of its linked work trees, as a fruit records it."""

import os
from collections.abc import Callable, Sequence

from hyphae.errors import HyphaeError
from hyphae.git.commits import HeadLog, root_commit, unpushed_commits
from hyphae.git.history.branches import default_names, other_name_on_remote
from hyphae.git.remotes import upstream
from hyphae.git.repo import DETACHED, HEADS, Repo
from hyphae.git.status import STATUS_SECONDS, Status
from hyphae.machine.repos import covered_repos, open_listed
from hyphae.records import Record
from hyphae.store.cache import Cache, is_settled
from hyphae.store.layout import in_store
from hyphae.store.project_identity import origin_url
from hyphae.store.store import Store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import home_as_tilde, signature
from hyphae.work.status import stash_list, status_of
from hyphae.work.stays import folder_name

MOST_DIRTY_FILES = 200
MOST_BRANCHES = 20
NO_HEAD = ("", "", "")


class RepoState:
    """`repo` and `status` are None for a repo that could not be read; `entry["problem"]` then says why."""

    def __init__(self, entry: Record, repo: Repo | None = None, status: Status | None = None) -> None:
        self.entry, self.repo, self.status = entry, repo, status


def survey_repos(
    store: Store, pushed: list[str], paths: Sequence[str] = (), *, work_trees: bool = True
) -> list[RepoState]:
    """The repos at `paths`, by default the covered ones, and then those of their other work trees that hold work.

    `pushed` holds the commits that a push from the user's repo is about to send.
    """
    surveyor = _Surveyor(store, pushed)
    paths = paths or covered_repos(store)
    surveys = _each(surveyor.listed_repo, paths)
    others = [root for root in surveyor.repo_of_work_tree if work_trees and root not in paths]
    for root, survey in zip(others, _each(surveyor.other_work_tree, others) if others else [], strict=True):
        survey.entry["work_tree_of"] = home_as_tilde(surveyor.repo_of_work_tree[root].root)
        surveys += [survey] if _holds_work(survey) else []
    surveyor.save_caches()
    return surveys


def _each(survey: Callable[[str], RepoState], paths: Sequence[str]) -> list[RepoState]:
    """In threads, so that a stalled disk costs only its own repo."""
    answers = in_parallel(survey, paths, STATUS_SECONDS + 0.5)
    return [
        _unread(path, answer) if isinstance(answer, HyphaeError) else answer
        for path, answer in zip(paths, answers, strict=True)
    ]


def _unread(path: str, error: HyphaeError) -> RepoState:
    problem = home_as_tilde(error.message.rstrip("."))
    return RepoState({"path": home_as_tilde(path), "clean": True, "dirty_files": [], "problem": problem})


def _holds_work(survey: RepoState) -> bool:
    entry = survey.entry
    is_idle = entry["clean"] and not any(entry.get(key) for key in ("problem", "operation", "unpushed"))
    return not is_idle or entry["branch"] not in ("", *(default_names(survey.repo) if survey.repo else ()))


class _Surveyor:
    def __init__(self, store: Store, pushed: list[str]) -> None:
        self.store, self.pushed = store, pushed
        self.repo_of_work_tree: dict[str, Repo] = {}
        self._unpushed: dict[str, dict[str, int]] = {}  # by common git directory
        # For each git directory: HEAD, its description and the root commit.
        self._cached_heads: dict[str, tuple[str, str, str]] = store.cache.load("heads") or {}
        self._heads = dict(self._cached_heads)
        self._unmoved = UnmovedRepos(store.cache)

    def listed_repo(self, path: str) -> RepoState:
        repo, unpushed = self._open(path)
        self._unpushed[repo.common_dir] = unpushed
        survey = self._work_tree(repo, unpushed)
        branch = survey.entry["branch"]
        checked_out_first = sorted(unpushed, key=lambda name: name != branch)[:MOST_BRANCHES]
        survey.entry["unpushed_branches"] = [{"branch": name, "commits": unpushed[name]} for name in checked_out_first]
        if repo is self.store.here:  # by these, another machine tells that it has those commits too
            others = (name for name in checked_out_first if name not in (branch, DETACHED))
            survey.entry["unpushed_tips"] = [f"{repo.refs().get(HEADS + name, '')[:12]} {name}" for name in others]
        survey.entry["stashes"] = len(stash_list(repo))
        self.repo_of_work_tree.update(dict.fromkeys(repo.work_trees(), repo))
        return survey

    def other_work_tree(self, root: str) -> RepoState:
        """Branches and stashes belong to the repo, whose entry has them already."""
        listed = self.repo_of_work_tree[root]
        repo = listed.linked(root)
        unpushed = self._unpushed[listed.common_dir] if repo.branch() else self._count_unpushed(repo)
        survey = self._work_tree(repo, unpushed)
        if commits := survey.entry["unpushed"] and not survey.entry["branch"] and unpushed[DETACHED]:
            survey.entry["unpushed_branches"] = [{"branch": DETACHED, "commits": commits}]
        return survey

    def save_caches(self) -> None:
        self._unmoved.save()
        if self._heads != self._cached_heads:
            self.store.cache.save("heads", dict(self._heads))

    def _open(self, path: str) -> tuple[Repo, dict[str, int]]:
        """A listed repo, and the count of unpushed commits on each of its branches."""
        is_open = any(repo and repo.root == path for repo in (self.store.repo, self.store.here))
        known = LastAnswers([]) if is_open else self._unmoved.recall(path)
        repo = open_listed(self.store, path, known.location)
        if self._going_now(repo):
            return repo, self._count_unpushed(repo)
        unpushed = known.unpushed if known.location else self._count_unpushed(repo)
        self._unmoved.remember(repo, known, unpushed)
        return repo, unpushed

    def _work_tree(self, repo: Repo, unpushed: dict[str, int]) -> RepoState:
        known_head = self._heads.get(repo.git_dir, NO_HEAD)[0]
        head_log = HeadLog(repo, known_head) if repo.head not in ("", known_head) else None
        try:
            status = status_of(repo, STATUS_SECONDS)
        finally:
            last_commit, root = self._describe_head(repo, head_log)
        branch = repo.branch()
        dirty = [path for path in status.dirty if not in_store(path)]
        entry = {
            "path": home_as_tilde(repo.root),
            "branch": branch,
            "last_commit": last_commit,
            "clean": not dirty,
            "dirty_files": dirty[:MOST_DIRTY_FILES],
            "dirty_count": len(dirty),
            "unpushed": unpushed.get(branch or DETACHED, 0),
            "no_upstream": bool(branch and repo.head) and not self._is_published(repo, branch),
            "pushed_as": other_name_on_remote(repo, branch),
            "operation": repo.operation(),
            "remote": home_as_tilde(origin_url(repo)),
            "root_commit": root,
        }
        return RepoState(entry, repo, status)

    def _going_now(self, repo: Repo) -> list[str]:
        here = self.store.here
        return self.pushed if here and repo.common_dir == here.common_dir else []

    def _count_unpushed(self, repo: Repo) -> dict[str, int]:
        return unpushed_commits(repo, self._going_now(repo))

    def _is_published(self, repo: Repo, branch: str) -> bool:
        """`git push -u` sets the upstream only after the hooks have run, so a branch that a remote has counts too."""
        if upstream(repo, branch)[1] or repo.head in self._going_now(repo):
            return True
        return any(f"refs/remotes/{remote}/{branch}" in repo.refs() for remote in repo.config.remotes())

    def _describe_head(self, repo: Repo, head_log: HeadLog | None) -> tuple[str, str]:
        """HEAD in one line, and the root commit. Finding the root walks all history, so it is cached."""
        if not repo.head:
            return "", ""
        _, line, root = self._heads.get(repo.git_dir, NO_HEAD)
        if head_log:
            line, has_other_root = head_log.finish()
            root = "" if has_other_root else root
        root = root or root_commit(repo)
        self._heads[repo.git_dir] = (repo.head, line, root)
        return line, root


def repo_name(entry: Record) -> str:
    return folder_name(entry["path"])


# Spare git processes for a listed repo whose refs have not moved since the last fruit.


SECTION = "unmoved-repos"
# Git changes a ref by renaming a file, which changes the folder that holds it.
FILES = ("HEAD", "config", "packed-refs", "shallow", "reftable")
REF_FOLDERS = ("refs/heads", "refs/remotes")

Stamp = list[tuple[int, ...]]


class LastAnswers:
    """What git said of a repo last time. `location` is empty if that is out of date."""

    def __init__(self, stamp: Stamp, location: str = "", unpushed: dict[str, int] | None = None) -> None:
        self.stamp, self.location, self.unpushed = stamp, location, unpushed or {}


class UnmovedRepos:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._old: dict[str, tuple[Stamp, str, dict[str, int]]] = cache.load(SECTION, {})
        self._new = dict(self._old)

    def recall(self, root: str) -> LastAnswers:
        """Call it before git is asked, so that a ref which moves meanwhile is seen next time."""
        stamp = _stamp(f"{root}/.git")
        return LastAnswers(*old) if stamp and (old := self._old.get(root)) and old[0] == stamp else LastAnswers(stamp)

    def remember(self, repo: Repo, known: LastAnswers, unpushed: dict[str, int]) -> None:
        if known.stamp and repo.common_dir == f"{repo.root}/.git":
            self._new[repo.root] = (known.stamp, repo.location, unpushed)

    def save(self) -> None:
        if self._new != self._old:
            self._cache.save(SECTION, dict(self._new))


def _stamp(git_dir: str) -> Stamp:
    """Changes when a ref or the config does. Empty where that cannot be relied on."""
    paths = [f"{git_dir}/{name}" for name in FILES]
    paths += [folder for top in REF_FOLDERS for folder, _, _ in os.walk(f"{git_dir}/{top}")]
    try:
        stamp: Stamp = [signature(os.lstat(path)) for path in paths if os.path.lexists(path)]
    except OSError:
        return []
    return stamp if all(is_settled(changed_at) for changed_at, *_ in stamp) else []
