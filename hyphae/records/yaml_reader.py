"""Builds a record from PyYAML's events, so that nothing recurses, no tag is run and no type is guessed."""

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from hyphae.errors import RecordError
from hyphae.records import COMMENTS, Record
from hyphae.records.fields import NEVER_PROSE, TEXT_FIELDS, as_text, from_pairs, plain_key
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


# Rewrite what people type into valid YAML, line for line, so that a later error still names the right line.
#
# That is tried only on a file that failed to parse. An unclosed quote or bracket is left to fail: the file may be cut
# short.


# Nobody types more than this, and a refusal must be quick.
_LONGEST_TYPED = 200_000
_MOST_TYPED_LINES = 5_000
_PROSE_KEYS = frozenset((*TEXT_FIELDS, "completion_summary", "priorities", "working_memory", "title", "body"))
_ODD_INDENT = re.compile(r"^[\t\xa0\u3000][ \t\xa0\u3000]*", re.MULTILINE)
_CODE_FENCE = re.compile(r"\A(\s*)```\w*[ \t]*(\n.*\n)```\s*\Z", re.DOTALL)
_ODD_COLON = re.compile(r"([A-Za-z][\w -]{0,40})(?::\xa0|：|:(?=[^\s/\\:]|/[^/]))|( *+(?:- )?\w++):\xa0")
_ENTRY = re.compile(
    r"""(?P<lead>[ ]*+(?:-[ \t]+)*+)
        (?:(?P<key>\w[^:#]{0,200}+|"[^"]*+"|'[^']*+'):(?:[ \t]+|$))?""",
    re.VERBOSE,
)
_BLOCK_HEADER = re.compile(r"(?:[&!]\S+ +)?[|>][+\-\d]{0,2}(?:\s+#.*|\s*)")
_QUOTED = {"'": re.compile(r"(?:[^']|'')*+'"), '"': re.compile(r'(?:[^"\\]|\\.)*+"')}
_VALID_ESCAPES = re.compile(r'(?:[^\\]|\\(?:[0abtnvfre "/\\N_LP]|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00[\da-fA-F]{6}))*+')
_TRIPS_YAML = re.compile(r":(?=[ \t]|$)|(?<=[ \t])#(?=\S)")
_COMMENT = re.compile(r"[ \t]#(?:[ \t]|$)")
_STRAY_KEY = re.compile(r" *(?:- +)?[a-z_]+:(?: |$)")
_INDICATORS = "[]{},*&!|>'\"%@`?:-#"


def repairs(text: str) -> Iterator[str]:
    """Readings of the text to try in turn. Where tabs and spaces mix, there is one for each usual width of a tab."""
    if len(text) > _LONGEST_TYPED or text.count("\n") > _MOST_TYPED_LINES:
        return
    unfenced = _CODE_FENCE.sub(r"\1\2", text)
    for spaced in dict.fromkeys(_indented_with_spaces(unfenced, width) for width in (2, 4, 8)):
        if (repaired := _repair(spaced)) != text:
            yield repaired


def _indented_with_spaces(text: str, tab_width: int) -> str:
    return _ODD_INDENT.sub(lambda indent: " " * len(indent[0].expandtabs(tab_width)), text)


def _repair(text: str) -> str:
    lines = text.split("\n")
    anchors = set(re.findall(r"&([\w-]+)", text)) & set(re.findall(r"\*([\w-]+)", text))
    at = 0
    while at < len(lines):
        at = _repair_entry(lines, at, anchors)
    return "\n".join(lines)


def _repair_entry(lines: list[str], at: int, anchors: set[str]) -> int:
    """Repairs the key or list item that begins at line `at`, and returns the line to go on from."""
    if colon := _ODD_COLON.match(lines[at]):
        lines[at] = f"{colon[1] or colon[2]}: {lines[at][colon.end() :]}"
    entry = _ENTRY.match(lines[at])
    if not entry or not (entry["key"] or entry["lead"].strip()):
        return _skip_value(lines, at, len(lines[at]) - len(lines[at].lstrip())) or at + 1
    head, value = entry[0], lines[at][entry.end() :]
    column = len(entry["lead"]) if entry["key"] else entry["lead"].rindex("-")
    if not value or value.startswith("# "):
        if column == 0 and plain_key(entry["key"] or "") in _PROSE_KEYS:
            return _repair_paragraph(lines, at, head, value)
        return at + 1
    if plain_key(entry["key"] or "") in NEVER_PROSE:
        value = value.replace(" #", " # ", 1) if " # " not in value else value
    if _BLOCK_HEADER.fullmatch(value):
        return _end_of_indented(lines, at, column)
    if value.startswith("!!") or (value[0] in "&*" and value[1:].partition(" ")[0] in anchors):
        return at + 1
    if after := _skip_value(lines, at, len(head)):
        return after
    lines[at] = head + _as_prose(value)
    end = _end_of_indented(lines, at, column)
    for number in range(at + 1, end):
        # A line that looks like a key is more likely misplaced than prose, and must not vanish into the text.
        if not _STRAY_KEY.match(lines[number]) and not lines[number].lstrip().startswith("#"):
            lines[number] = _mask_inside(lines[number])
    return end


