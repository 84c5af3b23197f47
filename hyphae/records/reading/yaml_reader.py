"""Builds a record from PyYAML's events, so that nothing recurses, no tag is run and no type is guessed."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from hyphae.errors import RecordError
from hyphae.records import COMMENTS, Record
from hyphae.records.fields import NEVER_PROSE, as_text, from_pairs, plain_key
from hyphae.records.reading.repair import mask_forbidden, repairs, unmask
from hyphae.records.writer import MAX_BYTES, MAX_DEPTH, MAX_VALUES, check_shape, check_size

_Parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD_TAG = "tag:yaml.org,2002:"
_MERGE_KEY = object()
_LIST_MARKS = ("1. ", "1) ", "• ", "+ ")


class _RepairableError(RecordError):
    """Not valid YAML, though it may be what someone typed in good faith."""


def read_yaml(text: str) -> Record:
    text = mask_forbidden(text)
    try:
        return _Builder(text).build()
    except _RepairableError as error:
        failure = error
    for repaired in repairs(text):
        try:
            return _Builder(repaired).build()
        except _RepairableError as error:
            if error.line >= failure.line:  # the attempt that got furthest names the real mistake
                failure = error
    raise RecordError(failure.cause, failure.line)


@dataclass
class _Collection:
    """A list or mapping whose end has not been read. A mapping's keys and values alternate in `items`."""

    is_mapping: bool
    anchor: str | None
    values_before: int
    size_before: int
    items: list[Any] = field(default_factory=list)
    height: int = 1

    def value(self) -> Any:
        if not self.is_mapping:
            return ["<<" if item is _MERGE_KEY else item for item in self.items]
        pairs: list[tuple[str, Any]] = []
        inherited: Record = {}
        for key, value in zip(self.items[::2], self.items[1::2], strict=True):
            sources = value if isinstance(value, list) else [value]
            if key is _MERGE_KEY and all(isinstance(source, dict) for source in sources):
                for source in reversed(sources):
                    inherited.update(source)
            else:
                pairs.append(("<<" if key is _MERGE_KEY else as_text(key), "<<" if value is _MERGE_KEY else value))
        return inherited | from_pairs(pairs)


