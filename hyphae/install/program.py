"""This installation of hyphae: its program, its hooks and its man page."""

from __future__ import annotations

import os
import sys

from hyphae.system.files import read_text, write_file

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PAGE = "git-hyphae.1"


def program_path() -> str:
    """The `git-hyphae` that starts this installation; empty when it has none."""
    import shutil

    started = os.path.abspath(sys.argv[0]) if os.path.basename(sys.argv[0]) in ("git-hyphae", "hyphae") else ""
    beside = [os.path.join(os.path.dirname(path), "git-hyphae") for path in (started, sys.executable) if path]
    found = next((path for path in beside if os.access(path, os.X_OK)), None) or shutil.which("git-hyphae")
    return os.path.abspath(found) if found else ""


def shipped_hook(name: str) -> str:
    """The text of a file of githooks/, which is inside the package once installed and beside it in a checkout."""
    inside = os.path.join(PACKAGE, "githooks")
    folder = inside if os.path.isdir(inside) else os.path.join(os.path.dirname(PACKAGE), "githooks")
    with open(os.path.join(folder, name), encoding="utf-8") as file:
        return file.read()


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