def _repair_paragraph(lines: list[str], at: int, head: str, comment: str) -> int:
    """Numbered or starred lines under `next_steps:` become a block."""
    end = _end_of_indented(lines, at, 0)
    body = [line.strip() for line in lines[at + 1 : end] if line.strip()]
    if not body or body[0].startswith(("- ", "'", '"', "[", "{", "#", "|", ">")):
        return at + 1
    if _as_prose(body[0]) != body[0] or any(map(_TRIPS_YAML.search, body)):
        lines[at] = f"{head.rstrip()} |- {comment}"
    return end


def _end_of_indented(lines: list[str], at: int, column: int) -> int:
    end = at + 1
    while end < len(lines) and not lines[end][: column + 1].strip():
        end += 1
    return end


def _skip_value(lines: list[str], at: int, start: int) -> int:
    """The line after a quoted or bracketed value; 0 for other values, and for prose: `[WIP] Fix it`, `{{date}}`."""
    value = lines[at][start:]
    if value.startswith(("[", "{")) and not value.startswith("{{"):
        return _skip_brackets(lines, at, value)
    if not value.startswith(("'", '"')):
        return 0
    quoted = _QUOTED[value[0]]
    if closed := quoted.match(value, 1):
        if value[closed.end() :].strip()[:1] not in ("", "#"):
            return 0
        if value[0] == '"' and not _VALID_ESCAPES.fullmatch(closed[0]):  # "C:\Users\me"
            lines[at] = lines[at][:start] + value.replace("\\", mask("\\"))
        return at + 1
    return next((n + 1 for n in range(at + 1, len(lines)) if quoted.match(lines[n])), len(lines))


def _skip_brackets(lines: list[str], at: int, value: str) -> int:
    depth = _open_brackets(value)
    if depth == 0:
        bare = _COMMENT.split(value, maxsplit=1)[0].rstrip()
        return at + 1 if bare.endswith(("]", "}")) and not re.search(r"[\]}] *+[^\]},: ]", bare) else 0
    while depth > 0 and at + 1 < len(lines):
        at += 1
        depth += _open_brackets(lines[at])
    return at + 1


def _open_brackets(text: str) -> int:
    return text.count("[") + text.count("{") - text.count("]") - text.count("}")


def _as_prose(value: str) -> str:
    return mask(value[0]) + _mask_inside(value[1:]) if value[0] in _INDICATORS else _mask_inside(value)


def _mask_inside(text: str) -> str:
    comment = _COMMENT.search(text)
    end = comment.start() if comment else len(text)
    return _TRIPS_YAML.sub(lambda char: mask(char[0]), text[:end]) + text[end:]


# Hides characters from the YAML parser behind plain letters, and puts them back in what it returns.


# Random, so that no file can hold it.
_MARK = "\ue000" + os.urandom(5).hex()
# What YAML forbids, or takes for a line break.
_FORBIDDEN = (*range(1, 9), 11, 12, *range(14, 32), *range(0x7F, 0xA0), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF)
# libyaml refuses escaped surrogates: JSON's pairs, and the lone ones of a file name that is not UTF-8.
_SURROGATE_ESCAPE = r"\\\\|\\(u[dD][89abAB]H{2}\\u[dD][c-fC-F]H{2}|(?:u|U0000)[dD][89a-fA-F]H{2})".replace(
    "H", "[0-9a-fA-F]"
)


def mask(char: str) -> str:
    """A stand-in for a character, which the parser takes for plain text."""
    return f"{_MARK}{ord(char)};"


def mask_forbidden(text: str) -> str:
    """Mask each character and escape that the parser would refuse."""
    if not text.replace("\n", "").replace("\t", "").isprintable():
        text = text.translate({code: mask(chr(code)) for code in _FORBIDDEN})
    if "\\ud" in text or "\\uD" in text or "\\U0000" in text:
        text = re.sub(_SURROGATE_ESCAPE, _mask_escape, text)
    return text


def _mask_escape(escape: re.Match[str]) -> str:
    return _MARK + escape[1].replace("\\", "/") + ";" if escape[1] else escape[0]


def unmask(text: str, double_quoted: bool = False) -> str:
    """Put the masked characters back. A masked escape counts as one only inside double quotes."""
    if _MARK not in text:
        return text
    first, *rest = text.split(_MARK)
    pieces = [first]
    for piece in rest:
        code, _, after = piece.partition(";")
        if code.isdigit():
            pieces.append(chr(int(code)) + after)
        elif double_quoted:
            units = bytes.fromhex("".join(unit[-4:] for unit in code.split("/")))
            pieces.append(units.decode("utf-16-be", "surrogatepass") + after)
        else:
            pieces.append("\\" + code.replace("/", "\\") + after)
    return "".join(pieces)
