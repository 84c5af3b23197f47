"""The first step of a plain `git push`. It makes no commit and sends nothing, since the push may yet fail."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.push_under_way import PushUnderWay
from hyphae.machine.repo_state import survey_repos
from hyphae.store.store import Store
from hyphae.system import process_table
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.travel.push import push_hook
from hyphae.travel.push.push_plan import is_other_remote
from hyphae.travel.waiting.seen import mark_head_known


def prepare(store: Store, remote: str, url: str, listing: str) -> None:
    """`remote` and `url` are pre-push's arguments, and `listing` is its stdin."""
    if not (repo := store.here):
        return
    push_hook.disarm_all(repo)
    process = process_table.nearest_git()
    push = PushUnderWay(repo, remote, process.pid if process else 0, listing)
    if push.asked.dry_run or url in remotes.push_urls(repo, remote)[1:]:  # the hook runs once for each URL
        return
    surveys = []
    if push.sends_a_branch and not is_other_remote(store, remote):
        if push.branches and store.is_in_project:
            mark_head_known(store)
        follow_renamed_branches(store)
        surveys = survey_repos(store, push.commits)
    from hyphae.travel.push import what_to_carry

    what_to_carry.warn(store, push)
    if surveys:
        what_to_carry.arm_if_needed(store, push, process, surveys)
    else:
        what_to_carry.tell_what_stays(store, push)
