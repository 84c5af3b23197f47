"""Read and write a capsule: the YAML file that holds a thread."""

from __future__ import annotations

import os
import re

from hyphae.records import Record, fields
from hyphae.records.fields import FIELDS, LABEL, PROSE, TIME, VERSION_KEY, names_of
from hyphae.records.names import name_from_file
from hyphae.records.reading.document import read_document
from hyphae.records.writer import write_document

_ALWAYS = tuple(field.name for field in FIELDS if field.always)
_OPTIONAL = tuple(field.name for field in FIELDS if not field.always)
_KNOWN = (*_ALWAYS, *_OPTIONAL, VERSION_KEY)
_PROSE, _TIMES, _SINGLE = names_of(kind=PROSE), names_of(kind=TIME), (*names_of(kind=LABEL), VERSION_KEY)
_ALIASES = {"name": "thread_name", "thread": "thread_name"}

MOST_NAMED_FILES = 200
# Where a path ends and a line number or a remark on it begins.
REMARK = re.compile(r":| \(| [-–—#] ")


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


def named_files(capsule: Record) -> list[str]:
    """Those of `relevant_files` that are plain paths inside the repo: a capsule cannot make hyphae look elsewhere."""
    items = (
        item.strip().removeprefix("- ").removeprefix("* ") for item in re.split("[,\n]", capsule["relevant_files"])
    )
    paths = (REMARK.split(item, maxsplit=1)[0].strip("`'\" ") for item in items if item.isprintable())
    plain = (os.path.normpath(path) for path in paths if 0 < len(path) < 500 and "*" not in path and "?" not in path)
    inside = (path for path in plain if not f"{path}/".startswith(("/", "~", "../")))
    return list(dict.fromkeys(inside))[:MOST_NAMED_FILES]
