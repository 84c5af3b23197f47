"""push: commit the capsules, run the user's `git push`, and send the state ref."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.push_arguments import PushArguments
from hyphae.store.store import Store
from hyphae.workspace.carry import carry
from hyphae.workspace.commit import commit_capsules, describe_files, uncommitted
from hyphae.workspace.fruit import capture, was_sent
from hyphae.workspace.home import has_unpushed_capsules
from hyphae.workspace.send import unsent_state
from hyphae.workspace.visibility import warn_of_other_remote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def push(store: Store, arguments: Sequence[str] = (), *, stdout_to_stderr: bool = False) -> int:
    """Returns git's exit status. Outside any project, only the home store is pushed."""
    asked, here = PushArguments(list(arguments)), store.here
    pushed = []
    if here:
        branch = here.branch()
        remote = asked.remote or remotes.push_remote(here, branch) or "origin"
        includes_head = bool(asked.destination(branch, branch))
        commit = None
        if not (asked.dry_run or asked.deletes or store.is_home):
            try:
                here.moved()
                commit = commit_capsules(store)
            except HyphaeError as error:
                store.notify(f"Threads stay behind. {error} Push again once that is settled.")
        status = here.run_attached(store.cwd, "push", *arguments, stdout_to_stderr=stdout_to_stderr)
        here.moved()
        here.reload_config()
        if commit:
            went = status == 0 and includes_head
            outcome = "" if went else f" They go with the next push of {branch}."
            store.notify(f"Committed {describe_files(commit.names)}; HEAD moved to {commit.id[:7]}.{outcome}")
        if status or asked.dry_run:
            return status
        pushed = [here.head] if here.head and includes_head else []
        warn_of_other_remote(store, remote, pushed, after_push=True)
    snapshot, _ = capture(store, pushed)
    waiting = store.is_home and (uncommitted(store) or has_unpushed_capsules(store))
    if waiting or unsent_state(store) or not was_sent(store, snapshot) or (here and commit):
        sent = carry(store, snapshot)
        return 0 if sent or here else 1
    return 0
