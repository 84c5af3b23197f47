"""Import modules while git is waited for. In a hook or a quick command, each of the two takes about half the time."""

from __future__ import annotations

import _thread  # `threading` would cost a good part of what is gained


def preload(*modules: str) -> None:
    """Start importing these modules, in order. An import of one that is under way waits for it."""

    def load() -> None:
        try:
            for module in modules:
                __import__(module)
        except Exception:
            pass  # the caller's own import meets the same failure, and reports it

    try:
        _thread.start_new_thread(load, ())
    except RuntimeError:
        pass  # at the limit of threads, the caller imports them itself
