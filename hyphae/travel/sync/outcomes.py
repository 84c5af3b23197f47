"""How syncing or pulling one repo can end. A new outcome is a line here, and a row in docs/reference/sync.md."""

from __future__ import annotations

from enum import StrEnum

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.results.sync import RepoOutcome
from hyphae.system.files import expand
from hyphae.text.lines import command, shell_word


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
# After these, sending the state ref to the same remote would only fail too.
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
