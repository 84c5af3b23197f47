"""Rewrite what people type into valid YAML, line for line, so that a later error still names the right line.

That is tried only on a file that failed to parse. An unclosed quote or bracket is left to fail: the file may be cut
short.
"""

import os
import re
from collections.abc import Iterator

from hyphae.records.fields import NEVER_PROSE, TEXT_FIELDS, plain_key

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
