"""How state rides a plain `git push`: see before it what there is to carry, and send it once a branch is through."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.push_under_way import PushUnderWay
from hyphae.git.repo import HEADS
from hyphae.machine.capture import capture, was_sent
from hyphae.machine.stranded import warn_of_orphaned_nodes
from hyphae.store.commit import uncommitted
from hyphae.store.store import Store
from hyphae.system import process_table
from hyphae.travel import push_hook
from hyphae.travel.announce import mark_head_known
from hyphae.travel.home import has_unpushed_capsules
from hyphae.travel.state_ref import unsent_state
from hyphae.travel.visibility import warn_of_fork, warn_of_other_remote, warn_of_state_ref

ANY_BRANCH = " refs/remotes/"


def prepare(store: Store, remote: str, url: str, listing: str) -> None:
    """Step 1. It changes nothing that the user can see, since the push may yet fail."""
    if not (repo := store.here):
        return
    push_hook.disarm_all(repo)
    process = process_table.nearest_git()
    push = PushUnderWay(repo, remote, process_table.arguments(process.pid) if process else [], listing)
    if push.asked.dry_run or url in remotes.push_urls(repo, remote)[1:]:  # the hook runs once for each URL
        return
    warn_of_other_remote(store, remote, [commit for _, commit in push.updates.values()])
    warn_of_state_ref(store, remote, list(push.updates))
    warn_of_orphaned_nodes(store)
    if not push.sends_a_branch or is_other_remote(store, remote):
        if (capsules := uncommitted(store)) and not store.is_home:
            store.report.notify(capsules_stay(store, for_review=push.is_for_review))
        elif has_words_waiting(store, capsules):
            store.report.notify(f"Threads stay behind: this push does not carry them. Run: {_by_hand(push)}")
        return
    if push.branches and not store.is_home:
        mark_head_known(store)
    snapshot, status = capture(store, [*push.branches.values(), *[repo.head] * bool(push.tip)])
    capsules = uncommitted(store, status)
    if not has_words_waiting(store, capsules) and was_sent(store, snapshot):
        return
    from hyphae.machine.stranded import warn_of_stranded

    warn_of_stranded(store, push.branches.values())
    if (obstacle := _obstacle(push)) or not process:
        store.report.notify(f"State stays behind: {obstacle or 'the git process was not found'}. Run: {_by_hand(push)}")
        return
    tip = None
    if capsules and not store.is_home and push.tip:
        warn_of_fork(store, once=True)
        tip = [repo.branch(), repo.head, push.tip, push.asked.push_options, _by_hand(push)]
    elif capsules and not store.is_home:
        store.report.notify(capsules_stay(store))
        if was_sent(store, snapshot) and not unsent_state(store):
            return
    waits_for_tip = tip or push.tip in push.branches
    awaited = f" {repo.head} {remotes.tracking_ref(repo, remote, push.tip)}" if waits_for_tip else ANY_BRANCH
    push_hook.arm(repo, process, awaited, {"snapshot": snapshot, "tip": tip})


def follow_through(store: Store, pid: int, updates: str) -> None:
    """Step 2. `updates` are the refs that the git process `pid` has just moved, as lines of OLD NEW REF."""
    arrived = [line for line in updates.split("\n") if line.count(" ") > 1 and line.split(" ")[1].strip("0")]

    def has_come(awaited: str) -> bool:
        return any(awaited in line if awaited == ANY_BRANCH else line.endswith(awaited) for line in arrived)

    if store.here and (plan := push_hook.claim(store.here, pid, has_come)):
        from hyphae.travel.after_push import PushedTip, carry

        carry(store, plan["snapshot"], plan["tip"] and PushedTip(*plan["tip"]))


def has_words_waiting(store: Store, capsules: list[str]) -> bool:
    return bool(capsules or unsent_state(store) or (store.is_home and has_unpushed_capsules(store)))


def is_other_remote(store: Store, remote: str) -> bool:
    """With a home repo, a push to any of the project's remotes sets the home's off."""
    own = remotes.state_remote(store.repo)
    return not store.is_home and own not in ("", remote) and remote in store.repo.config.remotes()


def capsules_stay(store: Store, *, for_review: bool = False) -> str:
    """The advice names the remote and the branch, since a plain push may go somewhere else."""
    from shlex import quote

    branch, remote = store.repo.branch(), remotes.state_remote(store.repo) or "origin"
    if for_review:
        return "Threads stay behind: this push moves no branch. To keep them beside it: git hyphae init --side"
    if not branch:
        return "Threads stay behind: HEAD is detached. Switch to a branch, and push that."
    advice = f"git hyphae push {quote(remote)} {quote(branch)}"
    return f"Threads stay behind: they go with a push of {branch} to {remote}. To push it: {advice}"


def _by_hand(push: PushUnderWay) -> str:
    """The same push through `git hyphae push`."""
    words = [*filter(None, [push.asked.remote]), *push.asked.refspecs] if not push.asked.deletes else []
    if not words:
        return "git hyphae push"
    import shlex

    from hyphae.records.secrets import strip_credentials

    return f"git hyphae push {shlex.join([strip_credentials(words[0]) if '@' in words[0] else words[0], *words[1:]])}"


def _obstacle(push: PushUnderWay) -> str:
    """Why git will not report the end of this push to hyphae, if it will not."""
    repo, remote = push.repo, push.remote
    if remote not in repo.config.remotes():
        return "this is a push by URL"
    if len(remotes.push_urls(repo, remote)) > 1:
        return f"{remote} has several push URLs"
    targets = [push.tip] if push.tip else list(push.branches)
    if targets and not any(remotes.tracking_ref(repo, remote, target) for target in targets):
        return f"this clone does not track {targets[0].removeprefix(HEADS)} of {remote}"
    return push_hook.obstacle_to_arming(repo)
