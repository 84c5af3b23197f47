"""What a host writes to a hook's stdin, and what it expects back. Runs at every session start, so it imports little."""

from __future__ import annotations

import json
import os

from hyphae.hosts.folders import goose_folders

_SESSION_ID_LIMIT = 200
# Cursor's `cwd` is no guide: it runs a user's hooks in ~/.cursor.
_FOLDER_KEYS = {"cursor": ("workspace_roots",), "goose": ("working_dir", "cwd")}
_FOLDER_VARIABLES = {
    "claude": ("CLAUDE_PROJECT_DIR",),
    "gemini": ("GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
    "cursor": ("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
}
_SESSION_VARIABLES = {"claude": "CLAUDE_CODE_SESSION_ID", "gemini": "GEMINI_SESSION_ID", "goose": "AGENT_SESSION_ID"}


class HostCall:
    """One run of a hook. Text that is not known is empty."""

    def __init__(
        self,
        host: str = "",
        session_id: str = "",
        folder: str = "",
        compacted: bool = False,
        continuing: bool = False,
        interrupted: bool = False,
    ) -> None:
        self.host = host
        self.session_id = session_id
        self.folder = folder
        self.compacted = compacted
        self.continuing = continuing  # a stop hook already forced this turn
        self.interrupted = interrupted  # the user or an error ended this turn

    @property
    def variables_file(self) -> str:
        """The file that Claude Code sources before each shell command."""
        return os.environ.get("CLAUDE_ENV_FILE", "") if self.host == "claude" else ""

    @property
    def is_lost(self) -> bool:
        """Cursor runs a user's hooks in ~/.cursor, which says nothing of the project."""
        return self.host == "cursor" and not self.folder


def read_call(stdin_text: str) -> HostCall:
    """Never raises: input that names no host gives a call with none."""
    try:
        event = json.loads(stdin_text.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return HostCall()
    if not isinstance(event, dict):
        return HostCall()
    host = _host(event)
    loops = event.get("loop_count")
    return HostCall(
        host,
        _session_id(event, host),
        _folder(event, host),
        compacted=event.get("source") == "compact",
        continuing=event.get("stop_hook_active") is True or (isinstance(loops, int) and loops > 0),
        interrupted=event.get("status") in ("aborted", "error"),
    )


def start_reply(call: HostCall, context: str, headline: str, variables: dict[str, str]) -> str:
    """Each host gets its own keys only, since Codex fails a hook over any that it does not know."""
    if not context or not call.host:
        return context
    reply: dict[str, object]
    if call.host == "goose":
        reply = {"banner": context}
    elif call.host == "cursor":
        reply = {"additional_context": context, "env": variables}
    else:
        for_model = {"hookEventName": "SessionStart", "additionalContext": context}
        reply = {"systemMessage": headline, "hookSpecificOutput": for_model}
    return json.dumps({key: value for key, value in reply.items() if value})


def stop_reply(call: HostCall, reason: str) -> str:
    """Asks for one more turn, unless the user cut this one short."""
    if not reason or call.interrupted:
        return ""
    if not call.host:
        return reason
    if call.host == "cursor":
        return json.dumps({"followup_message": reason})
    return json.dumps({"decision": "block", "reason": reason})


def export_variables(path: str, variables: dict[str, str], *, create: bool = True) -> None:
    """Add to a host's `variables_file`. Other hooks write to it too."""
    lines = [
        f"export {name}={_shell_quoted(value)}\n"
        for name, value in variables.items()
        if name.isascii() and name.isidentifier()
    ]
    if not path or not lines or not (create or os.path.isfile(path)):
        return
    try:
        with open(path, "a+b") as file:
            file.seek(0)
            if file.read()[-1:] not in (b"", b"\n"):
                file.write(b"\n")
            file.write("".join(lines).encode("utf-8", "replace"))
    except OSError:
        pass  # the tag file says the same, and a session must start regardless


def goose_banner_provider() -> bool:
    """Whether goose's own banner already shows the threads."""
    if os.environ.get("HYPHAE_FORCE_BANNER") == "1":
        return False
    for folder in goose_folders():
        try:
            if any("hyphae" in name for name in os.listdir(os.path.join(folder, "banner.d"))):
                return True
        except OSError:
            continue
    return False


def _host(event: dict[str, object]) -> str:
    if "cursor_version" in event:
        return "cursor"
    if "hook_event_name" not in event:
        return "goose" if "event" in event else ""
    if "timestamp" in event or event["hook_event_name"] == "AfterAgent":
        return "gemini"
    return "codex" if _is_codex(event) else "claude"


def _is_codex(event: dict[str, object]) -> bool:
    """Codex copies Claude Code's input, so only details tell them apart. Both take the same reply."""
    transcript = event.get("transcript_path", "")
    if "turn_id" in event or transcript is None or os.path.basename(_text(transcript)).startswith("rollout-"):
        return True
    under_claude = "CLAUDE_PROJECT_DIR" in os.environ or "CLAUDE_ENV_FILE" in os.environ
    return "permission_mode" in event and "model" in event and not under_claude


def _session_id(event: dict[str, object], host: str) -> str:
    candidates = (event.get("session_id"), event.get("conversation_id"), os.getenv(_SESSION_VARIABLES.get(host, "")))
    return next((text[:_SESSION_ID_LIMIT] for text in map(_text, candidates) if text and text.isprintable()), "")


def _folder(event: dict[str, object], host: str) -> str:
    candidates = [event.get(key) for key in _FOLDER_KEYS.get(host, ("cwd",))]
    candidates += [os.getenv(name) for name in _FOLDER_VARIABLES.get(host, ())]
    for candidate in candidates:
        folder = _text(candidate[0] if isinstance(candidate, list) and candidate else candidate)
        if folder:
            return folder
    return ""


def _text(value: object) -> str:
    """`value` if it is text that the operating system accepts."""
    try:
        return value if isinstance(value, str) and b"\0" not in os.fsencode(value) else ""
    except UnicodeError:
        return ""


def _shell_quoted(value: str) -> str:
    if value.isascii() and value.isalnum():
        return value
    return "'" + value.replace("\0", "").replace("'", "'\\''") + "'"
