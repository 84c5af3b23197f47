"""The second step of a push: once the user's branch has gone through, make hyphae's commit and send it all."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.store.commit import commit_capsules
from hyphae.store.store import Store
from hyphae.travel.push import push_hook
from hyphae.travel.push.push_plan import ANY_BRANCH, PushedTip, TipWork
from hyphae.travel.sending.obstacle import find_obstacle


def follow_through(store: Store, pid: int, updates: str) -> None:
    """Step 2. `updates` are the refs that the git process `pid` has just moved, as lines of OLD NEW REF."""
    if not (repo := store.here):
        return
    if not updates.strip():  # --recurse-submodules closes the hook's stdin, but the tracking refs are right
        updates = "\n".join(f"- {commit} {ref}" for ref, commit in repo.refs().items())
    moved = [line for line in updates.split("\n") if line.count(" ") > 1 and line.split(" ")[1].strip("0")]

    def has_come(awaited: str) -> bool:
        return any(awaited in line if awaited == ANY_BRANCH else line.endswith(awaited) for line in moved)

    if not (plan := push_hook.claim(repo, pid, has_come)):
        return
    if obstacle := find_obstacle(store):
        store.report.notify(f"{obstacle['cause']} {obstacle['remedy']}")
        return
    work = _work_for(store, PushedTip(**plan["tip"])) if plan["tip"] else None
    from hyphae.travel.push.carry import carry

    carry(store, plan["snapshot"], work)


def _work_for(store: Store, tip: PushedTip) -> TipWork:
    """Make hyphae's commit on the pushed tip, if one is due and can be made."""
    repo = store.repo
    wants_commit = bool(tip.capsules) and tip.takes_commit
    if reason := _obstacle(repo, tip, wants_commit):
        return TipWork(tip, may_copy=False, failure=reason if tip.capsules else "")
    if not wants_commit:
        return TipWork(tip)
    if repo.is_submodule():
        return TipWork(tip, failure="A commit in a submodule would leave its superproject modified.")
    try:
        return TipWork(tip, commit=commit_capsules(store, tip.capsules))
    except HyphaeError as error:
        return TipWork(tip, failure=str(error))


def _obstacle(repo: Repo, tip: PushedTip, wants_commit: bool) -> str:
    """Why this push may take no capsule, neither as a commit nor as a copy."""
    if (repo.branch(), repo.head) != (tip.branch, tip.commit):
        return "HEAD moved during the push."
    if operation := repo.operation():
        return f"A {operation} is in progress."
    if wants_commit and repo.is_tagged(tip.commit):
        return "HEAD is tagged, and a commit would move the branch past the tag."
    return ""
