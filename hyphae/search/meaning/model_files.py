"""Where the model lies on this machine, and whether its files are the ones that were published."""

from __future__ import annotations

import os

from hyphae.system.files import expand, read_text, signature, write_file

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
    import hashlib

    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == SHA256[name]
    except OSError:
        return False
