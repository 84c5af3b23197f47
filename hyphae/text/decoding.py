"""Bytes to text, and text to something that a terminal may show."""

from hyphae.text.invisible import mark_invisible

_BYTE_ORDER_MARKS = (
    (b"\xff\xfe\0\0", "utf-32"),
    (b"\0\0\xfe\xff", "utf-32"),
    (b"\xff\xfe", "utf-16"),
    (b"\xfe\xff", "utf-16"),
)
# Controls, line and paragraph separators, bidi overrides and isolates, and the two non-characters that YAML forbids.
ESCAPES = {
    **{code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(0x7F, 0xA0))},
    **{code: f"\\u{code:04x}" for code in (*range(0x2028, 0x202F), *range(0x2066, 0x206A), 0xFEFF, 0xFFFE, 0xFFFF)},
    13: "\\r",
}


def decode(data: bytes) -> str:
    """Never fails. Line ends become `\\n`."""
    encoding = _wide_encoding(data)
    text = data.decode(encoding, "replace") if encoding else _decode_narrow(data)
    text = text.lstrip("\ufeff")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.removesuffix("\x1a")  # the end-of-file mark of DOS tools


def _wide_encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Keys are ASCII, so UTF-16 shows as zeros in every other byte.
    start = data[:64]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) * 8 > len(start) and min(even, odd) * 4 < max(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return ""


def _decode_narrow(data: bytes) -> str:
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        return data.decode()
    except UnicodeDecodeError:
        valid = data.decode("utf-8", "ignore")
    stray_bytes = len(data) - len(valid.encode())
    utf8_letters = len(valid) - len(valid.encode("ascii", "ignore"))
    # A UTF-8 file with a line added by an older editor keeps both halves readable.
    text = data.decode("utf-8" if utf8_letters >= stray_bytes else "ascii", "surrogateescape")
    return text.translate({0xDC00 + b: bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(128, 256)})


def printable(text: str) -> str:
    """Text that is safe to show to a terminal or an agent: controls are spelled out and invisible characters marked."""
    return mark_invisible(escape_controls(text))


def escape_controls(text: str) -> str:
    """Spell out, as `\\x1b`, whatever could move the cursor or reorder a line. Keeps `\\n` and `\\t`."""
    if text.isprintable() or text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return text.translate(ESCAPES).encode("utf-8", "backslashreplace").decode()


def first_word_line(data: bytes) -> str:
    """The value in a file that holds one, such as `~/.agent-machine`."""
    for line in decode(data).split("\n"):
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        for opening, closing in ('""', "''", "“”", "‘’"):
            end = line.find(closing, 1)
            if line[0] == opening and end > 0 and line[end + 1 :].lstrip()[:1] in ("", "#"):
                return line[1:end].strip()
        return line.replace("\t", " ").partition(" # ")[0].strip()
    return ""


def is_true(value: object) -> bool:
    return value is True or (isinstance(value, str) and value.strip().lower() in ("true", "yes", "on"))
