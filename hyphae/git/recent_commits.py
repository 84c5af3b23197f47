"""The newest commits of a repo, to see who works on it and how."""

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
