"""Load the model, which is most of the time of a search from the command line."""

from __future__ import annotations

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from hyphae.search.meaning.model_files import TOKENIZER, WEIGHTS

if TYPE_CHECKING:
    from hyphae.search.meaning.model import Model

ERRORS_ONLY = 3


@functools.cache
def load_model(folder: str) -> Model:
    """A server loads it once."""
    # Unless this is set before the import, onnxruntime stores a device id and reports to its maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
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