class _Builder:
    def __init__(self, text: str) -> None:
        self.text = text
        self.open: list[_Collection] = []
        self.documents: list[Record] = []
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}  # value, values, size, height
        self.values = 0
        self.size = 0
        self.comments: list[str] = []
        self.has_comments = "#" in text
        self.read_to = 0  # comments are whatever begins with # between scalars
        self.line_starts: list[int] = []
        self.aliased: set[str] | None = None

    def build(self) -> Record:
        try:
            self._read_events()
        except yaml.YAMLError as error:
            raise _syntax_error(error, self.text) from None
        except (ValueError, OverflowError):  # an escape or a tag that is not Unicode
            raise _RepairableError("an escape sequence is not valid; put the text in a | block") from None
        if not self.documents:
            raise RecordError("the file is empty; give it `key: value` lines or delete it")
        if self.has_comments:
            self._keep_comments(self.text[self.read_to :])
        if self.comments:
            self.documents.append({COMMENTS: unmask("\n".join(self.comments))})
        return from_pairs(pair for document in self.documents for pair in document.items())

    def _read_events(self) -> None:
        parser = _Parser(self.text)
        while (event := parser.get_event()) is not None:
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._begin(event)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._end(event)
            elif kind is yaml.AliasEvent:
                self._alias(event)
            if self.values > MAX_VALUES or self.size > MAX_BYTES or len(self.open) > MAX_DEPTH:
                self._check_limits(event, 0)

    def _check_limits(self, event: Any, height: int) -> None:
        check_size(self.size, _line(event))
        check_shape(len(self.open) + height, self.values, _line(event))

    def _begin(self, event: Any) -> None:
        if event.tag and event.tag.removeprefix(_STANDARD_TAG) not in ("map", "seq", "set", "omap", "pairs"):
            raise _RepairableError("a record holds only text; remove the YAML tag or quote the value", _line(event))
        if event.flow_style and self.text.startswith("{{", self._offset(event.start_mark)):
            raise _RepairableError("a value that begins with {{ needs quotes", _line(event))
        self.open.append(_Collection(type(event) is yaml.MappingStartEvent, event.anchor, self.values, self.size))
        self.values += 1

    def _end(self, event: Any) -> None:
        ended = self.open.pop()
        value = ended.value()
        if ended.anchor:
            values, size = self.values - ended.values_before, self.size - ended.size_before
            self.anchors[ended.anchor] = (value, values, size, ended.height)
        self._add(value, ended.height, event)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self.anchors:
            raise _RepairableError("a YAML alias has no finished anchor; quote text that begins with *", _line(event))
        value, values, size, height = self.anchors[event.anchor]
        self.values += values
        self.size += size
        self._check_limits(event, height)
        self._add(_copy(value), height, event)

    def _scalar(self, event: Any) -> None:
        text = event.value
        if not event.style and text.startswith(_LIST_MARKS):
            text = self._unfolded(event)
        if (event.tag or event.anchor) and not event.style:
            text = self._lost_words(event) + text
        if self.has_comments:
            text = self._with_hash_words(text, event)
        text = unmask(text, event.style == '"')
        self.values += 1
        self.size += len(text)
        if event.anchor:
            self.anchors[event.anchor] = (text, 1, len(text), 0)
        self._add(_MERGE_KEY if text == "<<" and not event.style else text, 0, event)

    def _add(self, value: Any, height: int, event: Any) -> None:
        if self.open:
            parent = self.open[-1]
            parent.items.append(value)
            if height >= parent.height:
                parent.height = height + 1
        elif isinstance(value, dict):
            self.documents.append(value)
        elif value != "":
            line = 1 if isinstance(value, list) and not self.documents else _line(event)
            raise _RepairableError("expected `key: value` lines, such as `task: Fix the login`", line)

    def _unfolded(self, event: Any) -> str:
        """YAML would run a numbered list under its key into one line."""
        start, end = self._offset(event.start_mark), self._offset(event.end_mark)
        if event.tag or event.anchor or event.start_mark.line == event.end_mark.line:
            return str(event.value)
        if self.text[self.line_starts[event.start_mark.line] : start].strip():
            return str(event.value)  # begun beside its key, as PyYAML wraps long text
        return "\n".join(line.strip(" \t") for line in self.text[start:end].split("\n"))

    def _lost_words(self, event: Any) -> str:
        """YAML takes the first word of `!important fix` for a tag, and that of `&c. later` for an anchor."""
        words = []
        if event.anchor:
            if self.aliased is None:
                self.aliased = set(re.findall(r"\*([\w-]+)", self.text))
            if event.anchor not in self.aliased:
                words.append(f"&{event.anchor}")
        if event.tag and event.tag.removeprefix(_STANDARD_TAG) not in ("str", "int", "float", "bool", "timestamp"):
            words.append(event.tag.replace(_STANDARD_TAG, "!!"))
        return " ".join(words) + (" " if words and event.value else "")

    def _with_hash_words(self, text: str, event: Any) -> str:
        """Keeps the comments before a scalar, and gives it back a `#word` that YAML cut off."""
        start, end = self._offset(event.start_mark), self._offset(event.end_mark)
        self._keep_comments(self.text[self.read_to : start])
        self.read_to = max(end, self.read_to)
        if event.style in ("|", ">"):
            self._keep_comments(self.text[start:end].partition("\n")[0])
        if event.style or not self.open:
            return text
        hash_at = end
        while self.text[hash_at : hash_at + 1] in (" ", "\t"):
            hash_at += 1
        if self.text[hash_at : hash_at + 1] != "#" or not self.text[hash_at + 1 : hash_at + 2].strip():
            return text
        parent = self.open[-1]
        if parent.is_mapping and len(parent.items) % 2 and plain_key(str(parent.items[-1])) in NEVER_PROSE:
            return text
        line_end = self.text.find("\n", hash_at)
        self.read_to = line_end if line_end >= 0 else len(self.text)
        return (text + self.text[end : self.read_to]).strip(" \t")

    def _keep_comments(self, between: str) -> None:
        if "#" in between:
            self.comments += (line[line.index("#") :].rstrip() for line in between.split("\n") if "#" in line)

    def _offset(self, mark: Any) -> int:
        """A mark's own index counts bytes in some builds of libyaml."""
        if not self.line_starts:
            self.line_starts = [0, *itertools.accumulate(len(line) + 1 for line in self.text.split("\n"))]
        return min(self.line_starts[mark.line] + int(mark.column), len(self.text))


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _syntax_error(error: Any, text: str) -> RecordError:
    context, problem = getattr(error, "context", "") or "", getattr(error, "problem", "") or ""
    mark = getattr(error, "problem_mark", None)
    if "nesting depth" in problem:  # libyaml looks ahead, and may meet its own limit first
        check_shape(MAX_DEPTH + 1, 0, mark.line + 1 if mark else 0)
    if "quoted scalar" in context and "escape" not in problem:
        cause, mark = "a quote is never closed; close it, or put the text in a | block", error.context_mark
    elif "a flow" in context:
        cause = "a [ or { is not closed properly; close it, or put the text in quotes"
        mark = error.context_mark
    elif "simple key" in context:
        cause, mark = "expected `key: value`; indent a line that continues the one above", error.context_mark
    else:
        cause = f"not valid YAML ({problem or 'unreadable'}); check the indentation, or put the text in a | block"
    return _RepairableError(cause, min(mark.line, text.rstrip("\n").count("\n")) + 1 if mark else 0)
