"""Write a conversation as a session of a host's own, which that host can resume.

A session is built from the texts of its turns alone. A copy of a host's file would bring the other machine's system
prompt, model and sandbox along, and these would overrule the settings here.
"""

import contextlib
import json
import os
import re
import tempfile
import time
import tomllib
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.hosts.table import absolute_variable, home, settings_folder
from hyphae.system.child_process import Process, Result
from hyphae.system.files import load_json, read_text, write_file
from hyphae.text.lines import one_line

_PRIVATE = 0o600
_LONGEST_CLAUDE_FOLDER = 200
_OPENCODE_SECONDS = 120

Row = dict[str, object]


class Exchange(NamedTuple):
    at: int  # microseconds since the epoch
    user: str
    agent: str


class Session(NamedTuple):
    id: str
    folder: str  # the project's
    exchanges: Sequence[Exchange]
    spare_file: str  # a private path, for a host that reads a session from wherever it lies


def can_resume(host: str) -> bool:
    return host in _WRITERS


def new_session_id(host: str) -> str:
    return f"ses_{uuid.uuid4().hex[:26]}" if host == "opencode" else str(uuid.uuid4())


def write_session(host: str, session: Session) -> list[str]:
    """Returns the command that opens it."""
    return _WRITERS[host](session)


def _claude(session: Session) -> list[str]:
    rows: list[Row] = []
    for at, role, text in _messages(session):
        content = text if role == "user" else [{"type": "text", "text": text}]
        rows.append(
            {
                "type": role,
                "uuid": str(uuid.uuid4()),
                "parentUuid": rows[-1]["uuid"] if rows else None,
                "sessionId": session.id,
                "timestamp": _iso(at),
                "cwd": session.folder,
                "isSidechain": False,
                "message": {"role": role, "content": content},
            }
        )
    project = re.sub("[^A-Za-z0-9]", "-", session.folder)[:_LONGEST_CLAUDE_FOLDER]
    _write_rows(os.path.join(settings_folder("claude"), "projects", project, f"{session.id}.jsonl"), rows)
    return ["claude", "--resume", session.id]


def _codex(session: Session) -> list[str]:
    """A thread keeps its `history_mode` for life, and only this one records the commands that later turns run."""
    now = time.time_ns() // 1000
    meta = {"id": session.id, "timestamp": _iso(now), "cwd": session.folder, "history_mode": "paginated"}
    meta |= {"originator": "hyphae", "cli_version": "", "source": "cli", "model_provider": _codex_provider()}
    rows: list[Row] = [{"timestamp": _iso(now), "type": "session_meta", "payload": meta}]
    for exchange in session.exchanges:
        turn = _codex_turn(session.id, exchange)
        rows += [{"timestamp": _iso(exchange.at), "type": kind, "payload": payload} for kind, payload in turn]
    name = time.strftime(f"%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{session.id}.jsonl")
    numbered = ({**row, "ordinal": number} for number, row in enumerate(rows))
    _write_rows(os.path.join(settings_folder("codex"), "sessions", name), numbered)
    return ["codex", "resume", session.id]


def _codex_provider() -> str:
    """Codex's terminal opens only a thread that names a provider which it has. So it names the one in use here."""
    try:
        config = tomllib.loads(read_text(os.path.join(settings_folder("codex"), "config.toml")))
        config |= config.get("profiles", {}).get(config.get("profile"), {})
    except (ValueError, TypeError, AttributeError):
        config = {}  # Codex itself will say what is wrong with the file
    return str(config.get("model_provider", "openai"))


def _codex_turn(thread_id: str, exchange: Exchange) -> Iterator[tuple[str, Row]]:
    """The model reads the response items, and the screen shows the events."""
    turn_id = str(uuid.uuid4())

    def shown(kind: str, part: Row) -> Row:
        item = {"type": kind, "id": str(uuid.uuid4()), "content": [part]}
        return {"type": "item_completed", "thread_id": thread_id, "turn_id": turn_id, "item": item}

    def message(role: str, part: Row) -> Row:
        return {"type": "message", "role": role, "content": [part]}

    yield "event_msg", {"type": "task_started", "turn_id": turn_id}
    yield "response_item", message("user", {"type": "input_text", "text": exchange.user})
    yield "event_msg", shown("UserMessage", {"type": "text", "text": exchange.user, "text_elements": []})
    yield "response_item", message("assistant", {"type": "output_text", "text": exchange.agent})
    yield "event_msg", shown("AgentMessage", {"type": "Text", "text": exchange.agent})
    yield "event_msg", {"type": "task_complete", "turn_id": turn_id}


