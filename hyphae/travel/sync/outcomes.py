"""Fetch and push one repo's branch for a sync, and how that can end, each end with its remedy."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git import remotes, transfer
from hyphae.git.history.branches import default_branch
from hyphae.git.history.rewrite import Relation, Standing, compare
from hyphae.git.objects import diff_commits
from hyphae.git.push_under_way import plain_push_destination
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import Status
from hyphae.git.transfer import FAILED, LOGIN, NO_SUCH_REF, Outcome
from hyphae.records.secrets import strip_credentials
from hyphae.results import RepoOutcome
from hyphae.store.branches import move_tracking_ref, refs_as_fetched
from hyphae.store.layout import in_store
from hyphae.store.store import Store
from hyphae.system.files import expand, file_id, state_home
from hyphae.system.lock import Lock
from hyphae.text.lines import command, counted, shell_word, some_of
from hyphae.travel.destination import has_moved
from hyphae.travel.replant import can_replant, is_rewritten_by_user, refuse_to_overwrite_ignored, replant


class RepoStatus(StrEnum):
    SYNCED = "synced"
    PLANNED = "planned"
    PULLED = "pulled"
    UP_TO_DATE = "up_to_date"

    CONFLICT = "conflict"
    BLOCKED = "blocked"
    DIVERGED = "diverged"
    REWRITTEN = "rewritten"
    OFFLINE = "offline"
    LOGIN_FAILED = "login_failed"
    REJECTED = "rejected"
    NO_UPSTREAM = "no_upstream"
    IN_PROGRESS = "in_progress"
    DETACHED = "detached"
    COMMIT_FAILED = "commit_failed"
    STATE_NOT_SENT = "state_not_sent"
    NOT_LISTED = "not_listed"
    MISSING = "missing"
    ERROR = "error"


FINE = (RepoStatus.SYNCED, RepoStatus.PLANNED, RepoStatus.PULLED, RepoStatus.UP_TO_DATE)
# After these, a send to the same remote would only fail too.
UNREACHED = (RepoStatus.OFFLINE, RepoStatus.LOGIN_FAILED)


class StoppedError(HyphaeError):
    """A repo is left as it is.

    `remedy` is a git command for that repo, without the word `git`: its options first, then any names.
    """

    def __init__(self, status: RepoStatus, message: str, *remedy: str) -> None:
        super().__init__(message)
        self.status, self.remedy = status.value, remedy


def finished(path: str, status: RepoStatus, message: str = "") -> RepoOutcome:
    return {"path": path, "status": status.value, "message": message}


def stopped(path: str, error: HyphaeError, cwd: str) -> RepoOutcome:
    """The outcome for the repo at `path`. Its remedy works when pasted in the user's folder `cwd`."""
    message = f"{str(error)[:1].upper()}{str(error)[1:]}"
    if not isinstance(error, StoppedError):
        status = RepoStatus.MISSING if isinstance(error, NotFoundError) else RepoStatus.ERROR
        return finished(path, status, message if error.hint or message.endswith(".") else f"{message}.")
    if error.remedy:
        git = "git" if expand(path) == cwd else f"git -C {shell_word(path)}"
        message += " " + command(f"{git} {error.remedy[0]}", *error.remedy[1:])
    return finished(path, RepoStatus(error.status), message)


# What keeps a repo from being pulled or pushed, each with its outcome and its remedy.


STATUS_SECONDS = 30
MOST_FILES_NAMED = 10


class StatusFailedError(StoppedError):
    """`git status` failed or gave no answer, so asking it again would only cost time."""


