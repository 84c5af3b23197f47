"""Failures that a user can act on. Each carries its remedy, and front ends print them in one place."""

import errno
import os

INTERRUPTED = 130  # the exit status that a shell gives a command ended by Ctrl-C


class HyphaeError(Exception):
    """`message` names the cause, `hint` the next step, and `details` go into the JSON reply."""

    status = "error"
    exit_code = 1

    def __init__(self, message: str, hint: str = "", **details: object) -> None:
        super().__init__(f"{message} {hint}".strip())
        self.message = message
        self.hint = hint
        self.details = details

    def reply(self) -> dict[str, object]:
        return {"status": self.status, **self.details, "message": str(self)}


class NotFoundError(HyphaeError):
    status = "not_found"


class UsageError(HyphaeError):
    exit_code = 2


class RecordError(HyphaeError):
    """Bytes that cannot be read as a record. `line` counts from 1; 0 means the file as a whole."""

    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.cause = cause
        self.line = line


class ConflictMarkersError(RecordError):
    """A record that still has git's conflict markers, which `git hyphae resolve` ends."""


class ReadOnlyError(HyphaeError):
    """The git directory cannot be written, as in an agent's sandbox. `tool` is the MCP tool that does the same job."""

    def __init__(self, message: str, tool: str = "") -> None:
        instead = f"the MCP tool {tool}" if tool else "hyphae's MCP tools"
        super().__init__(
            message, f"An agent's sandbox may keep .git read-only. Use {instead}, or run this outside the sandbox."
        )


def is_tracing() -> bool:
    return os.environ.get("HYPHAE_TRACE", "0") not in ("", "0")


def explain(error: BaseException) -> HyphaeError:
    """Any failure in words for the user, so that no traceback reaches them."""
    if isinstance(error, HyphaeError):
        return error
    if is_tracing():
        import traceback

        traceback.print_exception(error)
    if isinstance(error, OSError):
        place = f": {error.filename}" if error.filename else ""
        cause = f"{error.strerror or error}{place}."
        # On macOS, Codex's sandbox refuses a write as not permitted.
        if error.errno == errno.EROFS or (isinstance(error, PermissionError) and "CODEX_SANDBOX" in os.environ):
            return ReadOnlyError(cause)
        return HyphaeError(cause, "Check disk space and permissions, then try again.")
    return HyphaeError(
        f"This is a bug in hyphae ({type(error).__name__}: {error}).", "HYPHAE_TRACE=1 shows where it happened."
    )


def unreadable(file: str, error: RecordError) -> HyphaeError:
    return HyphaeError(f"{file} cannot be read ({error}).", "Mend or move it: hyphae never overwrites such a file.")
