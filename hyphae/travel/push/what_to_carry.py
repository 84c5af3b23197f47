"""Decide, before a plain `git push`, what there is to carry, and arm the second step if there is any."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.push_under_way import PushUnderWay
from hyphae.git.repo import HEADS
from hyphae.machine.capture import capture
from hyphae.machine.fruit_saving import was_sent
from hyphae.machine.repo_state import Survey
from hyphae.machine.stranded import warn_of_orphaned_nodes, warn_of_stranded
from hyphae.store.commit_checks import uncommitted
from hyphae.store.store import Store
from hyphae.system.process_table import ProcessInfo
from hyphae.text.lines import command, shell_word
from hyphae.travel.listener import obstacle_to_listening
from hyphae.travel.push import push_hook
from hyphae.travel.push.push_plan import ANY_BRANCH, PushedTip, has_words_waiting, spares_idle_branch
from hyphae.travel.sending import parcels
from hyphae.travel.sending.backup import Backup, is_encrypted
from hyphae.travel.sending.visibility import warn_of_fork, warn_of_other_remote, warn_of_state_ref


def warn(store: Store, push: PushUnderWay) -> None:
    """The warnings of every push: of new readers for hyphae's files, and of nodes that a removed work tree held."""
    warn_of_other_remote(store, push.remote, [commit for _, commit in push.updates.values()])
    warn_of_state_ref(store, push.remote, list(push.updates))
    warn_of_orphaned_nodes(store)


def arm_if_needed(store: Store, push: PushUnderWay, process: ProcessInfo | None, surveys: list[Survey]) -> None:
    """For a push of a branch to the state's remote. `process` is its git, and `surveys` are of this machine's repos."""
    repo, remote, pushed = push.repo, push.remote, push.commits
    snapshot, status = capture(store, pushed, surveys=surveys)
    capsules = uncommitted(store, status)
    tip = _plan_for_tip(store, push, capsules) if store.commits_on_branch else None
    has_news = tip or (store.is_home and capsules) or not was_sent(store, snapshot) or has_words_waiting(store)
    if not (has_news or parcels.has_changed(store, pushed)):
        return
    warn_of_stranded(store, push.branches.values())
    if obstacle := _obstacle(push) or ("" if process else "the git process was not found"):
        store.report.notify(f"State stays behind: {obstacle}. Run: {_by_hand(push)}")
    elif process:
        if tip:
            warn_of_fork(store, once=True)
        waits_for_tip = tip or push.tip in push.branches
        awaited = f" {repo.head} {remotes.tracking_ref(repo, remote, push.tip)}" if waits_for_tip else ANY_BRANCH
        push_hook.arm(repo, process, awaited, {"snapshot": snapshot, "tip": tip and vars(tip)})


def _plan_for_tip(store: Store, push: PushUnderWay, capsules: list[str]) -> PushedTip | None:
    """In the default set-up: what step 2 needs to commit or copy capsules. None when it has neither to do."""
    if not push.tip:
        _tell_of_capsules(store, capsules, for_review=False)
        return None
    takes_commit = not (capsules and push.is_idle and spares_idle_branch(store, push.tip))
    backup = None if capsules and takes_commit else Backup(store, capsules, with_nodes=not takes_commit)
    if backup and not takes_commit and is_encrypted(store):
        takes_commit = True
    elif backup and not backup.is_due:
        return None
    return PushedTip(
        branch=push.repo.branch(),
        commit=push.repo.head,
        ref=push.tip,
        options=push.asked.push_options,
        by_hand=_by_hand(push),
        capsules=capsules,
        takes_commit=takes_commit,
    )


def tell_what_stays(store: Store, push: PushUnderWay) -> None:
    """For a push that carries nothing of hyphae's, such as one of a tag, for review, or to another remote."""
    capsules = uncommitted(store)
    if store.commits_on_branch and _tell_of_capsules(store, capsules, for_review=push.is_for_review):
        return
    if (store.is_home and capsules) or has_words_waiting(store):
        store.report.notify("Threads stay behind: this push does not carry them. Run: git hyphae leave")


def _tell_of_capsules(store: Store, capsules: list[str], *, for_review: bool) -> bool:
    """Name the uncommitted capsules that stay, unless the state ref has them already. Returns whether it did."""
    if not (capsules and Backup(store, capsules, with_nodes=True).lacks_any(capsules)):
        return False
    from hyphae.travel.sending.advice import capsules_stay

    store.report.notify(capsules_stay(store, for_review=for_review))
    return True


def _by_hand(push: PushUnderWay) -> str:
    """The same push through `git hyphae push`."""
    # A superproject's push starts this one, so the user is not in this folder.
    start = f"git -C {shell_word(push.repo.root)} hyphae push" if push.repo.is_submodule() else "git hyphae push"
    remote = push.asked.remote
    if push.asked.deletes or not remote:
        return start
    if "@" in remote:
        from hyphae.records.secrets import strip_credentials

        remote = strip_credentials(remote)
    return command(start, remote, *push.asked.refspecs)


def _obstacle(push: PushUnderWay) -> str:
    """Why git will not report the end of this push to hyphae, if it will not."""
    repo, remote = push.repo, push.remote
    if remote not in repo.config.remotes():
        return "this is a push by URL"
    if len(remotes.push_urls(repo, remote)) > 1:
        return f"{remote} has several push URLs"
    targets = [push.tip] if push.tip else list(push.branches)
    if targets and not any(remotes.tracking_ref(repo, remote, target) for target in targets):
        branch = targets[0].removeprefix(HEADS)
        remedy = command("git remote set-branches --add", remote, branch)
        return f"this clone does not track {branch} of {remote} (`{remedy}` mends that for good)"
    return obstacle_to_listening(repo)
