"""Keep what was said before and after a withdrawal of consent out of the drafts, should consent be given again.

A session's transcript holds all its turns, and the next read would begin at its start.
"""

from hyphae.store.store import Store
from hyphae.system.files import read_text, write_file
from hyphae.text.times import now

_PAUSED = "paused"


def begin_pause(store: Store) -> None:
    write_file(store.project_private.drafts_pause, _PAUSED, durable=False)


def end_pause(store: Store) -> int:
    """The time before which nothing of a session may be read; 0 if consent was never withdrawn."""
    path = store.project_private.drafts_pause
    if (noted := read_text(path)) and not noted.isdecimal():
        write_file(path, noted := str(now()), durable=False)
    return int(noted or 0)
