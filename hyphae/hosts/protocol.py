"""What a host writes to a hook's stdin, and what it expects back. Every hook of a session loads this module."""

import json
import os
from typing import Any, NamedTuple

from hyphae.hosts.table import HOSTS, LONGEST_SESSION_ID, goose_folders, settings_folder
from hyphae.text.decoding import mark_invisible

# The subcommands that hosts run as hooks.
START = "session-start"
TURN_STEP = "turn-step"
TURN_END = "turn-end"
REMIND = "session-stop"
HOOK_COMMANDS = (START, TURN_STEP, TURN_END, REMIND)
# Stands before the hook of a tool call, so that the agent need not wait for Python. The input is not yet redacted, so
# it stays in memory. hooks/agent_hooks.py keeps such hooks in their order.
IN_BACKGROUND = ["sh", "-c", 'input=$(cat); (printf %s "$input" | "$@") >/dev/null 2>&1 &', "hyphae-step"]

PROMPT_EVENTS = ("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt")
_CUT_SHORT = ("StopFailure", "Interrupt")
_TURN_ENDS = ("Stop", "stop", "AfterAgent", "SessionEnd", "sessionEnd", *_CUT_SHORT)


class HostCall(NamedTuple):
    """One run of a hook. Text that is not known is empty."""

    host: str = ""
    session_id: str = ""
    folder: str = ""
    compacted: bool = False
    continuing: bool = False  # a stop hook already forced this turn
    interrupted: bool = False  # the user or an error ended this turn
    given: dict[str, Any] = {}  # the hook's whole input

    @property
    def event(self) -> str:
        return _text(self.given.get("hook_event_name") or self.given.get("event"))

    @property
    def ends_turn(self) -> bool:
        return self.event in _TURN_ENDS

    @property
    def is_subagents(self) -> bool:
        """Some hosts run the hooks for a subagent too. Its prompt is not the user's, and its end ends no turn."""
        return bool(_text(self.given.get("agent_id")))

    @property
    def folders(self) -> list[str]:
        """A workspace of Cursor's may have several. The first is `folder`."""
        return _folders(self.given, self.host) or ([self.folder] if self.folder else [])

    @property
    def transcript(self) -> str:
        path = os.path.expanduser(_text(self.given.get("transcript_path")))
        if self.host == "copilot" and not path and self.session_id.replace("-", "").isalnum():
            # Copilot CLI names it only when a turn has ended well.
            return os.path.join(settings_folder("copilot"), "session-state", self.session_id, "events.jsonl")
        return os.path.abspath(os.path.join(self.folder, path)) if path else ""

    @property
    def loses_start_text(self) -> bool:
        """After a resume or /clear, Gemini CLI shows the session-start text to the user but not to the model."""
        return self.host == "gemini" and self.given.get("source") in ("resume", "clear")

    @property
    def reaches_model(self) -> bool:
        """Whether a model will read the session-start text. goose shows it to the user alone."""
        return self.host not in ("", "goose") and not self.loses_start_text

    @property
    def variables_file(self) -> str:
        """The file that Claude Code sources before each shell command."""
        return os.environ.get("CLAUDE_ENV_FILE", "") if self.host == "claude" else ""

    @property
    def lacks_project(self) -> bool:
        """Whether the input names no folder, and the hook's own is no guide.

        Cursor runs a user's hooks in ~/.cursor. goose runs them where it was started, whatever project the session is
        in. That is good enough only for its banner, which the user alone sees, in that very terminal.
        """
        return not self.folder and (self.host == "cursor" or (self.host == "goose" and self.event != "SessionStart"))


