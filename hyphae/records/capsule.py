"""A thread's file."""

from __future__ import annotations

from hyphae.records import fields
from hyphae.records.capsule_fields import TEXT_FIELDS
from hyphae.records.format_version import VERSION_KEY
from hyphae.records.names import name_from_file
from hyphae.records.reading.document import read_document
from hyphae.records.writer import write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record

_ALWAYS = ("thread_name", *TEXT_FIELDS[:6], "timestamp", "machine", "session_id")
_OPTIONAL = (
    *("branch", "commit", "author", "handoff_effort", "project", "project_name"),
    *("created_at", "completed_at", "completed_on", "completion_summary"),
)
_PROSE = (*TEXT_FIELDS, "completion_summary")
_TIMES = ("timestamp", "created_at", "completed_at")
_KNOWN = (*_ALWAYS, *_OPTIONAL, VERSION_KEY)
_SINGLE = tuple(key for key in _KNOWN if key not in _PROSE and key not in _TIMES)
_ALIASES = {"name": "thread_name", "thread": "thread_name"}


def read_capsule(data: bytes, file_name: str) -> Record:
    capsule = dict.fromkeys(_ALWAYS, "") | read_fields(data)
    capsule["thread_name"] = capsule["thread_name"] or name_from_file(file_name)
    return capsule


def read_fields(data: bytes) -> Record:
    """Only the fields that are given, for a partial update."""
    given = fields.with_known_keys(read_document(data), _KNOWN, _ALIASES)
    given.update({key: fields.as_text(given[key]) for key in _PROSE if key in given})
    fields.settle_single_values(given, _SINGLE, data)
    fields.settle_times(given, _TIMES, data)
    return given


def write_capsule(capsule: Record) -> bytes:
    return write_document(fields.in_order(fields.on_one_line(capsule, _SINGLE), _ALWAYS, _OPTIONAL, "this capsule"))
