"""push: commit the capsules, run the user's `git push`, and send the rest. The branch moves once, so CI runs once."""

from collections.abc import Sequence

from hyphae.errors import INTERRUPTED, HyphaeError
from hyphae.git import remotes, transfer
from hyphae.git.history.rewrite import Relation, compare
from hyphae.git.push_under_way import PushArguments
from hyphae.git.repo import HEADS, Repo
from hyphae.parcel.ledger import doubt
from hyphae.results import Pushed
from hyphae.store.commit import CapsuleCommit, commit_capsules, files_in_words, uncommitted
from hyphae.store.state_ref import PULLED
from hyphae.store.store import Store
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.travel.advice import warn_of_exposure
from hyphae.travel.destination import find_obstacle, is_other_remote
from hyphae.travel.publishing import committable
from hyphae.travel.send import Occasion, send, tell
from hyphae.travel.waiting.known import mark_head_known


def push(
    store: Store, arguments: Sequence[str] = (), *, stdout_to_stderr: bool = False, for_save: bool = False
) -> Pushed:
    """The exit code is git's. Outside any project, only the home store is pushed.

    A push `for_save` is there to send what was just saved. The user has not asked for the branch by name, so it stays
    where a push would undo a rewrite.
    """
    asked, repo = PushArguments(list(arguments)), store.here
    if not repo:
        sent = not asked.dry_run and _send(store, Occasion())
        return _result(0 if sent or asked.dry_run else 1, sent)
    remote = asked.remote or remotes.push_remote(repo, repo.branch()) or "origin"
    ref = asked.destination(repo, remote)
    if for_save and _would_bring_back_dropped_commits(store, repo, remote, ref):
        return _result(1, _send(store, Occasion()))
    is_to_own_branch = ref.startswith(HEADS) and not is_other_remote(store, remote)
    was_idle = repo.head == repo.refs().get(remotes.tracking_ref(repo, remote, ref))
    commit = _commit(store) if is_to_own_branch and store.setup.rides_branches and not asked.dry_run else None
    if not asked.dry_run:
        mirrored = {PULLED: ""} if asked.is_mirror(repo, remote) else {}
        warn_of_exposure(store, remote, mirrored | ({ref: repo.head} if ref and repo.head else {}))

    status = repo.run_attached(store.cwd, "push", *arguments, stdout_to_stderr=stdout_to_stderr)
    repo.moved()
    repo.reload_config()
    if commit:
        _settle(store, commit, went=not status, was_idle=was_idle)
    if asked.dry_run or status == INTERRUPTED:
        return _result(status, False)
    if asked.is_mirror(repo, remote):
        doubt(store)
    went = bool(repo.head and is_to_own_branch and not status)
    if went and store.is_in_project:
        mark_head_known(store)
    has_sent = _send(store, Occasion([repo.head], [repo.branch()]) if went else Occasion())
    return _result(status, has_sent or (went and bool(commit)))


def _commit(store: Store) -> CapsuleCommit | None:
    repo = store.repo
    if remotes.state_remote(repo) and find_obstacle(store):
        return None  # the send says why
    follow_renamed_branches(store)
    try:
        repo.moved()
        names = committable(store, uncommitted(store), [repo.branch()])
        return commit_capsules(store, [repo.branch()], names)
    except HyphaeError as error:
        store.report.notify(f"Threads stay uncommitted. {error} Push again once that is settled.")
        return None


def _settle(store: Store, commit: CapsuleCommit, *, went: bool, was_idle: bool) -> None:
    """Say what became of the commit. If the push held nothing else and failed, the commit is taken back."""
    files = files_in_words(commit.names)
    if not went and was_idle and commit.take_back():
        store.report.notify(f"The push failed, so hyphae's commit of {files} was taken back.", routine=True)
    else:
        later = "" if went else f" It goes with the next push of {commit.branch}."
        store.report.notify(f"Committed {files}; HEAD moved to {commit.id[:7]}.{later}", routine=went)


def _would_bring_back_dropped_commits(store: Store, repo: Repo, remote: str, ref: str) -> bool:
    if not (tracking := remotes.tracking_ref(repo, remote, ref)) or tracking not in repo.refs():
        return False
    source = remotes.push_source(repo, remote)
    tip = transfer.fetch_tips(repo, source, f"{ref}*", terminal=store.caller.terminal).tips.get(ref)
    if not tip or compare(repo, repo.branch(), tip, tracking, is_pushed_to=True).relation is not Relation.REWRITTEN:
        return False
    store.report.notify(
        f"{repo.branch()} was not pushed: {remote} has dropped commits of it, and a push would bring them back. "
        "To follow it: git hyphae sync"
    )
    return True


def _send(store: Store, occasion: Occasion) -> bool:
    """Returns whether the remote now has the threads."""
    sent = send(store, occasion)
    tell(store, sent, occasion)
    return sent.reached_remote or bool(sent.published)


def _result(status: int, threads_sent: bool) -> Pushed:
    return {"status": "error" if status else "pushed", "exit_code": status, "threads_sent": threads_sent}
