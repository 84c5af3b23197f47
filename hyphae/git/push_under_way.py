"""One `git push`, as pre-push sees it."""

from __future__ import annotations

from hyphae.git.push_arguments import PushArguments, without_split_values
from hyphae.git.repo import HEADS, Repo
from hyphae.system import process_table


class PushUnderWay:
    def __init__(self, repo: Repo, remote: str, pid: int, listing: str) -> None:
        """`pid` is the git process, or 0. `listing` is the hook's stdin, which names only the refs that will change."""
        self.repo, self.remote = repo, remote
        self.asked = PushArguments(self._arguments(pid) if pid else [])
        lines = [line.rsplit(" ", 3) for line in listing.split("\n") if line.count(" ") >= 3]
        # Each ref on the remote, with the local name and the commit that it gets.
        self.updates = {target: (source, commit) for source, commit, target, _ in lines if commit.strip("0")}
        # Each branch on the remote that moves, with its new commit.
        self.branches = {target: commit for target, (_, commit) in self.updates.items() if target.startswith(HEADS)}
        self.tip = self._tip_destination()
        # With nothing listed, some branch is up to date, unless only tags or deletions were asked for.
        self.sends_a_branch = bool(self.branches or self.tip) or (not lines and self.asked.names_a_branch(repo.refs()))

    @property
    def is_for_review(self) -> bool:
        """Whether the checked-out branch goes to a ref that is no branch, as with Gerrit."""
        return not self.tip and bool(self.asked.destination(self.repo, self.remote))

    @property
    def commits(self) -> list[str]:
        """The commits that the remote's branches will be at."""
        return [*self.branches.values(), *([self.repo.head] if self.tip else [])]

    @property
    def is_idle(self) -> bool:
        """Whether the checked-out branch is pushed, and the remote has its tip already."""
        return bool(self.tip) and self.tip not in self.branches

    def _arguments(self, pid: int) -> list[str]:
        exact = process_table.exact_arguments(pid)
        words = process_table.arguments(pid) if exact is None else exact
        words = words[words.index("push") + 1 :] if "push" in words else []
        return without_split_values(words, self.remote, self.repo.refs()) if exact is None else words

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
