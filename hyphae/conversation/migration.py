"""Turn the drafts that release 0.2 kept, one JSON file for each branch, into conversations."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from hyphae.conversation.folder import Log, writing_lock
from hyphae.conversation.model import Kind, Step, Turn, decode_turns, encode
from hyphae.store.store import Store
from hyphae.system.files import list_folder, remove_file, remove_if_empty


def migrate_drafts(store: Store) -> None:
    """A draft goes only once its conversation is saved, and a damaged one stays."""
    if not os.path.isdir(folder := store.project_private.session_drafts):
        return
    with writing_lock(store):
        for path in (Path(folder, name) for name in list_folder(folder)):
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                _convert(store, json.loads(path.read_bytes()))
                remove_file(str(path))
        remove_if_empty(folder)
        remove_file(f"{store.project_private.folder}/captures.json")


def _failure(entry: dict[str, Any]) -> Step:
    return Step(Kind.COMMAND, entry["command"], entry["output"], failed=True, exit_code=entry["exit_code"])


def _convert(store: Store, draft: dict[str, Any]) -> None:
    branch, machine, host = draft["branch"], draft["machine"], draft["host"]
    steps = [
        *((entry["at"], Step(Kind.SAID, entry["text"])) for entry in draft["replies"]),
        *((entry["at"], Step(Kind.EDIT, entry["text"])) for entry in draft["files"]),
        *((entry["at"], _failure(entry)) for entry in draft["failures"]),
        *([(draft["updated_at"], Step(Kind.TODOS, "\n".join(draft["todos"])))] if draft["todos"] else []),
    ]
    turns = [Turn(entry["at"], machine, host, branch, entry["text"]) for entry in draft["prompts"]]
    turns = turns or [Turn(draft["updated_at"], machine, host, branch)]
    for at, step in sorted(steps, key=lambda pair: pair[0]):
        next((turn for turn in reversed(turns) if turn.at <= at), turns[0]).steps.append(step)
    log = Log(store, hashlib.sha256(encode([machine, branch, draft["updated_at"]])).hexdigest()[:10])
    log.all_turns()[:] = decode_turns(b"".join(map(encode, turns)))  # which checks every value
    about = log.about
    about.machine, about.author, about.host = machine, draft["author"], host
    for turn in log.tail:
        about.note(turn, turn.at, draft["commit"])
    about.updated_at = about.branches[branch].updated_at = max(about.updated_at, draft["updated_at"])
    log.save()
