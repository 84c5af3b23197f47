"""What a sender hands to the parcel. The parcel knows nothing of what the files and commits mean."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import NamedTuple

# By relative path. Each is a content, or the path of a file, which is read only when it has changed on disk.
Files = Mapping[str, bytes | str]


class Part(StrEnum):
    NOTES = "notes"  # small, and fetched by every pull
    CONVERSATIONS = "conversations"
    CODE = "code"


class Built(NamedTuple):
    """The code as commits. With no tips there is none."""

    tips: list[str]
    known: list[str]  # commits that the receiver can get from a remote
    objects: str = ""  # a folder of objects beside the project's own. It should keep those of the last sent tips
    notes: dict[str, bytes] = {}  # they join the parcel's notes while this code is current
    on_sent: Callable[[], None] = lambda: None  # called once the remote is known to hold this code


class Code(NamedTuple):
    """`build` is called only when `mark` has changed, or the parcel begins afresh."""

    mark: str
    build: Callable[[], Built]


class Contents(NamedTuple):
    """All that the parcel should hold. A part that is left out is taken off the remote."""

    notes: Files = {}
    conversations: Files = {}
    code: Code | None = None