def read_call(stdin_text: str) -> HostCall:
    """Never raises: input that names no host gives a call with none."""
    try:
        given = json.loads(stdin_text.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return HostCall()
    if not isinstance(given, dict):
        return HostCall()
    host = _host(given)
    loops = given.get("loop_count")
    return HostCall(
        host,
        _session_id(given, host),
        next(iter(_folders(given, host)), ""),
        compacted=given.get("source") == "compact",
        continuing=given.get("stop_hook_active") is True or (isinstance(loops, int) and loops > 0),
        interrupted=given.get("status") in ("aborted", "error") or given.get("hook_event_name") in _CUT_SHORT,
        given=given,
    )


def start_reply(call: HostCall, context: str, headline: str, variables: dict[str, str]) -> str:
    """Each host gets its own keys only, since Codex fails a hook over any that it does not know."""
    if not context or call.host in ("", "opencode"):
        return context
    if call.host == "goose":
        return _encoded(banner=context)
    if call.host == "cursor":
        return _encoded(additional_context=context, env=variables)
    if call.host == "copilot":  # the CLI reads the first key, and VS Code the second
        return _encoded(additionalContext=context, hookSpecificOutput=_for_model("SessionStart", context))
    return _encoded(systemMessage=headline, hookSpecificOutput=_for_model("SessionStart", context))


def prompt_reply(call: HostCall, context: str) -> str:
    """Adds `context` to the prompt that the user has just sent."""
    return _encoded(hookSpecificOutput=_for_model(call.event, context)) if context else ""


def stop_reply(call: HostCall, request: str) -> str:
    """Asks for one more turn, unless the user cut this one short."""
    if not request or call.interrupted:
        return ""
    if not call.host:
        return request
    if call.host == "cursor":
        return _encoded(followup_message=request)
    # Claude Code shows a block as a problem. Its versions that send `prompt_id` take a quieter form.
    if call.host == "claude" and "prompt_id" in call.given:
        return _encoded(hookSpecificOutput=_for_model("Stop", request))
    if call.host == "copilot":
        block = {"decision": "block", "reason": request}
        return _encoded(**block, hookSpecificOutput={"hookEventName": "Stop", **block})
    return _encoded(decision="block", reason=request)


def goose_shows_banner() -> bool:
    """Whether a script of the user's in goose's banner.d already shows the threads."""
    if os.environ.get("HYPHAE_FORCE_BANNER") == "1":
        return False
    for folder in goose_folders():
        try:
            if any("hyphae" in name for name in os.listdir(os.path.join(folder, "banner.d"))):
                return True
        except OSError:
            continue
    return False


def _for_model(event: str, context: str) -> dict[str, str]:
    return {"hookEventName": event, "additionalContext": mark_invisible(context)}


def _encoded(**reply: object) -> str:
    shown = {key: mark_invisible(value) if isinstance(value, str) else value for key, value in reply.items() if value}
    return json.dumps(shown)


def _host(given: dict[str, object]) -> str:
    if "cursor_version" in given:
        return "cursor"
    if "hook_event_name" not in given:
        return "goose" if "event" in given else ""
    if "opencode_steps" in given:
        return "opencode"
    if given["hook_event_name"] in ("BeforeAgent", "AfterAgent", "AfterTool", "PreCompress"):
        return "gemini"
    if "timestamp" in given:
        return "gemini" if _is_gemini(given) else "copilot"
    return "codex" if "turn_id" in given or _is_codex(given) else "claude"


def _is_gemini(given: dict[str, object]) -> bool:
    """Copilot CLI and VS Code send a timestamp too. Two of their events have the same names as Gemini CLI's."""
    if given["hook_event_name"] not in ("SessionStart", "SessionEnd") or given.get("source") == "new":
        return False
    if "transcript_path" not in given:
        return "GEMINI_PROJECT_DIR" in os.environ and "COPILOT_PROJECT_DIR" not in os.environ
    transcript = _text(given["transcript_path"])
    return os.path.basename(transcript) != "events.jsonl" and "copilot-chat" not in transcript


def _is_codex(given: dict[str, object]) -> bool:
    """Codex copies Claude Code's input, so outside a turn only details tell them apart."""
    transcript = given.get("transcript_path", "")
    if transcript is None or os.path.basename(_text(transcript)).startswith("rollout-"):
        return True
    under_claude = "CLAUDE_PROJECT_DIR" in os.environ or "CLAUDE_ENV_FILE" in os.environ or "prompt_id" in given
    return "permission_mode" in given and "model" in given and not under_claude


def _session_id(given: dict[str, object], host: str) -> str:
    variable = HOSTS[host].session_variable if host else ""
    candidates = (given.get("session_id"), given.get("conversation_id"), os.getenv(variable))
    return next((text[:LONGEST_SESSION_ID] for text in map(_text, candidates) if text and text.isprintable()), "")


def _folders(given: dict[str, object], host: str) -> list[str]:
    keys, variables = (HOSTS[host].folder_keys, HOSTS[host].folder_variables) if host else (("cwd",), ())
    for candidate in [*map(given.get, keys), *map(os.getenv, variables)]:
        if folders := [*filter(None, map(_text, candidate if isinstance(candidate, list) else [candidate]))]:
            return folders
    return []


def _text(value: object) -> str:
    """`value` if it is text that the operating system accepts."""
    try:
        return value if isinstance(value, str) and b"\0" not in os.fsencode(value) else ""
    except UnicodeError:
        return ""
