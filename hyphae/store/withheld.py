"""What a save has redacted, kept for a while so that `allow` can put a false alarm back.

It may well be a real secret. So each entry is sealed with a random code that only the save's reply holds: neither the
entry nor the reply gives the value away.
"""

import hashlib
import json
import os
import time
from typing import NamedTuple

from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from hyphae.store.layout import PrivateFiles
from hyphae.system.files import MIB, list_folder, read_file, remove_file, write_file

KEPT_DAYS = 7
CODE_BYTES = 8
LARGEST_ENTRY = 16 * MIB  # a record of 1 MiB, with every character escaped


class Withheld(NamedTuple):
    value: str
    kind: str  # thread, node, fruit, or empty where `allow` cannot put the value back
    name: str
    typed: dict[str, str]  # the fields that held the value, before anything in them was redacted


def withhold(private: PrivateFiles, entry: Withheld) -> str:
    """Keep an entry, and return the code that opens it."""
    _remove_expired(private)
    code = os.urandom(CODE_BYTES).hex()
    write_file(_path(private, code), _box(code).encrypt(json.dumps(entry).encode()), 0o600)
    return code


def open_withheld(private: PrivateFiles, code: str) -> Withheld | None:
    """None when the code is unknown, used up or expired."""
    _remove_expired(private)
    sealed = read_file(_path(private, code), LARGEST_ENTRY)
    try:
        return Withheld(*json.loads(_box(code).decrypt(sealed))) if sealed else None
    except CryptoError:
        return None


def discard_withheld(private: PrivateFiles, code: str) -> None:
    remove_file(_path(private, code))


def is_code(word: str) -> bool:
    return len(word) == 2 * CODE_BYTES and not word.strip("0123456789abcdef")


def _path(private: PrivateFiles, code: str) -> str:
    return f"{private.withheld}/{hashlib.sha256(code.encode()).hexdigest()[:32]}"


def _box(code: str) -> SecretBox:
    return SecretBox(hashlib.sha256(f"withheld {code}".encode()).digest())


def _remove_expired(private: PrivateFiles) -> None:
    for name in list_folder(private.withheld):
        path = f"{private.withheld}/{name}"
        try:
            if time.time() - os.lstat(path).st_mtime > KEPT_DAYS * 86400:
                remove_file(path)
        except FileNotFoundError:
            continue
