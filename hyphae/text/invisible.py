"""Show the characters that a person cannot see and a model still reads, since they can hide instructions in a note."""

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
    from itertools import groupby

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
