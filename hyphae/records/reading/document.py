"""Bytes to a mapping in which every scalar is text. The parsers load on first use, so writers never pay for them."""

from __future__ import annotations

from hyphae.errors import ConflictMarkersError, RecordError
from hyphae.records import Record
from hyphae.records.conflicts import first_marker_line
from hyphae.records.limits import check_size
from hyphae.records.reading.as_written import read_as_written
from hyphae.text.decoding import decode


def read_document(data: bytes) -> Record:
    """Read a record's file, be it YAML or JSON. Raises RecordError with the line and the remedy."""
    check_size(len(data))
    if (record := read_as_written(data)) is not None:
        return record
    text = decode(data)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise RecordError("the file holds zero bytes, so it is binary or damaged; restore it or save it as text", line)
    if line := first_marker_line(text):
        raise ConflictMarkersError("the file has git's conflict markers; run `git hyphae resolve`", line)
    if text.lstrip().startswith("{"):
        from hyphae.records.reading.json_reader import read_json

        if (record := read_json(text)) is not None:
            return record
    from hyphae.records.reading.yaml_reader import read_yaml

    return read_yaml(text)
