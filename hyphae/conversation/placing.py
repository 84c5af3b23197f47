"""Hook calls that do not say which project they are in. They wait, by session, until a later call does."""

import contextlib
import os
import time
from pathlib import Path

from hyphae.conversation.folder import ONLY_THE_USER
from hyphae.conversation.readers.reader import as_text, digest
from hyphae.hosts.protocol import PROMPT_EVENTS, HostCall
from hyphae.records.secrets import redact
from hyphae.system.files import load_json, save_json, state_home

_KEPT_SECONDS = 24 * 3600
_MOST_WAITING = 20
_KEYS_WITH_WORDS = ("message", "matcher_context", "prompt", "text")


def place(call: HostCall) -> list[HostCall]:
    """The calls that can be handled now, in their order, each with its folder."""
    path = Path(state_home(), "waiting-prompts", f"{digest(f'{call.host}:{call.session_id}')}.json")
    saved = load_json(str(path))
    waiting = [given for given in saved.get("calls", []) if isinstance(given, dict)]
    stays_there = call.ends_turn or not (waiting or call.event in PROMPT_EVENTS)
    folder = _folder_named(call) or (as_text(saved.get("folder")) if stays_there else "")
    if not folder and call.ends_turn:
        folder = call.folder  # no event has chosen among the workspace's folders
    if folder:
        if waiting or (len(call.folders) > 1 and folder != saved.get("folder")):
            _save(path, folder, [])
        return [*(call._replace(folder=folder, given=given) for given in waiting), call._replace(folder=folder)]
    if words := {key: redact(as_text(call.given[key])) for key in _KEYS_WITH_WORDS if key in call.given}:
        names = {key: call.given[key] for key in ("event", "hook_event_name") if key in call.given}
        _save(path, as_text(saved.get("folder")), [*waiting, names | words][-_MOST_WAITING:])
    return []


def _folder_named(call: HostCall) -> str:
    """Of a workspace's several folders, the one that the event's file or command is in."""
    if len(call.folders) < 2:
        return call.folder
    path = as_text(call.given.get("file_path") or call.given.get("cwd"))
    return max((folder for folder in call.folders if f"{path}/".startswith(f"{folder.rstrip('/')}/")), default="")


def _save(path: Path, folder: str, calls: list[dict[str, object]]) -> None:
    """A session that never names a folder leaves its file behind, so old ones are cleared away here."""
    os.makedirs(path.parent, 0o700, exist_ok=True)
    for other in path.parent.iterdir():
        with contextlib.suppress(OSError):
            if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                other.unlink()
    save_json(str(path), {"folder": folder, "calls": calls})
    path.chmod(ONLY_THE_USER)
