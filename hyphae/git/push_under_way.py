"""One `git push`, as pre-push sees it."""

from __future__ import annotations

from hyphae.git.push_arguments import PushArguments
from hyphae.git.repo import HEADS, Repo


class PushUnderWay:
    def __init__(self, repo: Repo, remote: str, command_line: list[str], listing: str) -> None:
        """`listing` is the hook's stdin, where git names only the refs that it will change."""
        self.repo, self.remote = repo, remote
        self.asked = PushArguments(command_line[command_line.index("push") + 1 :] if "push" in command_line else [])
        lines = [line.rsplit(" ", 3) for line in listing.split("\n") if line.count(" ") >= 3]
        # Each ref on the remote, with the local name and the commit that it gets.
        self.updates = {target: (source, commit) for source, commit, target, _ in lines if commit.strip("0")}
        self.branches = {target: commit for target, (_, commit) in self.updates.items() if target.startswith(HEADS)}
        self.tip = self._tip_destination()
        # With nothing listed, some branch is up to date, unless only tags or deletions were asked for.
        self.sends_a_branch = bool(self.branches or self.tip) or (not lines and self.asked.names_a_branch(repo.refs()))

    @property
    def is_for_review(self) -> bool:
        """Whether the checked-out branch goes to a ref that is no branch, as with Gerrit."""
        return not self.tip and bool(self.asked.destination(self.repo, self.remote))

    def _tip_destination(self) -> str:
        """The branch on the remote that gets the tip of the checked-out one; empty when none does."""
        repo = self.repo
        if not (repo.branch() and repo.head):
            return ""
        tips = [(source, repo.head) for source in (HEADS + repo.branch(), "HEAD")]
        listed = [ref for ref in self.branches if self.updates[ref] in tips]
        asked = self.asked.destination(repo, self.remote)
        if asked.startswith(HEADS) and (asked in listed or asked not in self.branches):
            return asked
        return listed[0] if listed else ""
