"""What init says of a repo's reviews, and the one line that it recommends."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from hyphae.git import remotes
from hyphae.git.history.recent_commits import Commit, recent_commits
from hyphae.git.repo import Repo
from hyphae.machine import consent
from hyphae.store.store import Store

INIT = "git hyphae init"
SENDS = {"--auto": "your agent sessions' prompts and replies", "--code": "your unfinished code"}
# How the hosting sites word a merge or a squash.
MERGED_REQUEST = re.compile(
    r"\A.*\([#!]\d+\)$|\AMerge pull request |\AMerged PR \d|\AMerged in .*\(pull request "
    r"|^See merge request |^Reviewed-on: ",
    re.MULTILINE,
)
REQUEST_TEMPLATES = (
    ".github/pull_request_template.md",
    ".github/PULL_REQUEST_TEMPLATE.md",
    ".github/PULL_REQUEST_TEMPLATE",
    ".gitea/pull_request_template.md",
    ".gitlab/merge_request_templates",
    ".github/CODEOWNERS",
)


def effect_on_reviews(store: Store) -> str:
    """What hyphae's commit does to CI and approvals; empty in a set-up that makes none on the project's branches."""
    if not store.commits_on_branch:
        return ""
    effect = "A push with unsent threads adds hyphae's commit on top: CI starts anew, and approvals may be dismissed."
    if store.config.get("hyphae.idlepush") == "state":
        return f"{effect} With --side no branch gets one."
    return f"{effect} hyphae.idlePush=state spares a branch that is up to date; --side spares them all."


def recommendation(store: Store, project: Repo, declined: Collection[str] = ()) -> str:
    """The one line that would serve this repo best, without the `declined` flags; empty when there is none."""
    consents = [flag for flag in _missing_consents(store) if flag not in declined]
    sends = f", to send {' and '.join(SENDS[flag] for flag in consents)} too" if consents else ""
    if not (consents or store.commits_on_branch):
        return ""
    commits = recent_commits(store.repo)
    is_shared = "upstream" in store.repo.config.remotes() or any(_is_colleagues(store, commit) for commit in commits)
    side = ["--side"] if store.commits_on_branch and _has_pull_requests(project, commits) else []
    if not is_shared or not consents:
        return f"Recommended{sends}: {' '.join([INIT, *side, *consents])}" if side or consents else ""
    with_home = " ".join([INIT, "--home ~/notes", *consents])
    if side:
        return f"Recommended: {INIT} --side. Or{sends}, with a private repo of yours at ~/notes: {with_home}"
    if store.is_home:
        return ""  # others read the home itself
    return f"Recommended{sends}, with a private repo at ~/notes since others read this one: {with_home}"


def _missing_consents(store: Store) -> list[str]:
    flags = [] if consent.allows_drafts(store) and consent.allows_auto_send(store) else ["--auto"]
    return flags if consent.agreed_to_code(store) or consent.code_veto(store) else [*flags, "--code"]


def _is_colleagues(store: Store, commit: Commit) -> bool:
    return store.identity.is_other_author(commit.author) and not commit.author.endswith("[bot]")


def _has_pull_requests(repo: Repo, commits: list[Commit]) -> bool:
    is_fork = "upstream" in repo.config.remotes() and remotes.state_remote(repo) != "upstream"
    return (
        is_fork
        or any(MERGED_REQUEST.search(commit.message) for commit in commits)
        or any(os.path.lexists(f"{repo.root}/{name}") for name in REQUEST_TEMPLATES)
    )