def require_upstream(repo: Repo) -> str:
    """The checked-out branch, where it can be pulled."""
    if operation := repo.operation():
        raise StoppedError(RepoStatus.IN_PROGRESS, f"A {operation} is in progress. Finish or abort it first.")
    if not (branch := repo.branch()):
        raise StoppedError(RepoStatus.DETACHED, "HEAD is detached. Switch to a branch first.")
    if not repo.config.remotes():
        raise StoppedError(RepoStatus.NO_UPSTREAM, "It has no remote. Run:", "remote add origin URL")
    remote, ref = remotes.upstream(repo, branch)
    if not ref or remote not in repo.config.remotes():
        remote = remotes.state_remote(repo) or repo.config.remotes()[0]
        raise StoppedError(
            RepoStatus.NO_UPSTREAM, f"The branch {branch} has no upstream. Run:", "push -u", remote, "HEAD"
        )
    if not remotes.tracking_ref(repo, remote, ref):
        name = ref.removeprefix(HEADS)
        raise StoppedError(
            RepoStatus.NO_UPSTREAM, f"This clone does not track {name}. Run:", "remote set-branches --add", remote, name
        )
    return branch


def require_destination(repo: Repo, branch: str) -> tuple[str, str]:
    """The remote and the branch there that a plain `git push` would update."""
    remote = remotes.push_remote(repo, branch)
    ref = plain_push_destination(repo, branch, remote)
    pulls_from, merged = remotes.upstream(repo, branch)
    if not ref.startswith(HEADS):
        message = f"Its pushes go to {ref} for review, which sync leaves to you. To send your threads:"
        raise StoppedError(RepoStatus.NO_UPSTREAM, message, "hyphae leave")
    if remote == pulls_from and ref != merged and repo.config.get("push.default", "simple") == "simple":
        message = f"The branch {branch} has no upstream of its own name. Run:"
        raise StoppedError(RepoStatus.NO_UPSTREAM, message, "push -u", remote, "HEAD")
    return remote, ref


def require_no_conflicts(repo: Repo) -> None:
    """This also finds a stalled repo before a command starts there that must not be cut short."""
    try:
        conflicted = Status(repo, timeout=STATUS_SECONDS).conflicted
    except HyphaeError as error:
        raise StatusFailedError(RepoStatus.ERROR, f"{error} Try:", "status") from None
    if conflicted:
        raise StoppedError(RepoStatus.IN_PROGRESS, "It has unresolved conflicts. See:", "status")


def require_ignored_files_safe(repo: Repo, tip: str) -> None:
    try:
        refuse_to_overwrite_ignored(repo, tip)
    except HyphaeError as error:
        raise StoppedError(RepoStatus.BLOCKED, str(error)) from None


def blocked(repo: Repo, tip: str, reason: str, *, since: str = "") -> StoppedError:
    """Why git would not pull `tip`. Its own first line does not name the files."""
    base = since or (repo.merge_base(repo.head, tip) if repo.head else "")
    status = Status(repo, timeout=None)
    if files := sorted(set(status.dirty) & set(diff_commits(repo, base, tip))):
        cause = f"Your changes to {some_of(files, MOST_FILES_NAMED)} are in the way."
        return StoppedError(RepoStatus.BLOCKED, f"{cause} Commit or stash your changes, then try again.")
    cause = f"Could not pull: {reason.rstrip('.:')}."
    # Any staged change stops a merge, and any change to a tracked file stops a rebase.
    if files := sorted(set(status.dirty) - set(status.untracked)) or status.dirty:
        remedy = f"Commit or stash your changes to {some_of(files, MOST_FILES_NAMED)}, then try again."
        return StoppedError(RepoStatus.BLOCKED, f"{cause} {remedy}")
    return StoppedError(RepoStatus.BLOCKED, f"{cause} To see more:", "pull")


def gone_from_remote(repo: Repo, remote: str, branch: str) -> StoppedError:
    default = default_branch(repo)
    if default in ("", branch):
        message = f"The branch {branch} is gone from {remote}. To put it back:"
        return StoppedError(RepoStatus.NO_UPSTREAM, message, "push -u", remote, "HEAD")
    message = f"The branch {branch} is gone from {remote}, as after a merged pull request. To leave it:"
    has_saves = any(map(in_store, Status(repo).dirty))  # git refuses to switch past those
    return StoppedError(RepoStatus.NO_UPSTREAM, message, "hyphae arrive" if has_saves else "switch", default)


