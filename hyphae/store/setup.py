"""The set-up of a clone: where its store lies, and whether a push may commit it."""

import os
import re
from typing import NamedTuple

from hyphae.git import remotes
from hyphae.git.repo import Repo
from hyphae.store.layout import PrivateFiles
from hyphae.system.files import read_text

IN_REPO = "hyphae.inrepo"  # set by `init --in-repo`
MOST_COMMITS = 200
# How the hosting sites word a merge or a squash.
MERGED_REQUEST = (
    r"(?m)\A.*\([#!]\d+\)$|\AMerge pull request |\AMerged PR \d|\AMerged in .*\(pull request "
    r"|^See merge request |^Reviewed-on: "
)
REQUEST_TEMPLATES = (
    ".github/pull_request_template.md",
    ".github/PULL_REQUEST_TEMPLATE.md",
    ".github/PULL_REQUEST_TEMPLATE",
    ".gitea/pull_request_template.md",
    ".gitlab/merge_request_templates",
    ".github/CODEOWNERS",
)


class Setup(NamedTuple):
    repo: Repo  # that holds the store
    is_home: bool  # that repo is another than the one that the user works in

    @property
    def name(self) -> str:
        return "home" if self.is_home else "side" if self.is_side else "in-repo"

    @property
    def is_side(self) -> bool:
        """Whether the store lies on the state ref. Otherwise its records are tracked files."""
        return self.repo.config.flag("hyphae.side")

    @property
    def rides_branches(self) -> bool:
        """Whether the store lies on the project's own branches."""
        return not (self.is_home or self.is_side)

    @property
    def holds_other_projects(self) -> bool:
        """Whether the store is a home, also when the user is in that repo itself."""
        return self.is_home or bool(read_text(PrivateFiles(self.repo).home_users))

    def reason_not_to_commit(self) -> str:
        """Why the project's branches get no commit of hyphae's; empty when they may.

        Such a commit restarts CI and dismisses approvals, so among other people it takes an explicit `init --in-repo`.
        """
        return "" if self.holds_other_projects or self.repo.config.flag(IN_REPO) else signs_of_others(self.repo)


def signs_of_others(repo: Repo) -> str:
    """What shows that a repo is not one person's own, such as "pull requests"; empty when nothing does."""
    options = (f"--max-count={MOST_COMMITS}", "--no-show-signature", "-z", "--format=%aN%n%aE%n%B", "--ignore-missing")
    logged = repo.run("log", *options, "HEAD", "--remotes", "--", timeout=5).fields
    commits = [(*field.split("\n", 2), "", "")[:3] for field in logged]
    has_template = any(os.path.lexists(f"{repo.root}/{name}") for name in REQUEST_TEMPLATES)
    if has_template or any(re.search(MERGED_REQUEST, message) for _, _, message in commits):
        return "pull requests"
    if any(_is_someone_else(repo, name, address) for name, address, _ in commits):
        return "other authors"
    return "a second remote" if _has_second_remote(repo) else ""


def _is_someone_else(repo: Repo, name: str, address: str) -> bool:
    """People spell their name differently on their machines, but mostly keep either it or their address."""
    own_name = repo.config.get("user.name") or os.environ.get("GIT_AUTHOR_NAME", "")
    own_address = repo.config.get("user.email") or os.environ.get("GIT_AUTHOR_EMAIL", "")
    return name != own_name and address.casefold() != own_address.casefold() and not name.endswith("[bot]")


def _has_second_remote(repo: Repo) -> bool:
    """Also one remote that pushes to another repo than it pulls from, as to a fork."""
    own = remotes.state_remote(repo)
    is_split = bool(own) and remotes.state_source(repo) != own
    return is_split or any(not remotes.is_state_place(repo, remote) for remote in repo.config.remotes())
