"""How state rides a plain `git push`: see before it what there is to carry, and send it once a branch is through."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.push_arguments import PushArguments
from hyphae.git.repo import HEADS, Repo
from hyphae.store import processes
from hyphae.store.store import Store
from hyphae.workspace import arming
from hyphae.workspace.announce import mark_head_known
from hyphae.workspace.commit import uncommitted
from hyphae.workspace.fruit import capture, was_sent
from hyphae.workspace.home import has_unpushed_capsules
from hyphae.workspace.send import unsent_state
from hyphae.workspace.visibility import warn_of_fork, warn_of_other_remote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BY_HAND = "Run: git hyphae push"


class Push:
    """One `git push`, as pre-push sees it. Git lists only the refs that it will change."""

    def __init__(self, repo: Repo, remote: str, url: str, listing: str) -> None:
        self.repo, self.remote, self.url = repo, remote, url
        self.process = processes.nearest_git()
        words = processes.arguments(self.process.pid) if self.process else []
        self.asked = PushArguments(words[words.index("push") + 1 :] if "push" in words else [])
        lines = [line.rsplit(" ", 3) for line in listing.split("\n") if line.count(" ") >= 3]
        self.commits = [commit for _, commit, _, _ in lines if commit.strip("0")]
        # The ref on the remote, and the local name and commit that it gets.
        self.branches = {
            target: (source, commit)
            for source, commit, target, _ in lines
            if commit.strip("0") and target.startswith(HEADS)
        }
        self.tip = self._tip_destination()
        # With nothing listed, some branch is up to date, unless only tags or deletions were asked for.
        self.sends_a_branch = bool(self.branches or self.tip) or (not lines and self.asked.names_a_branch(repo.refs()))

    def _tip_destination(self) -> str:
        """The ref on the remote that gets the tip of the checked-out branch; empty when none does."""
        repo, branch = self.repo, self.repo.branch()
        if not (branch and repo.head):
            return ""
        usual = remotes.push_destination(repo, branch, self.remote)
        sources = (HEADS + branch, "HEAD")
        listed = [ref for ref, (source, commit) in self.branches.items() if source in sources and commit == repo.head]
        asked = self.asked.destination(branch, usual)
        if asked.startswith(HEADS) and (asked in listed or asked not in self.branches):
            return asked
        return listed[0] if listed else ""


def prepare(store: Store, remote: str, url: str, listing: str) -> None:
    """Step 1. It changes nothing that the user can see, since the push may yet fail."""
    if not (repo := store.here):
        return
    arming.disarm_all(repo)
    push = Push(repo, remote, url, listing)
    if push.asked.dry_run or url in remotes.push_urls(repo, remote)[1:]:  # the hook runs once for each URL
        return
    warn_of_other_remote(store, remote, push.commits)
    own_remote = remotes.state_remote(store.repo)
    named = remote in repo.config.remotes()
    if not push.sends_a_branch or (named and own_remote and remote != own_remote and not store.is_home):
        if has_words_waiting(store, uncommitted(store)):
            store.notify(
                f"Threads stay behind: they go with a push of a branch to {own_remote or 'a remote'}. {BY_HAND}"
            )
        return
    if push.branches and not store.is_home:
        mark_head_known(store)
    sent = [commit for _, commit in push.branches.values()] + [repo.head] * bool(push.tip)
    snapshot, status = capture(store, sent)
    capsules = uncommitted(store, status)
    if not has_words_waiting(store, capsules) and was_sent(store, snapshot):
        return
    if obstacle := _obstacle(push):
        store.notify(f"State stays behind: {obstacle}. {BY_HAND}")
        return
    awaited = push.tip and remotes.tracking_ref(repo, remote, push.tip)
    commits = bool(capsules and awaited) and not store.is_home
    if commits:
        warn_of_fork(store, once=True)
    elif capsules and not store.is_home:
        place = f"this push does not send the tip of {repo.branch()}" if repo.branch() else "HEAD is detached"
        store.notify(
            f"Threads stay behind: {place}. {BY_HAND if repo.branch() else 'Switch to a branch, and push it.'}"
        )
        if was_sent(store, snapshot) and not unsent_state(store):
            return
    assert push.process
    tip = [repo.branch(), repo.head, push.tip] if commits else None
    waits = commits or push.tip in push.branches
    arming.arm(
        repo,
        push.process,
        {"snapshot": snapshot, "tip": tip, "awaits": f"{repo.head} {awaited}" if waits and awaited else ""},
    )


def follow_through(store: Store, pid: int, updates: str) -> None:
    """Step 2. `updates` are the refs that the git process `pid` has just moved."""
    moved = [line.partition(" ")[2] for line in updates.split("\n")]
    arrived = [line for line in moved if " refs/remotes/" in line and line.partition(" ")[0].strip("0")]

    def is_ready(plan: dict[str, Any]) -> bool:
        return plan["awaits"] in moved if plan["awaits"] else bool(arrived)

    if store.here and (plan := arming.claim(store.here, pid, is_ready)):
        from hyphae.workspace.carry import PushedTip, carry

        carry(store, plan["snapshot"], plan["tip"] and PushedTip(*plan["tip"]))


def has_words_waiting(store: Store, capsules: list[str]) -> bool:
    return bool(capsules or unsent_state(store) or (store.is_home and has_unpushed_capsules(store)))


def _obstacle(push: Push) -> str:
    """Why git will not report the end of this push to hyphae, if it will not."""
    repo, remote = push.repo, push.remote
    if remote not in repo.config.remotes():
        return "this is a push by URL"
    if len(remotes.push_urls(repo, remote)) > 1:
        return f"{remote} has several push URLs"
    targets = [push.tip] if push.tip else list(push.branches)
    if targets and not any(remotes.tracking_ref(repo, remote, target) for target in targets):
        return f"this clone does not track {targets[0].removeprefix(HEADS)} of {remote}"
    if not push.process:
        return "the hook cannot find the git command that ran it"
    return arming.obstacle_to_arming(repo)
