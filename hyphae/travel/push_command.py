"""push: commit the capsules, run the user's `git push`, and send the state ref."""

from __future__ import annotations

from collections.abc import Sequence

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.push_arguments import PushArguments
from hyphae.git.repo import HEADS, Repo
from hyphae.machine.capture import capture, was_sent
from hyphae.machine.stranded import warn_of_orphaned_nodes, warn_of_stranded
from hyphae.results.travel import Pushed
from hyphae.store.commit import CapsuleCommit, commit_capsules, describe_files, uncommitted
from hyphae.store.state import MIRROR
from hyphae.store.store import Store
from hyphae.travel.after_push import carry
from hyphae.travel.announce import mark_head_known
from hyphae.travel.before_push import capsules_stay, has_words_waiting, is_other_remote
from hyphae.travel.visibility import warn_of_other_remote, warn_of_state_ref


def push(store: Store, arguments: Sequence[str] = (), *, stdout_to_stderr: bool = False) -> Pushed:
    """The exit code is git's. Outside any project, only the home store is pushed."""
    asked, here = PushArguments(list(arguments)), store.here
    warn_of_orphaned_nodes(store)
    if not here:
        return _result(0 if asked.dry_run or _send_state(store, []) else 1)
    branch = here.branch()
    remote = asked.remote or remotes.push_remote(here, branch) or "origin"
    destination = asked.destination(here, remote)
    commit = None
    if not (asked.dry_run or store.is_home):
        if destination.startswith(HEADS) and not is_other_remote(store, remote):
            commit = _commit(store, here)
        elif uncommitted(store):
            store.report.notify(capsules_stay(store, for_review=not (destination or HEADS).startswith(HEADS)))
    status = here.run_attached(store.cwd, "push", *arguments, stdout_to_stderr=stdout_to_stderr)
    here.moved()
    here.reload_config()
    if commit:
        went = not status
        later = "" if went else f" They go with the next push of {branch}."
        store.report.notify(
            f"Committed {describe_files(commit.names)}; HEAD moved to {commit.id[:7]}.{later}", routine=went
        )
    if not (status or asked.dry_run):
        pushed = [here.head] if here.head and destination else []
        warn_of_other_remote(store, remote, pushed, after_push=True)
        warn_of_state_ref(store, remote, [MIRROR] if "--mirror" in asked.options else [])
        if pushed and not store.is_home:
            mark_head_known(store)
        _send_state(store, pushed)
        warn_of_stranded(store, pushed)
    return _result(status)


def _commit(store: Store, here: Repo) -> CapsuleCommit | None:
    try:
        here.moved()
        return commit_capsules(store)
    except HyphaeError as error:
        store.report.notify(f"Threads stay behind. {error} Push again once that is settled.")
        return None


def _send_state(store: Store, pushed: list[str]) -> bool:
    snapshot, status = capture(store, pushed)
    waiting = has_words_waiting(store, uncommitted(store, status) if store.is_home else [])
    return carry(store, snapshot) if waiting or not was_sent(store, snapshot) else True


def _result(status: int) -> Pushed:
    return {"status": "error" if status else "pushed", "exit_code": status}