def rewritten_there(standing: Standing, remote: str, ref: str, tip: str) -> StoppedError:
    """The remote's branch has dropped commits, and this clone cannot simply follow."""
    name, dropped = ref.removeprefix(HEADS), counted(len(standing.dropped), "commit")
    if standing.dropped[0] in standing.own:
        message = f"You took {dropped} off {name} of {remote}, which a sync would send again. If you mean that:"
        return StoppedError(RepoStatus.REWRITTEN, message, "push")
    message = (
        f"The history of {name} was rewritten on {remote}, and a merge or a push would bring back {dropped} that "
        "it dropped. To put your own commits on the new history:"
    )
    # `git pull --rebase` would replay the dropped commits too, had the user merged the two histories already.
    rebase = f"rebase --autostash --onto {tip[:12]} {standing.dropped[0][:12]}"
    return StoppedError(RepoStatus.REWRITTEN, message, rebase)


def rewritten_here(standing: Standing, remote: str, tip: str) -> StoppedError:
    """Pushed commits were amended or rebased in this clone."""
    cause = f"You have rewritten {counted(len(standing.dropped), 'commit')} that {remote} still has"
    if len(standing.incoming) > len(standing.dropped):
        message = f"{cause}, and it has new ones too. Sync neither merges nor forces that. To see both sides:"
        return StoppedError(RepoStatus.REWRITTEN, message, f"log --oneline --left-right HEAD...{tip[:12]}")
    message = f"{cause}, and a merge would bring the old history back. To replace it there:"
    return StoppedError(RepoStatus.REWRITTEN, message, "push --force-with-lease")


# Fetch and push one repo's branch while other repos do the same, and tell how it stands to its upstream.


