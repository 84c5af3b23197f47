"""Bytes to text, and text to something that a terminal may show."""

from hyphae.text.invisible import mark_invisible

# The encodings that are read, in order of preference. The first two need a byte-order mark, and latin_1 fits any
# bytes. The library's own first choice goes by statistics, which take the UTF-8 in "task: €5" for Chinese.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1"]
_UNMARKED_UTF_16 = ["utf_16_le", "utf_16_be"]  # offered only where there are zero bytes, for the same reason
_NAME_PUNCTUATION = dict.fromkeys(map(ord, "-_. @()"))
# Controls, line and paragraph separators, bidi overrides and isolates, and the two non-characters that YAML forbids.
ESCAPES = {
    **{code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(0x7F, 0xA0))},
    **{code: f"\\u{code:04x}" for code in (*range(0x2028, 0x202F), *range(0x2066, 0x206A), 0xFEFF, 0xFFFE, 0xFFFF)},
    13: "\\r",
}


class DecodedFile:
    """A file's text with its own line ends. `mark + text.encode(encoding)` gives its bytes back."""

    def __init__(self, data: bytes) -> None:
        from charset_normalizer import from_bytes  # three Python starts: hooks get here only for a hand-edited file

        offered = _ENCODINGS + (_UNMARKED_UTF_16 if b"\0" in data else [])
        reading = min(
            from_bytes(data, cp_isolation=offered, threshold=100, preemptive_behaviour=False),
            key=lambda each: ("\0" in str(each), {" ", "\n"}.isdisjoint(str(each)), offered.index(each.encoding)),
        )
        self.text = str(reading)
        self.encoding = reading.encoding
        if self.encoding in ("utf_16", "utf_32"):
            self.encoding += "_le" if data.startswith(b"\xff") else "_be"
        self.mark = "\ufeff".encode(self.encoding) if reading.bom else b""


def decode(data: bytes) -> str:
    """The text of a file that a person may have saved. Never fails. Line ends become `\\n`."""
    file = DecodedFile(data.removeprefix("\ufeff".encode()))
    text = file.text.lstrip("\ufeff")
    if not file.encoding.startswith("utf"):
        # Git merges files by line, so those that another machine wrote in UTF-8 may stand among the rest.
        readings = zip(data.decode("utf-8-sig", "replace").split("\n"), text.split("\n"), strict=True)
        text = "\n".join(line if "\ufffd" in as_utf8 else as_utf8 for as_utf8, line in readings)
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.removesuffix("\x1a")  # the end-of-file mark of DOS tools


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
    as_written = data.decode("utf-8", "replace").strip()
    if as_written.translate(_NAME_PUNCTUATION).isalnum():  # a bare name, as `init` writes it and every hook reads it
        return as_written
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
    """Whether a record's value says yes. Anything doubtful says no."""
    return value is True or (isinstance(value, str) and value.strip().lower() in ("true", "yes", "on"))
