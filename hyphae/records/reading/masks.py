"""Hides characters from the YAML parser behind plain letters, and puts them back in what it returns."""

import os
import re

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
