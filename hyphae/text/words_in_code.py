"""Words as programmers write them: joined into identifiers, run together, or with one typo."""

from __future__ import annotations

import re

# Where a new word starts inside an identifier: `retry|Queue`, `HTTP|Server`, `OAuth2|Client`, but not `UR|Ls`.
WORD_BREAK = r"(?<=[a-z])(?=[A-Z])|(?<=[0-9])(?=[A-Z][a-z])|(?<=[A-Z])(?=[A-Z](?!s\b)[a-z])"
DIGIT_BREAK = r"(?<=[A-Za-z])(?=[0-9])"
HAS_HUMP = r"[a-z][A-Z]|[0-9A-Z][A-Z][a-z]"
NAME_AND_NUMBER = r"\b[A-Za-z]{2,}[0-9]+\b"  # such as sha256; a hash mixes the two further
AROUND_A_WORD = "\"'`“”‘’,;:!?[]{}<>*"
LONGEST_IDENTIFIER = 200
SHORTEST_PART = 2
SHORTEST_WITH_TYPO, LONGEST_WITH_TYPO = 4, 40


def split_identifier(text: str) -> str:
    """`InvoiceRetryQueue` as `Invoice Retry Queue`, and `sha256` as `sha 256`. Other text stays as it is."""
    if text.isalpha() and _is_lower(text[1:]):  # spares most queries the compiling of these patterns
        return text
    if re.search(HAS_HUMP, text) or re.search(NAME_AND_NUMBER, text):
        return re.sub(f"{WORD_BREAK}|{DIGIT_BREAK}", " ", text)
    return text


def with_identifier_parts(text: str) -> str:
    """The text, followed by its identifiers in parts. SQLite splits at `_`, `-`, `.` and `/` by itself."""
    joined = re.compile(f"{HAS_HUMP}|{NAME_AND_NUMBER}")
    if not joined.search(text):
        return text
    identifiers = (word for word in text.split() if len(word) <= LONGEST_IDENTIFIER and joined.search(word))
    return " ".join([text, *map(split_identifier, identifiers)])


def as_prose(text: str) -> str:
    """The text with its identifiers as separate words, which a language model reads better."""
    return re.sub(WORD_BREAK, " ", text).replace("_", " ")


def identifier_in(word: str) -> str:
    """A typed word without the quotes and marks around it, if it is written as code. Else empty."""
    bare = word.strip(AROUND_A_WORD).rstrip(".").removesuffix("()")
    is_code = any(char.isascii() and not char.isalpha() and char != "'" for char in bare) or not _is_lower(bare[1:])
    return bare if is_code and len(bare) <= LONGEST_IDENTIFIER else ""


def _is_lower(text: str) -> bool:
    return text == text.lower()


def holds_identifier(text: str, identifier: str) -> bool:
    """Whether the identifier stands in the text whole, and not as part of a longer one."""
    return re.search(rf"(?<!\w)(?<!\w-){re.escape(identifier)}(?!\w|-\w)", text, re.ASCII) is not None


def two_word_spellings(word: str) -> list[str]:
    """Each way in which a word such as `threadsafe` could be two."""
    if not (word.isascii() and word.isalnum() and len(word) <= LONGEST_WITH_TYPO):
        return []
    return [f"{word[:at]} {word[at:]}" for at in range(SHORTEST_PART, len(word) - SHORTEST_PART + 1)]


def one_typo_away(word: str) -> list[str]:
    """Each spelling with two letters swapped, or one added, dropped or replaced. Numbers and short words get none."""
    if not SHORTEST_WITH_TYPO <= len(word) <= LONGEST_WITH_TYPO or any(map(str.isdigit, word)):
        return []
    letters = sorted({*"abcdefghijklmnopqrstuvwxyz", *filter(str.isalpha, word)})
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    spellings = [
        *(start + end[1] + end[0] + end[2:] for start, end in cuts if len(end) > 1),
        *(start + letter + end for start, end in cuts for letter in letters),
        *(start + end[1:] for start, end in cuts if end),
        *(start + letter + end[1:] for start, end in cuts if end for letter in letters),
    ]
    return [spelling for spelling in dict.fromkeys(spellings) if spelling != word]
