"""Paths: the home folder as `~`, file names that are safe everywhere, and this machine's own folder."""

from __future__ import annotations

import os
import zlib


def file_id(label: str, *rest: str) -> str:
    """A readable file name that is safe everywhere, with a checksum of the label and the rest in it."""
    readable = "".join(char if char.isascii() and char.isalnum() else "-" for char in label.lower())
    checksum = zlib.crc32("\n".join((label, *rest)).encode("utf-8", "replace"))
    return f"{readable.strip('-')[:40] or 'x'}-{checksum:08x}"


def expand(path: str, base: str = "") -> str:
    """A path from a setting, made absolute."""
    return os.path.abspath(os.path.join(base, os.path.expanduser(path)))


def home_as_tilde(text: str) -> str:
    """Write each path under the home folder with `~`, so that the account's name stays on this machine."""
    home = os.path.expanduser("~").rstrip("/")
    for spelling in dict.fromkeys((os.path.realpath(home), home)) if home else ():
        before, *pieces = text.split(spelling)
        for piece in pieces:
            starts_path = before.endswith("file://") or not (before[-1:].isalnum() or before[-1:] in tuple("/.~_-"))
            ends_name = not (
                piece[:1].isalnum() or piece[:1] in tuple("_-") or (piece[:1] == "." and piece[1:2].isalnum())
            )
            before += ("~" if starts_path and ends_name else spelling) + piece
        text = before
    return text


def state_home() -> str:
    """The folder for what hyphae keeps about this machine, outside any repo."""
    return os.path.join(expand(os.environ.get("XDG_STATE_HOME") or "~/.local/state"), "hyphae")
