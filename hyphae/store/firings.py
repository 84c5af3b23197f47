"""The local log of hook firings. Every hook that starts Python appends to it, so it imports next to nothing."""

from __future__ import annotations

from hyphae.store.store import Store
from hyphae.system.files import read_text, write_file
from hyphae.text.times import format_time, now

MOST_BYTES = 64 * 1024


def firings_file(store: Store) -> str:
    return store.private.hook_firings


def record_firing(store: Store) -> None:
    path = firings_file(store)
    try:
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"{format_time(now())}\t{store.caller.via}\n")
            full = file.tell() > MOST_BYTES
        if full:
            write_file(path, read_text(path)[MOST_BYTES // 2 :].partition("\n")[2], durable=False)
    except OSError:
        pass  # a log is no reason to hold up git
