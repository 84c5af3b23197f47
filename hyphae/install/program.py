"""Where this installation of hyphae is."""

from __future__ import annotations

import os
import sys

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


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
