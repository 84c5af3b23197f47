"""A hand-off as a capsule's fields, whether it is written in YAML, JSON or Markdown."""

from __future__ import annotations

import re

from hyphae.errors import ConflictMarkersError, RecordError
from hyphae.records import Record
from hyphae.records.capsule import read_fields
from hyphae.records.fields import TEXT_FIELDS
from hyphae.records.writer import check_size
from hyphae.text.decoding import decode

_YAML_START = re.compile(rf"(?:[ \t]*(?:#.*|```\w*)?\n)*+\s*(?:\{{|(?:thread_name|{'|'.join(TEXT_FIELDS)}):)")


def read_typed_fields(data: bytes) -> Record:
    """The fields that a text gives. What is not recognisably Markdown is read, or refused, as YAML."""
    check_size(len(data))
    text = decode(data)
    if _YAML_START.match(text) or "\0" in text:
        return read_fields(data)
    from hyphae.records.markdown.outline import Outline
    from hyphae.records.markdown.sections import Sections

    outline = Outline(text)
    sections = Sections(outline)
    try:
        as_yaml = read_fields(data)
    except RecordError as error:
        if isinstance(error, ConflictMarkersError) or not (outline.headings or outline.front_matter or sections.named):
            raise
        return sections.fields()
    # YAML takes a heading for a comment, and a line such as `Goal: ship it` for a key that no brief shows.
    return sections.fields() if sections.named - as_yaml.keys() else as_yaml
