"""What a work tree holds that no commit does, and which commits no remote has."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import HEADS, Repo
from hyphae.system.child_process import Process

STATUS_SECONDS = 5
MOST_UNPUSHED = 5000
MOST_LOGGED = 100
# How many words come before the path in each kind of line of porcelain v2.
WORDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}


class Status:
    """One `git status`, as lists of paths. `dirty` holds all that differ from HEAD, the untracked ones included."""

    def __init__(self, repo: Repo, *paths: str, timeout: float | None = STATUS_SECONDS) -> None:
        """A user who hides untracked files, as in a repo of dotfiles, has them listed only under `paths`."""
        hidden = not paths and repo.config.get("status.showuntrackedfiles").lower() in ("no", "false", "off", "0")
        self.has_untracked = not hidden
        options = ["--untracked-files=no"] if hidden else ["--untracked-files=all", "--ignored=matching"]
        options += ["--porcelain=v2", "-z", "--no-renames"]
        result = repo.run("--no-optional-locks", "status", *options, "--", *paths, timeout=timeout)
        if not result.ok:
            raise HyphaeError(f"git status failed: {result.reason}.")
        found: dict[str, list[str]] = {kind: [] for kind in WORDS_BEFORE_PATH}
        for field in result.fields:
            if field[0] in found:
                found[field[0]].append(field.split(" ", WORDS_BEFORE_PATH[field[0]])[-1])
        self.conflicted, self.untracked, self.ignored = found["u"], found["?"], found["!"]
        self.dirty = sorted({*found["1"], *self.conflicted, *self.untracked})


def unpushed_commits(repo: Repo, pushed: list[str]) -> dict[str, int]:
    """For each branch, how many of its commits no remote has once `pushed` has gone. "HEAD" is a detached one."""
    if not repo.head:
        return {}
    options = (f"--max-count={MOST_UNPUSHED}", "--no-show-signature", "--decorate=short", "--decorate-refs=refs/heads/")
    logged = repo.must(
        "log", *options, "--format=%H %P%x00%D", "HEAD", "--branches", "--not", "--remotes", *pushed, "--",
        timeout=STATUS_SECONDS,
    )  # fmt: skip
    parents: dict[str, list[str]] = {}
    tips: dict[str, str] = {}
    for line in logged.text.split("\n") if logged.out else []:
        ids, _, names = line.partition("\0")
        commit, *parents[ids.partition(" ")[0]] = ids.split()
        tips.update({name.removeprefix("HEAD -> "): commit for name in names.split(", ") if name})
    if repo.head in parents and not repo.branch() and not repo.operation():
        tips["HEAD"] = repo.head
    return {branch: _count_reachable(tip, parents) for branch, tip in sorted(tips.items())}


def is_all_published(repo: Repo, pushed: list[str]) -> bool:
    """Whether HEAD and every branch stand at a tracking ref or at one of `pushed`. False proves nothing."""
    refs = repo.refs()
    published = {commit for ref, commit in refs.items() if ref.startswith("refs/remotes/")}.union(pushed)
    return published >= {repo.head, *(commit for ref, commit in refs.items() if ref.startswith(HEADS))}


def _count_reachable(tip: str, parents: dict[str, list[str]]) -> int:
    seen, waiting = set(), [tip]
    while waiting:
        commit = waiting.pop()
        if commit in parents and commit not in seen:
            seen.add(commit)
            waiting += parents[commit]
    return len(seen)


def stash_count(repo: Repo) -> int:
    if not any(os.path.exists(f"{repo.common_dir}/{name}") for name in ("logs/refs/stash", "reftable")):
        return 0
    return int(repo.run("rev-list", "--walk-reflogs", "--count", "refs/stash", "--").text or 0)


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
