"""Whether a read may use the model: where its files lie, whether they are the published ones, and loading them.

When it may not, the user hears why once, and the read goes on by words alone.
"""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Callable
from enum import Enum
from importlib.util import find_spec
from typing import TYPE_CHECKING

from hyphae.store.store import Store
from hyphae.system.files import expand, read_text, remove_file, signature, write_file

if TYPE_CHECKING:  # these import numpy, which only the extra installs
    from hyphae.search.meaning.model import Model
    from hyphae.search.meaning.similarity import Meaning

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WEIGHTS, TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
SHA256 = {
    WEIGHTS: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
# Holds the files' times and sizes as they were when last hashed, so that a search need not hash 23 MB.
VERIFIED = "verified"


def hyphae_cache() -> str:
    return os.path.join(expand(os.environ.get("XDG_CACHE_HOME") or "~/.cache"), "hyphae")


def model_folder() -> str:
    """Search by meaning is on while this folder exists."""
    return os.path.join(hyphae_cache(), MODEL.rpartition("/")[2])


def is_intact(folder: str) -> bool:
    try:
        stamps = repr([signature(os.stat(f"{folder}/{name}")) for name in SHA256])
    except OSError:
        return False
    if read_text(f"{folder}/{VERIFIED}") == stamps:
        return True
    if not all(is_published_file(f"{folder}/{name}", name) for name in SHA256):
        return False
    try:
        write_file(f"{folder}/{VERIFIED}", stamps, durable=False)
    except OSError:
        pass  # a read-only model is hashed each time
    return True


def is_published_file(path: str, name: str) -> bool:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == SHA256[name]
    except OSError:
        return False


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

    try:
        model = load_model(folder)
    except Exception:  # onnxruntime's errors share no class of their own
        _tell_once(store, Obstacle.WILL_NOT_LOAD if has_extra() else Obstacle.NO_EXTRA)
        return None
    from hyphae.search.meaning.similarity import Meaning

    set_told(None)
    return Meaning(model, progress, seconds or (SERVER_SECONDS if store.caller.via == "mcp" else None))


def has_extra() -> bool:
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


ERRORS_ONLY = 3


@functools.cache
def load_model(folder: str) -> Model:
    """A server loads it once."""
    # Unless this is set before the import, onnxruntime stores a device id and reports to its maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from concurrent.futures import ThreadPoolExecutor

    from tokenizers import Tokenizer

    with ThreadPoolExecutor(1) as pool:
        # Compiling does without the interpreter's lock, so it runs beside the imports.
        tokenizer = pool.submit(Tokenizer.from_file(f"{folder}/{TOKENIZER}").compile)
        import onnxruntime

        from hyphae.search.meaning.model import Model

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = ERRORS_ONLY
        session = onnxruntime.InferenceSession(f"{folder}/{WEIGHTS}", options, ["CPUExecutionProvider"])
        return Model(tokenizer.result(), session)
