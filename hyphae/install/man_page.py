"""Put the man page where `git help hyphae` finds it, for installers that do not."""

from __future__ import annotations

import os

from hyphae.install.program import PACKAGE
from hyphae.system.files import read_text, write_file

PAGE = "git-hyphae.1"


def manual_path() -> str:
    return os.path.expanduser(f"~/.local/share/man/man1/{PAGE}")


def place_manual() -> None:
    """Write the page, unless `man` finds one already: it looks in ../share/man beside each folder on PATH."""
    own = manual_path()
    text = read_text(f"{PACKAGE}/cli/data/{PAGE}")
    beside_path = (f"{os.path.dirname(folder.rstrip('/'))}/share/man/man1/{PAGE}" for folder in os.get_exec_path())
    needed = os.path.lexists(own) or not any(map(os.path.isfile, beside_path))
    if text and needed and not os.path.islink(own) and read_text(own) != text:
        try:
            write_file(own, text, durable=False)
        except OSError:
            pass  # `git hyphae help` has the same text
