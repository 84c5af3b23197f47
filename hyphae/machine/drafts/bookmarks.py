"""The agent sessions that this clone follows, and how far each one's transcript has been read."""

from __future__ import annotations

import os
from typing import Any

from hyphae.system.files import load_json, remove_file, write_file

MOST_BOOKMARKS = 100


class Bookmark:
    """Times are in microseconds."""

    def __init__(self, host: str = "", transcript: str = "") -> None:
        self.host = host
        self.transcript = transcript  # empty for a host that names none
        self.root = ""  # the work tree that the session was last in
        self.branch = ""  # what was checked out there
        self.began_at = 0
        self.read_at = 0
        self.offset = 0
        self.checksum = 0
        self.size = 0  # the file's at the last read: more than `offset` if its last line was not whole
        self.has_edited = False
        self.memory: dict[str, Any] = {}  # the reader's, redacted

    def has_grown(self) -> bool:
        try:
            return bool(self.transcript) and os.stat(self.transcript).st_size != self.size
        except OSError:
            return False


def load_bookmarks(path: str) -> dict[str, Bookmark]:
    """By transcript, or by session where there is none; the last read comes last."""
    bookmarks = {}
    for key, saved in load_json(path).items():
        bookmark = Bookmark()
        if isinstance(saved, dict) and all(type(saved.get(name)) is type(one) for name, one in vars(bookmark).items()):
            vars(bookmark).update(saved)
            bookmarks[key] = bookmark
    return bookmarks


def save_bookmarks(path: str, bookmarks: dict[str, Bookmark]) -> None:
    import json

    if kept := dict(list(bookmarks.items())[-MOST_BOOKMARKS:]):
        write_file(path, json.dumps(kept, default=vars), 0o600, durable=False)
    else:
        remove_file(path)
