"""Records to YAML, by hand: PyYAML is slow to import, and folds and escapes text that people must read."""

from hyphae.errors import RecordError
from hyphae.records import COMMENTS, Record
from hyphae.text.decoding import ESCAPES, escape_controls

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 20
# A mebibyte of one-letter values would take more than a second to refuse.
MAX_VALUES = 100_000


def check_size(size: int, line: int = 0) -> None:
    if size > MAX_BYTES:
        raise RecordError("the record is over the limit of 1 MiB; move long text to a file of its own", line)


def check_shape(depth: int, values: int, line: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise RecordError(f"nesting is over the limit of {MAX_DEPTH} levels; flatten it", line)
    if values > MAX_VALUES:
        raise RecordError(f"the record is over the limit of {MAX_VALUES:,} keys and values; shorten its lists", line)


_OTHER_TYPES = frozenset(("y", "n", "yes", "no", "true", "false", "on", "off", "null"))
_NUMBER_OR_DATE = "0123456789_.,:+-eE TtZz"
_QUOTED_ESCAPES = {**ESCAPES, 9: "\\t", 10: "\\n", 34: '\\"', 92: "\\\\"}
_LONGEST_SIMPLE_KEY = 200  # YAML looks only so far for a key's colon


def write_document(record: Record) -> bytes:
    """A record as UTF-8 YAML, its comments first. Raises RecordError past a limit."""
    fields = dict(record)
    comments = fields.pop(COMMENTS) if isinstance(fields.get(COMMENTS), str) else ""
    lines = [line.strip() for line in escape_controls(comments).split("\n") if line.strip()]
    lines = [line if line.startswith("#") else f"# {line}" for line in lines]
    check_shape(1, _add_mapping(lines, fields, "", 1) + 1)
    if not fields:
        lines.append("{}")
    data = ("\n".join(lines) + "\n").encode()
    check_size(len(data))
    return data


def _add_mapping(lines: list[str], mapping: Record, indent: str, depth: int) -> int:
    """Append a mapping's lines, and return how many keys and values it has."""
    count = 0
    for key, value in mapping.items():
        head = _inline(str(key))
        if len(head) > _LONGEST_SIMPLE_KEY:
            lines.append(f"{indent}? {head}")
            head = ""
        count += 1 + _add_value(lines, f"{indent}{head}:", value, indent + "  ", depth)
    return count


def _add_value(lines: list[str], head: str, value: object, indent: str, depth: int) -> int:
    if not isinstance(value, (dict, list, tuple)):
        lines.append(f"{head} {_scalar(value, indent)}")
        return 1
    check_shape(depth + 1, 0)
    if not value:
        lines.append(head + (" {}" if isinstance(value, dict) else " []"))
        return 1
    start = len(lines)
    lines.append(head)
    if isinstance(value, dict):
        count = _add_mapping(lines, value, indent, depth + 1)
    else:
        count = sum(_add_value(lines, f"{indent}-", item, indent + "  ", depth + 1) for item in value)
    if head.endswith("-"):  # an item's first line shares the dash's
        lines[start : start + 2] = [f"{head} {lines[start + 1][len(indent) :]}"]
    return count + 1


def _scalar(value: object, indent: str) -> str:
    if isinstance(value, int):
        return str(value).lower()
    text = "" if value is None else str(value)
    if "\n" in text and text.strip() and escape_controls(text) == text:
        return _block(text, indent)
    return _inline(text)


def _block(text: str, indent: str) -> str:
    width = "2" if text[0] in " \t\n" else ""
    ending = "+" if text.endswith("\n\n") else "" if text.endswith("\n") else "-"
    body = "\n".join(indent + line if line else "" for line in text.removesuffix("\n").split("\n"))
    return f"|{width}{ending}\n{body}"


def _inline(text: str) -> str:
    if "\n" in text or "\t" in text or escape_controls(text) != text:
        escaped = text.translate(_QUOTED_ESCAPES)
        # The long escape keeps two lone surrogates from being read as a pair.
        return '"' + "".join(f"\\U{ord(c):08X}" if "\ud800" <= c <= "\udfff" else c for c in escaped) + '"'
    return text if _is_plain(text) else "'" + text.replace("'", "''") + "'"


def _is_plain(text: str) -> bool:
    if not text or text != text.strip() or text.endswith(":") or ": " in text or " #" in text:
        return False
    first = text[0]
    if first.isdigit():
        return bool(text.strip(_NUMBER_OR_DATE)) and not text.startswith(("0x", "0o", "0b"))
    if first == ".":
        return text[1:2] == "/" or (text[1:2].isalpha() and text.lower() not in (".inf", ".nan"))
    if first.isalpha() or first in "/_(" or not first.isascii():
        return text.lower() not in _OTHER_TYPES
    return text.startswith("~/")
