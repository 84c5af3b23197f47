"""Whether a read may use the model. When it cannot, the user hears why once, and the read goes on by words alone."""

from __future__ import annotations

import os
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING

from hyphae.search.meaning.model_files import hyphae_cache, is_intact, model_folder
from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file, write_file

if TYPE_CHECKING:
    from hyphae.search.meaning.similarity import Meaning

# Is told how many texts have been embedded, and how many there are to embed.
Progress = Callable[[int, int], None]

# A hook is none of these: it never loads the model.
CALLERS = ("cli", "mcp", "api")
# An agent's host gives up on a tool that takes long, so the server embeds a large backlog over several calls.
SERVER_SECONDS = 10.0
LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
ENABLE = "git hyphae know enable-meaning"
INSTALL = "Install hyphae with its extra, as git-hyphae[meaning]"


class Obstacle(Enum):
    NO_EXTRA = f"Searching by words only. To search by meaning too: {INSTALL.lower()}, then run: {ENABLE}"
    NO_MODEL = f"Searching by words only. To search by meaning too, run: {ENABLE}"
    DAMAGED = f"Searching by words only: the model's files are damaged. To mend them, run: {ENABLE}"
    WILL_NOT_LOAD = f"Searching by words only: the model does not load. To see why, run: {ENABLE}"


def open_meaning(
    store: Store, *, progress: Progress | None = None, seconds: float | None = None, suggest: bool = False
) -> Meaning | None:
    """`seconds` limits the time for embedding new texts. `suggest` also speaks to those who never enabled the model."""
    if store.caller.via not in CALLERS:
        return None
    folder = model_folder()
    if not os.path.isdir(folder):
        if suggest and _last_told() not in (Obstacle.NO_MODEL.name, Obstacle.NO_EXTRA.name):
            _tell_once(store, Obstacle.NO_MODEL if has_extra() else Obstacle.NO_EXTRA)
        return None
    if not is_intact(folder):
        _tell_once(store, Obstacle.DAMAGED)
        return None
    if store.caller.via != "api":  # where the process is hyphae's own, spare numpy's import a pool of idle threads
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from hyphae.search.meaning.loading import load_model

    try:
        model = load_model(folder)
    except Exception:  # onnxruntime's errors share no class of their own
        _tell_once(store, Obstacle.WILL_NOT_LOAD if has_extra() else Obstacle.NO_EXTRA)
        return None
    from hyphae.search.meaning.similarity import Meaning

    set_told(None)
    return Meaning(model, progress, seconds or (SERVER_SECONDS if store.caller.via == "mcp" else None))


def has_extra() -> bool:
    from importlib.util import find_spec

    return all(map(find_spec, LIBRARIES))


def set_told(obstacle: Obstacle | None) -> None:
    """Note what the user of this machine has heard. After None, the next obstacle is news again."""
    try:
        if obstacle:
            write_file(_told_file(), obstacle.name, durable=False)
        else:
            remove_file(_told_file())
    except OSError:
        pass  # where the home folder is read-only, it is said each time


def _tell_once(store: Store, obstacle: Obstacle) -> None:
    if _last_told() != obstacle.name:
        store.report.notify(obstacle.value)
        set_told(obstacle)


def _last_told() -> str:
    return read_text(_told_file())


def _told_file() -> str:
    return os.path.join(hyphae_cache(), "told-of-meaning")