def _gemini(session: Session) -> list[str]:
    """Gemini CLI copies the file into a session with an id of its own."""
    rows: list[Row] = [{"sessionId": session.id, "projectHash": "any", "startTime": _iso(session.exchanges[0].at)}]
    for at, role, text in _messages(session):
        # It keeps from the model what begins like one of its commands, even after spaces.
        shown = f"> {text}" if role == "user" and text.lstrip().startswith(("/", "?")) else text
        kind = "user" if role == "user" else "gemini"
        rows.append({"id": str(uuid.uuid4()), "timestamp": _iso(at), "type": kind, "content": [{"text": shown}]})
    _write_rows(session.spare_file, rows)
    return ["gemini", "--session-file", session.spare_file]


def _opencode(session: Session) -> list[str]:
    """OpenCode's sessions lie in its database, which only its own `import` may write."""
    now = time.time_ns() // 1_000_000
    info = {"id": session.id, "slug": session.id, "projectID": "", "directory": session.folder, "version": ""}
    title, times = one_line(session.exchanges[0].user, 80), {"created": now, "updated": now}
    with tempfile.TemporaryDirectory() as scratch:

        def run(*words: str) -> Result:
            # A short run can leave a lock in its state folder, for which the next start would wait a minute.
            with contextlib.chdir(session.folder):
                running = Process(["opencode", "--pure", *words], {**os.environ, "XDG_STATE_HOME": scratch})
            return running.finish(_OPENCODE_SECONDS)

        messages = list(_opencode_messages(session, now, _opencode_model(run("debug", "config").text)))
        file = os.path.join(scratch, "session.json")
        _write_rows(file, [{"info": {**info, "title": title, "time": times}, "messages": messages}])
        imported = run("import", file)
    if not imported.ok:
        raise HyphaeError(
            f"OpenCode did not take the conversation: {one_line(imported.err or imported.reason, 300)}",
            "Check that `opencode` runs, or name another host after: git hyphae continue",
        )
    return ["opencode", "--session", session.id]


def _opencode_model(config: str) -> Row:
    """OpenCode goes on with the model that a session's messages name. So they name the one that it would pick here."""
    state = absolute_variable("XDG_STATE_HOME") or os.path.join(home(), ".local", "state")
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        provider, model = json.loads(config)["model"].split("/", 1)
        return {"providerID": provider, "modelID": model}
    with contextlib.suppress(LookupError, TypeError):
        last_used = load_json(os.path.join(state, "opencode", "model.json"))["recent"][0]
        return {"providerID": last_used["providerID"], "modelID": last_used["modelID"]}
    return {"providerID": "", "modelID": ""}  # its terminal then chooses


def _opencode_messages(session: Session, now: int, model: Row) -> Iterator[Row]:
    """OpenCode orders them by time and by id, and its ids begin with the time. So both rise here, up to now."""
    previous = ""
    for at, (_, role, text) in enumerate(_messages(session), now - 2 * len(session.exchanges)):
        stamp = f"{(at << 12) % (1 << 48):012x}{uuid.uuid4().hex[:14]}"
        info: Row = {"id": f"msg_{stamp}", "sessionID": session.id, "role": role, "agent": "build"}
        if role == "user":
            info |= {"time": {"created": at}, "model": model}
        else:
            tokens = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}
            info |= {"time": {"created": at, "completed": at}, "parentID": previous, "finish": "stop", "mode": "build"}
            info |= {**model, "cost": 0, "tokens": tokens, "path": {"cwd": session.folder, "root": session.folder}}
        previous = f"msg_{stamp}"
        part = {"id": f"prt_{stamp}", "sessionID": session.id, "messageID": previous, "type": "text", "text": text}
        yield {"info": info, "parts": [part]}


def _messages(session: Session) -> Iterator[tuple[int, str, str]]:
    """Each message's time, role and text. The times rise, whatever the clocks of the user's machines said."""
    now, latest = time.time_ns() // 1000, 0
    for exchange in session.exchanges:
        for role, text in (("user", exchange.user), ("assistant", exchange.agent)):
            latest = max(min(exchange.at, now), latest + 1000)
            yield latest, role, text


def _iso(at: int) -> str:
    return datetime.fromtimestamp(max(at, 0) / 1e6, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _write_rows(path: str, rows: Iterable[Row]) -> None:
    text = "".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows)
    write_file(path, text.encode("utf-8", "replace"), _PRIVATE)


_WRITERS: dict[str, Callable[[Session], list[str]]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
}
