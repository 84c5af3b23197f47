"""Tell a running server that a folder is untouched, so that it need not look at each of its files for every read.

This uses Linux's inotify, which queues an event before the write that causes it returns. Elsewhere nothing is watched.
"""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from hyphae.system.files import signature

Value = TypeVar("Value")

# IN_MODIFY, IN_ATTRIB, IN_CLOSE_WRITE, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE, IN_DELETE_SELF, IN_MOVE_SELF
CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800


class FolderWatch(Generic[Value]):
    """Keeps what was last read from one folder, until something in the folder changes."""

    def __init__(self, folder: str) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._libc = ctypes.CDLL(None)
        can_watch = hasattr(self._libc, "inotify_init1")
        self._events: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if can_watch else -1
        self._kept: tuple[tuple[int, ...], Value] | None = None

    def value(self, read: Callable[[], Value]) -> Value:
        if self._events < 0:
            return read()
        with self._lock:
            # The folder's own signature shows that another has taken its place, of which a watch may hear nothing.
            kept, self._kept, current = self._kept, None, signature(os.lstat(self._folder))
            if not self._drain() and kept and kept[0] == current:
                self._kept = kept
                return kept[1]
            is_watched = self._libc.inotify_add_watch(self._events, os.fsencode(self._folder), CHANGES) >= 0
            value = read()
            self._kept = (current, value) if is_watched else None
            return value

    def _drain(self) -> bool:
        """Whether there were events. An overflow of the queue is one too."""
        had_events = False
        try:
            while os.read(self._events, 1 << 16):
                had_events = True
        except BlockingIOError:
            pass
        return had_events
