"""What a work tree holds that no commit does, and which commits no remote has."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo

STATUS_SECONDS = 5
MOST_UNPUSHED = 5000
# How many words come before the path in each kind of line of porcelain v2.
WORDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}


class Status:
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
