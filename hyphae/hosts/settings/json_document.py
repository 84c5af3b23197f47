"""JSON that may hold comments. A deletion undoes an insertion byte for byte."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from hyphae.errors import RecordError
from hyphae.hosts.settings.document import Document, KeyPath, line_start

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"|//[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z)')
_SPACE = re.compile(r"[ \t\r\n]*")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class _Container(NamedTuple):
    opening: int
    items: list[_Item]
    closing: int

    def find(self, key: str | int) -> _Item:
        """Of two equal keys the last one counts, as it does for the hosts."""
        return next(item for item in reversed(self.items) if item.key == key)


class JsonDocument(Document):
    def _parse(self, text: str) -> object:
        code = _without_comments(text)
        try:
            return json.loads(code) if code.strip() else {}
        except json.JSONDecodeError as error:
            trailing_comma = code[: error.pos].rstrip().endswith(",") and code.startswith(("]", "}"), error.pos)
            trailing_comma |= "trailing comma" in error.msg  # Python 3.13 points at the comma itself
            cause = "a comma before a closing bracket" if trailing_comma else error.msg
            raise RecordError(f"it is not valid JSON ({cause})", error.lineno) from None
        except (ValueError, RecursionError):
            raise RecordError("it is nested too deeply or holds too long a number") from None

    def _inserted(self, path: KeyPath, value: object) -> Iterator[str]:
        text = self.text
        if not _without_comments(text).strip():
            text += "{}\n" if text[-1:] in ("", "\n") else "\n{}\n"
        parent = _container(_without_comments(text), path[:-1])
        label = f"{json.dumps(path[-1])}: " if isinstance(path[-1], str) else ""
        content_end = len(text[: parent.closing].rstrip())
        before, after = text[:content_end], text[content_end:]
        if parent.items:
            last = parent.items[-1]
            if not _begins_line(text, last.start):
                yield f"{text[: last.end]}, {label}{_on_one_line(value)}{text[last.end :]}"
            indent = _indent(text, last.start)
            yield f"{text[: last.end]},{before[last.end :]}\n{indent}{label}{self._laid_out(value, indent)}{after}"
            return
        if self.data and "\n" not in text.strip():
            yield before + label + _on_one_line(value) + after
        outer = _indent(text, parent.opening)
        indent = outer + self._indent_step()
        closing_line = f"\n{outer}" if content_end == parent.opening + 1 else ""
        yield f"{before}\n{indent}{label}{self._laid_out(value, indent)}{closing_line}{after}"

    def _replaced(self, path: KeyPath, value: object) -> Iterator[str]:
        item = _container(_without_comments(self.text), path[:-1]).find(path[-1])
        yield self.text[: item.value_start] + _on_one_line(value) + self.text[item.end :]

    def _deleted(self, path: KeyPath) -> Iterator[str]:
        text, code = self.text, _without_comments(self.text)
        parent = _container(code, path[:-1])
        item = parent.find(path[-1])
        before, after = text[: item.start], text[item.end :]
        if item != parent.items[-1]:
            comma = code.index(",", item.end)
            after = text[item.end : comma] + text[comma + 1 :]
            if not _begins_line(text, item.start):
                yield before + after.lstrip(" ")
        elif len(parent.items) > 1:
            comma = code.rindex(",", 0, item.start)
            before = text[:comma] + text[comma + 1 : item.start]
        elif len(before.rstrip()) == parent.opening + 1:
            after = after.removeprefix("\n" + _indent(text, parent.opening))
        yield before.rstrip() + after
        yield before + after

    def _indent_step(self) -> str:
        first = _FIRST_INDENT.search(self.text)
        return first.group() if first else "  "

    def _laid_out(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self._indent_step(), ensure_ascii=False).replace("\n", "\n" + indent)


def _without_comments(text: str) -> str:
    """Comments become spaces, so that positions and line numbers still hold. An unclosed one stays, as an error."""

    def blank(match: re.Match[str]) -> str:
        token = match.group()
        is_comment = token.startswith("//") or (token.startswith("/*") and token.endswith("*/"))
        return re.sub(r"[^\n]", " ", token) if is_comment else token

    return _STRING_OR_COMMENT.sub(blank, text)


def _container(code: str, path: KeyPath) -> _Container:
    container = _scan(code, _skip(_SPACE, code, 0))
    for key in path:
        container = _scan(code, container.find(key).value_start)
    return container


def _scan(code: str, opening: int) -> _Container:
    """Where the items of one object or array lie. `code` is known to be valid."""
    items: list[_Item] = []
    position = _skip(_SPACE, code, opening + 1)
    while code[position] not in "]}":
        start, key = position, len(items)
        if code[opening] == "{":
            key, position = _DECODER.raw_decode(code, position)
            position = _skip(_SPACE, code, code.index(":", position) + 1)
        end = _DECODER.raw_decode(code, position)[1]
        items.append(_Item(key, start, position, end))
        position = _skip(_SPACE, code, end)
        if code[position] == ",":
            position = _skip(_SPACE, code, position + 1)
    return _Container(opening, items, position)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _indent(text: str, position: int) -> str:
    start = line_start(text, position)
    return text[start : _skip(_INDENT, text, start)]


def _begins_line(text: str, position: int) -> bool:
    return not text[line_start(text, position) : position].strip()


def _on_one_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
