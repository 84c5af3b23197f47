"""Questions about the newest commits of a repo: who works on it and how, and what has not been pushed."""

from __future__ import annotations

from typing import NamedTuple

from hyphae.git.repo import Repo

MOST_COMMITS = 200


class Commit(NamedTuple):
    author: str
    message: str


def recent_commits(repo: Repo) -> list[Commit]:
    """Those of HEAD and of the fetched branches. An author is named as the mailmap has it."""
    options = (f"--max-count={MOST_COMMITS}", "--no-show-signature", "-z", "--format=%aN%n%B", "--ignore-missing")
    fields = repo.run("log", *options, "HEAD", "--remotes", "--", timeout=5).fields
    return [Commit(*field.partition("\n")[::2]) for field in fields]


def has_unpushed_changes(repo: Repo, branch: str, remote: str, path: str) -> bool:
    """Whether a commit of `branch` that `remote` lacks changes something under `path`."""
    return bool(repo.run("rev-list", "-1", branch, "--not", f"--remotes={remote}", "--", path).out)
