"""A diff of a settings file that is safe to show to an agent, or to paste into a bug report."""

import difflib
import re
from collections.abc import Iterable

_HIDDEN = "…"
_TOKEN = re.compile(r"""("(?:[^"\\]|\\.)*+"|'[^']*'|[^\s,{}\[\]"':=]+)(\s*:(?=[\s"{\[]|$)|\s+=\s)?""")


def settings_diff(path: str, before: str | None, after: str | None, secrets: Iterable[object]) -> str:
    """No context lines. A changed line may hold other entries too, so the values that it keeps are hidden."""
    old_name, new_name = (path if text is not None else "/dev/null" for text in (before, after))
    lines = list(difflib.unified_diff(_lines(before), _lines(after), old_name, new_name, n=0, lineterm=""))
    header, body = lines[:2], lines[2:]
    hidden = _values(line[1:] for line in body if line[0] == "-") & _values(line[1:] for line in body if line[0] == "+")
    for secret in map(str, secrets):
        hidden |= {secret, *_values(secret.splitlines())}

    def hide(match: re.Match[str]) -> str:
        return _HIDDEN if not match[2] and _unquoted(match[1]) in hidden else match[0]

    shown = (line if line[0] == "@" else line[0] + _TOKEN.sub(hide, line[1:]) for line in body)
    return "".join(f"{_printable(line)}\n" for line in (*header, *shown))


def _lines(text: str | None) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _values(lines: Iterable[str]) -> set[str]:
    return {_unquoted(match[1]) for line in lines for match in _TOKEN.finditer(line) if not match[2]}


def _unquoted(token: str) -> str:
    return token[1:-1] if token[0] in "\"'" else token


def _printable(line: str) -> str:
    """A project's settings arrive by a pull, and must not drive the terminal."""
    return "".join(character for character in line if character.isprintable() or character == "\t")
