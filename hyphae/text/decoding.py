"""Bytes to text, and text to something that is safe to show."""

from itertools import groupby

# The encodings that are read, in order of preference. The first two need a byte-order mark, and latin_1 fits any
# bytes. The library's `best()` goes by statistics, which take the UTF-8 in "task: €5 œuvre" for Windows-1252.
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


# Show the characters that a person cannot see and a model still reads, since they can hide instructions in a note.


_RANGES = (
    (0x00AD, 0x00AD),  # soft hyphen
    (0x034F, 0x034F),  # grapheme joiner
    (0x061C, 0x061C),  # Arabic letter mark
    (0x115F, 0x1160),  # Hangul fillers
    (0x17B4, 0x17B5),  # Khmer inherent vowels
    (0x180B, 0x180F),  # Mongolian variation selectors
    (0x200B, 0x200F),  # zero-width space, joiners and direction marks
    (0x2060, 0x2065),  # word joiner and invisible operators
    (0x206A, 0x206F),  # retired format characters
    (0x3164, 0x3164),  # Hangul filler
    (0xFE00, 0xFE0F),  # variation selectors
    (0xFEFF, 0xFEFF),  # zero-width no-break space
    (0xFFA0, 0xFFA0),  # half-width Hangul filler
    (0xFFF0, 0xFFFB),  # annotation marks
    (0x1BCA0, 0x1BCA3),  # shorthand formatting
    (0x1D173, 0x1D17A),  # musical formatting
)
_INVISIBLE = frozenset(chr(code) for first, last in _RANGES for code in range(first, last + 1))
# Tags, which mirror ASCII, and more variation selectors.
_FIRST_TAG, _LAST_TAG = "\U000e0000", "\U000e0fff"
_JOINERS = ("\u200c", "\u200d", "\u200c\u200d", "\u200d\u200c", "\ufe0f\u200d")
_FLAGS = ["".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f") for region in ("gbeng", "gbsct", "gbwls")]
_LONGEST_SPELLED_RUN = 3


def mark_invisible(text: str) -> str:
    """Write each invisible character as `[U+200B]`, and a long run as a count. The marks are safe inside JSON text.

    Those that emoji and some scripts need stay as they are.
    """
    if text.isascii() or (_INVISIBLE.isdisjoint(text) and max(text) < _FIRST_TAG):
        return text
    pieces, start = [], 0
    for invisible, characters in groupby(text, _is_invisible):
        run = "".join(characters)
        end = start + len(run)
        hides = invisible and not _is_needed(run, text[max(start - 3, 0) : start], text[end : end + 3])
        pieces.append(_mark(run) if hides else run)
        start = end
    return "".join(pieces)


def _is_invisible(character: str) -> bool:
    return character in _INVISIBLE or _FIRST_TAG <= character <= _LAST_TAG


def _is_needed(run: str, before: str, after: str) -> bool:
    """Whether a run of invisible characters shapes the visible ones around it."""
    previous, following = before[-1:], after[:1]
    if run in _FLAGS:
        return previous == "🏴"
    if run in ("\u200e", "\u200f", "\u061c"):  # direction marks, near Hebrew or Arabic
        return any("\u0590" <= character <= "\u08ff" for character in before + after)
    if run == "\u200b":  # separates words in Thai, Lao, Tibetan, Burmese and Khmer
        return all("\u0e00" <= side <= "\u109f" or "\u1780" <= side <= "\u17ff" for side in (previous, following))
    if run == "\ufe0f" and following == "\u20e3":  # a keycap, such as 1️⃣
        return True
    is_selector = len(run) == 1 and (
        "\ufe00" <= run <= "\ufe0f" or "\u180b" <= run <= "\u180f" or "\U000e0100" <= run <= "\U000e01ef"
    )
    # Latin, Greek and Cyrillic, which come before U+0590, need neither joiners nor selectors.
    return (is_selector or run in _JOINERS) and (previous >= "\u0590" or previous in ("©", "®"))


def _mark(run: str) -> str:
    if len(run) > _LONGEST_SPELLED_RUN:
        return f"[{len(run)} invisible characters]"
    return "".join(f"[U+{ord(character):04X}]" for character in run)
