"""A capsule, the YAML file that holds a thread: read it, write it, and sum it up as a version."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable
from typing import Any

from hyphae.records import Record, fields
from hyphae.records.fields import FIELDS, LABEL, PROSE, TEXT_FIELDS, TIME, VERSION_KEY, names_of
from hyphae.records.names import name_from_file, name_key, with_label
from hyphae.records.reader import read_document
from hyphae.records.writer import write_document
from hyphae.text.times import parse_time

_ALWAYS = tuple(field.name for field in FIELDS if field.always)
_OPTIONAL = tuple(field.name for field in FIELDS if not field.always)
_KNOWN = (*_ALWAYS, *_OPTIONAL, VERSION_KEY)
_PROSE, _TIMES, _SINGLE = names_of(kind=PROSE), names_of(kind=TIME), (*names_of(kind=LABEL), VERSION_KEY)
_ALIASES = {"name": "thread_name", "thread": "thread_name"}

MOST_NAMED_FILES = 200
# Where a path ends and a line number or a remark on it begins.
REMARK = r":| \(| [-–—#] "


def read_capsule(data: bytes, file_name: str) -> Record:
    capsule = dict.fromkeys(_ALWAYS, "") | read_fields(data)
    capsule["thread_name"] = capsule["thread_name"] or name_from_file(file_name)
    return capsule


def read_fields(data: bytes) -> Record:
    """Only the fields that are given, for a partial update."""
    given = fields.with_known_keys(read_document(data), _KNOWN, _ALIASES)
    given.update({key: fields.as_text(given[key]) for key in _PROSE if key in given})
    fields.tidy_single_values(given, _SINGLE, data)
    fields.tidy_times(given, _TIMES, data)
    return given


def write_capsule(capsule: Record) -> bytes:
    return write_document(fields.in_order(fields.on_one_line(capsule, _SINGLE), _ALWAYS, _OPTIONAL, "this capsule"))


def renamed(capsule: bytes, name: str) -> bytes:
    return write_capsule(read_capsule(capsule, "") | {"thread_name": name})


def named_files(capsule: Record) -> list[str]:
    """Those of `relevant_files` that are plain paths inside the repo: a capsule cannot make hyphae look elsewhere."""
    items = (
        item.strip().removeprefix("- ").removeprefix("* ") for item in re.split("[,\n]", capsule["relevant_files"])
    )
    paths = (re.split(REMARK, item, maxsplit=1)[0].strip("`'\" ") for item in items if item.isprintable())
    plain = (os.path.normpath(path) for path in paths if 0 < len(path) < 500 and "*" not in path and "?" not in path)
    inside = (path for path in plain if not f"{path}/".startswith(("/", "~", "../")))
    return list(dict.fromkeys(inside))[:MOST_NAMED_FILES]


# One version of a thread: enough about a capsule to list it, and where to read the rest.


# The attributes of a Version that come from the file's content, by name. They are plain values, for the cache.
Summary = dict[str, Any]

# The fields of a capsule that a Version has under the same name. Most are often empty, and are then left out.
_COPIED = (
    "task", "timestamp", "machine", "author", "branch", "commit", "project", "project_name", "project_remotes",
    "project_folder", "completed_at", "based_on", "co_authors", "merged_from",
)  # fmt: skip
MOST_FORERUNNERS = 10


def save_id(time: int) -> str:
    """Names the save or closing at this time, in `log` and `restore`. Its number there changes with every save."""
    return f"{zlib.crc32(str(time).encode()) >> 8:06x}"


class Version:
    key: str  # the name, folded so that spellings of one name are equal
    name: str
    stamp: str  # differs between any two versions
    # Times, in microseconds.
    written_at: int
    created_at: int
    closed_at: int  # 0 for a file in active/

    task = timestamp = machine = author = branch = commit = completed_at = based_on = ""
    project = project_name = project_remotes = project_folder = co_authors = merged_from = ""

    def __init__(self, summary: Summary, file: str, folder: str = "", blob: str = "", refs: tuple[str, ...] = ()):
        """`file` is a path inside the store: in `folder` on disk, or else as `blob` on the branches `refs`."""
        self.__dict__ = summary.copy()
        self.is_renamed = False  # its file still has the name that another thread had first; see `name_beside`
        self.file, self.folder, self.blob, self.refs = file, folder, blob, refs

    @property
    def is_open(self) -> bool:
        """A file in history/ is open again once git has merged a later edit into it."""
        return not self.closed_at or self.written_at > self.closed_at

    @property
    def time(self) -> int:
        """When it was last saved or closed."""
        return max(self.written_at, self.closed_at)

    @property
    def mark(self) -> str:
        """Names this version in the `based_on` of later ones."""
        return f"{zlib.crc32(self.stamp.encode()) >> 8:06x}"

    @property
    def places(self) -> list[Version]:
        """This version, and itself as saved on each other branch whose lines a merge has brought into it."""
        rows = (line.partition(":") for line in self.merged_from.split())
        return [self, *(Version(vars(self) | {"branch": row[0], "commit": row[2]}, self.file) for row in rows)]

    def is_based_on(self, older: Version) -> bool:
        """Whether this was saved from `older`, so that what it lacks was taken out on purpose.

        Git's history cannot always tell, since a copy in a parcel may never have been committed.
        """
        return older.mark in self.based_on.split()


def name_beside(first: Version, later: Version) -> str:
    """The name that `later` takes if it is another thread than `first`, begun under one name before either was seen.

    Empty if they are one thread. Every machine comes to the same answer.
    """
    are_stamped = first.project and later.project  # so their times of beginning are hyphae's own
    if not are_stamped or first.key != later.key or later.created_at <= first.created_at or later.is_based_on(first):
        return ""
    if first.project_remotes and later.project_remotes and first.project_name != later.project_name:
        return with_label(later.name, later.project_name)
    ours, theirs = ([*version.co_authors.splitlines(), version.author] for version in (first, later))
    return with_label(later.name, theirs[0]) if ours[0] and theirs[0] and set(ours).isdisjoint(theirs) else ""


def based_on(sources: list[Version], known: Iterable[Version] = ()) -> str:
    """The value of `based_on` for a save that starts from these versions: their marks, then their forerunners'.

    A forerunner that still lies somewhere among the `known` versions is the last to drop out of the list, since it
    would then pass for another machine's edit.
    """
    lying = {version.mark for version in known}
    marks = [source.mark for source in sources] + [mark for source in sources for mark in source.based_on.split()]
    marks = list(dict.fromkeys(marks))
    return " ".join([*marks[:MOST_FORERUNNERS], *(mark for mark in marks[MOST_FORERUNNERS:] if mark in lying)])


def summarise(capsule: Record, *, in_history: bool) -> Summary:
    written_at = parse_time(capsule["timestamp"])
    words = "\0".join(capsule.get(field, "") for field in TEXT_FIELDS).encode("utf-8", "replace")
    return {
        "key": name_key(capsule["thread_name"]),
        "name": str(capsule["thread_name"]),
        "stamp": f"{written_at}-{zlib.crc32(words):08x}",
        "written_at": written_at,
        "created_at": parse_time(capsule.get("created_at", "")) or written_at,
        # Moving a file into history/ by hand closes it too.
        "closed_at": (parse_time(capsule.get("completed_at", "")) or written_at or 1) if in_history else 0,
        **{field: str(capsule[field]) for field in _COPIED if capsule.get(field)},
    }


def summarise_file(data: bytes, file: str) -> Summary:
    folder, _, name = file.rpartition("/")
    return summarise(read_capsule(data, name), in_history=folder == "history")
