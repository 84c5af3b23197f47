"""What was already there, but empty, when setup first wrote to a file.

Afterwards no file, `{}` and `{"mcpServers": {}}` all look the same. Without a receipt, `--remove` takes empty keys and
files away with our entries, which means the same to a host.
"""

import hashlib
import json
import os
from typing import NamedTuple

from hyphae.hosts.folders import absolute_variable
from hyphae.hosts.layout import home
from hyphae.hosts.settings.document import KeyPath
from hyphae.system.files import read_text, remove_file, remove_if_empty, write_file


class Receipt(NamedTuple):
    kept: frozenset[KeyPath] = frozenset()
    empty_text: str | None = None


def read_receipt(settings_path: str) -> Receipt:
    try:
        kept, empty_text = json.loads(read_text(_path(settings_path)))
        return Receipt(frozenset(map(tuple, kept)), empty_text if isinstance(empty_text, str) else None)
    except (ValueError, TypeError):
        return Receipt()


def write_receipt(settings_path: str, receipt: Receipt) -> None:
    path = _path(settings_path)
    try:
        if receipt == Receipt():
            remove_file(path)
            remove_if_empty(os.path.dirname(path))
        else:
            write_file(path, json.dumps([list(receipt.kept), receipt.empty_text]), durable=False)
    except OSError:
        pass  # only the tidiness of a later --remove depends on it


def _path(settings_path: str) -> str:
    state = absolute_variable("XDG_STATE_HOME") or os.path.join(home(), ".local", "state")
    return os.path.join(state, "hyphae", "setup", hashlib.sha256(os.fsencode(settings_path)).hexdigest()[:16] + ".json")