TRANSFER_SECONDS = 120
ASKING = "asking"  # the step during which git has the terminal
# Git stays on the terminal, where Ctrl-C reaches it, but neither it nor ssh asks anything there.
SILENT = {**transfer.NO_PROMPT, "SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}

_terminal = threading.Lock()


class Transfer:
    def __init__(self, repo: Repo, terminal: bool, progress: Callable[[str], None] = lambda step: None) -> None:
        self.repo, self.terminal, self.progress = repo, terminal, progress
        # Two work trees of one repo, or two syncs, must not fetch and merge at the same time.
        self.lock = Lock(f"{state_home()}/sync/{file_id(repo.common_dir)}", 300)
        self._has_asked = False

    def fetch(self, remote: str, ref: str) -> str:
        """Fetch one branch, and return its tip; empty when the remote has no such branch. No ref moves here."""
        tips: dict[str, str] = {}

        def attempt() -> Outcome:
            found = transfer.fetch_tips(self.repo, remote, ref, terminal=self.terminal, timeout=TRANSFER_SECONDS)
            tips.update(found.tips)
            return found.outcome

        # An ssh that may not ask does not always say that it wanted to.
        outcome = self._try("fetching", attempt, ask_after=(LOGIN, FAILED))
        shown = strip_credentials(remote)  # it may be a push URL
        if outcome.verdict == LOGIN:
            raise login_failed(shown, outcome)
        if not outcome.ok and outcome.verdict != NO_SUCH_REF:
            message = f"Could not fetch from {shown}: {outcome.reason}. Try again when it answers."
            raise StoppedError(RepoStatus.OFFLINE, message)
        return tips.get(ref, "")

    def push(self, remote: str, ref: str, tip: str) -> Outcome:
        """Push HEAD as it was read, through the user's pre-push hook. `tip` is where `ref` was fetched at."""
        # Always a fast-forward. The lease keeps it from bringing back commits that were dropped since the fetch.
        lease = tip if tip and self.repo.is_ancestor(tip, self.repo.head) else None
        updates = [transfer.RefUpdate(ref, self.repo.head, lease)]

        def attempt() -> Outcome:
            options = {"terminal": self.terminal, "hooks": True}
            return transfer.push(self.repo, remote, updates, **options, timeout=TRANSFER_SECONDS)[ref]

        outcome = self._try("pushing", attempt, ask_after=(LOGIN,))
        self.repo.moved()
        return outcome

    @contextmanager
    def at_terminal(self, then: str) -> Iterator[None]:
        """Have the terminal alone. `then` is the step to report afterwards."""
        with _terminal:
            self.progress(ASKING)
            try:
                yield
            finally:
                self.progress(then)

    def _try(self, step: str, attempt: Callable[[], Outcome], *, ask_after: tuple[str, ...]) -> Outcome:
        """First with no prompt, beside the other repos. After one of the verdicts `ask_after`, at the terminal."""
        self.progress(step)
        if not self._has_asked:
            outcome = self._without_prompts(attempt)
            if not (self.terminal and outcome.verdict in ask_after):
                return outcome
        self._has_asked = True
        with self.at_terminal(step):
            return attempt()

    def _without_prompts(self, attempt: Callable[[], Outcome]) -> Outcome:
        usual = self.repo.env
        self.repo.env = {**usual, **SILENT}
        try:
            return attempt()
        finally:
            self.repo.env = usual


def login_failed(remote: str, outcome: Outcome) -> StoppedError:
    message = f"Could not log in to {remote}: {outcome.reason}. Check your credentials, or sync at a terminal."
    return StoppedError(RepoStatus.LOGIN_FAILED, message)


# The checked-out branch's upstream: how the branch stands to it, and following a rewrite of it.


class Upstream:
    def __init__(self, store: Store, transfer: Transfer | None = None) -> None:
        """With a `transfer` it is fetched first. `tip` is empty while the remote has no branch at all."""
        self.store, self.repo = store, store.repo
        repo, self.branch = store.repo, require_upstream(store.repo)
        self.remote, self.ref = remotes.upstream(repo, self.branch)
        self.tracking = remotes.tracking_ref(repo, self.remote, self.ref)
        self.name = self.tracking.removeprefix("refs/remotes/")
        self.tip = self._fetch(transfer) if transfer else refs_as_fetched(repo).get(self.tracking, "")
        self.standing = compare(repo, self.branch, self.tip, self.tracking)

    @property
    def was_rewritten(self) -> bool:
        return self.standing.relation is Relation.REWRITTEN

    def require_no_lost_commits(self) -> None:
        """Stop at a rewrite, unless it was made on the remote and this clone has no commit of the user's on top."""
        standing = self.standing
        if is_rewritten_by_user(self.repo, standing):
            raise rewritten_here(standing, self.remote, self.tip)
        if not self.was_rewritten:
            return
        if has_moved(self.store):
            message = f"The new URL of {self.remote} lacks commits that the old one had. To send them there:"
            raise StoppedError(RepoStatus.REWRITTEN, message, "push")
        if standing.dropped[0] in standing.own or not can_replant(self.repo, standing.dropped[0]):
            raise rewritten_there(standing, self.remote, self.ref, self.tip)

    def follow_rewrite(self) -> str:
        """Set the branch to the new history, with hyphae's unsent commits on top. Returns what was done, in words."""
        dropped = self.standing.dropped
        try:
            replant(self.store, self.tip)
        except HyphaeError as error:
            raise blocked(self.repo, self.tip, str(error), since=dropped[0]) from None
        return (
            f"followed the rewrite of {self.name}, which dropped {counted(len(dropped), 'commit')} "
            f"(it was at {dropped[0][:12]})"
        )

    def mark_taken_in(self) -> None:
        """Only now does the tracking ref move. Any sooner, it would disarm `git push --force-with-lease`."""
        if self.tip:
            move_tracking_ref(self.repo, self.remote, self.ref, self.tip)

    def _fetch(self, transfer: Transfer) -> str:
        repo, tip = self.repo, transfer.fetch(self.remote, self.ref)
        repo.moved()
        if require_upstream(repo) != self.branch:
            raise StoppedError(RepoStatus.BLOCKED, f"It left {self.branch} during the fetch. Try again.")
        if not tip and any(name.startswith(f"refs/remotes/{self.remote}/") for name in repo.refs()):
            raise gone_from_remote(repo, self.remote, self.branch)
        return tip
