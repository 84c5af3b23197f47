"""push: commit the capsules, run the user's `git push`, and send the state ref."""

from __future__ import annotations

from collections.abc import Sequence

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.push_under_way import PushArguments
from hyphae.git.repo import HEADS, Repo
from hyphae.machine.capture import capture
from hyphae.machine.fruit_saving import was_sent
from hyphae.machine.stranded import warn_of_orphaned_nodes, warn_of_stranded
from hyphae.results.travel import Pushed
from hyphae.store.commit import CapsuleCommit, commit_capsules
from hyphae.store.commit_checks import uncommitted
from hyphae.store.commit_message import describe_files
from hyphae.store.state.files import MIRROR
from hyphae.store.store import Store
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.travel.push.carry import carry
from hyphae.travel.push.push_plan import has_words_waiting, is_other_remote, spares_idle_branch
from hyphae.travel.sending import advice, parcels
from hyphae.travel.sending.backup import Backup, is_encrypted
from hyphae.travel.sending.obstacle import find_obstacle
from hyphae.travel.sending.visibility import warn_of_fork, warn_of_other_remote, warn_of_state_ref
from hyphae.travel.waiting.seen import mark_head_known

INTERRUPTED = 130


def push(
    store: Store, arguments: Sequence[str] = (), *, stdout_to_stderr: bool = False, for_save: bool = False
) -> Pushed:
    """The exit code is git's. Outside any project, only the home store is pushed.

    A push `for_save` is there to send what was just saved, so the state goes even if the branch's push fails.
    """
    asked, here = PushArguments(list(arguments)), store.here
    warn_of_orphaned_nodes(store)
    if not here:
        sent = not asked.dry_run and _send_state(store, [], [])
        return _result(0 if sent or asked.dry_run else 1, sent)
    remote = asked.remote or remotes.push_remote(here, here.branch()) or "origin"
    destination = asked.destination(here, remote)
    if not asked.dry_run:
        follow_renamed_branches(store)
    capsules = _Capsules(store, remote, destination)
    if store.commits_on_branch and not asked.dry_run:
        capsules.prepare(for_save=for_save)
    status = here.run_attached(store.cwd, "push", *arguments, stdout_to_stderr=stdout_to_stderr)
    here.moved()
    here.reload_config()
    capsules.finish(went=not status)
    if asked.dry_run or status == INTERRUPTED or (status and not (for_save or capsules.copied)):
        return _result(status, False)
    pushed = [here.head] if here.head and destination and not status else []
    if not status:
        warn_of_other_remote(store, remote, pushed, after_push=True)
        warn_of_state_ref(store, remote, [MIRROR] if "--mirror" in asked.options else [])
    if pushed and store.is_in_project:
        mark_head_known(store)
    on_branch = bool(pushed) and capsules.ride_branch
    state_sent = _send_state(store, pushed, capsules.copied if on_branch else [])
    warn_of_stranded(store, pushed)
    return _result(status, on_branch or (state_sent and not capsules.stay))


class _Capsules:
    """What becomes of the tracked capsules in one push, in the default set-up."""

    def __init__(self, store: Store, remote: str, destination: str) -> None:
        self.store, self.remote, self.destination = store, remote, destination
        self.commit: CapsuleCommit | None = None
        self.copied: list[str] = []  # to the state ref
        self.ride_branch = False
        self.stay = False  # on neither the branch nor the state ref
        self._was_idle = False

    def prepare(self, *, for_save: bool) -> None:
        store, repo = self.store, self.store.repo
        changed = uncommitted(store)
        may_ride = self.destination.startswith(HEADS) and not is_other_remote(store, self.remote)
        if remotes.state_remote(repo) and find_obstacle(store):
            self.stay = True  # sending the state says why
            return
        self._was_idle = repo.head == repo.refs().get(remotes.tracking_ref(repo, self.remote, self.destination))
        is_spared = self._was_idle and spares_idle_branch(store, self.destination)
        backup = Backup(store, changed, with_nodes=is_spared or not may_ride)
        if may_ride or for_save:
            backup.add_unpushed_commits(*filter(None, [repo.head]))
            self.copied = backup.write()
        elif backup.lacks_any(changed):
            self.stay = True
            for_review = bool(self.destination) and not self.destination.startswith(HEADS)
            store.report.notify(advice.capsules_stay(store, for_review=for_review))
        if may_ride and (not is_spared or is_encrypted(store)):
            self._commit(repo)

    def finish(self, *, went: bool) -> None:
        """Say what became of the commit. If the push held nothing else and failed, the commit is taken back."""
        if not (commit := self.commit):
            return
        files = describe_files(commit.names)
        if not went and self._was_idle and commit.take_back():
            self.copied += Backup(self.store, commit.names, with_nodes=True).write()
            self.store.report.notify(f"The push failed, so hyphae's commit of {files} was taken back.", routine=True)
        else:
            later = "" if went else f" It goes with the next push of {commit.branch}."
            self.store.report.notify(f"Committed {files}; HEAD moved to {commit.id[:7]}.{later}", routine=went)

    def _commit(self, repo: Repo) -> None:
        try:
            repo.moved()
            self.commit, self.ride_branch = commit_capsules(self.store), True
        except HyphaeError as error:
            start = advice.threads_stay(not is_encrypted(self.store))
            self.store.report.notify(f"{start}. {error} Push again once that is settled.")
        if self.commit:
            warn_of_fork(self.store, once=True)


def _send_state(store: Store, pushed: list[str], on_branch: list[str]) -> bool:
    """Returns whether the remote now has the state, and a home's capsules."""
    snapshot, status = capture(store, pushed)
    waiting = (store.is_home and uncommitted(store, status)) or has_words_waiting(store)
    if not waiting and was_sent(store, snapshot) and not parcels.has_changed(store, pushed):
        return True
    return carry(store, snapshot, on_branch=on_branch)


def _result(status: int, threads_sent: bool) -> Pushed:
    return {"status": "error" if status else "pushed", "exit_code": status, "threads_sent": threads_sent}
