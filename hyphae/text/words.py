"""Text as the index sees it, and queries made from any text.

SQLite stems English. Case, accents, `C++` and scripts that are written without spaces are dealt with here.
"""

import re
import unicodedata
from collections.abc import Iterable

TOKENIZER = "porter unicode61 remove_diacritics 0 categories 'L* N* M* Co'"
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: each character is a word, and a run of them is a phrase.
UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x3007), (0x3040, 0x30FF), (0x3400, 0x9FFF),
    (0xAC00, 0xD7AF), (0xF900, 0xFAFF), (0x20000, 0x323AF),
)  # fmt: skip
SIGNS = re.compile(r"(?<=[a-z])(\+\+|#)(?![a-z])")
SIGN_NAMES = {"++": "plusplus ", "#": "sharp "}
WORD = re.compile(r"[^\W_]+")
ENDINGS = ("ations", "ation", "ings", "ing", "ies", "ied", "ed", "es", "ly", "s", "e", "y")
MOST_TERMS = 64
LONGEST_TERM = 200
_FILLERS = """a about after an and another any are as at be because been before being but by can could did do does for
from had has have he her him his how i if in into is it its many may me much must my of often on or our really she
should so some than that the their them then there these they this those through to too us very was we were what when
where whether which while who why will with would you your"""
FILLERS = frozenset(_FILLERS.split())


def is_unspaced(char: str) -> bool:
    return not char.isascii() and any(first <= ord(char) <= last for first, last in UNSPACED)


def plain(text: str) -> str:
    """In lower case, without accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    letters = {**dict.fromkeys(range(0x300, 0x370)), ord("ø"): "o", ord("ł"): "l", ord("đ"): "d", ord("ı"): "i"}
    return unicodedata.normalize("NFC", decomposed.translate(letters))


def fold(text: str) -> str:
    """What is given to SQLite, for a node and for a query alike."""
    text = SIGNS.sub(lambda sign: SIGN_NAMES[sign[1]], plain(text))
    if text.isascii():
        return text
    # SQLite's tables are older than most emoji, and it takes what it does not know for a letter.
    special = {char for char in set(text) if not char.isascii()}
    table = {ord(char): f" {char} " for char in special if is_unspaced(char)}
    table |= {ord(char): " " for char in special if unicodedata.category(char)[0] not in "LNM" or char == "\ufe0f"}
    return text.translate(table)


def clean_tags(given: Iterable[str]) -> list[str]:
    """Each once and on one line. Commas separate them too."""
    return list(dict.fromkeys(" ".join(tag.split()) for text in given for tag in text.split(",") if tag.strip()))


def typed_terms(query: str) -> list[str]:
    """A query's words as they were typed, each once, less the fillers. `pre-push` stays one, and `AND` is a word."""
    typed = [word.removesuffix("'s").removesuffix("’s") or word for word in query.split()]
    terms = {plain(word): word for word in reversed(typed) if WORD.search(plain(word))}
    in_order = [terms[key] for key in dict.fromkeys(map(plain, typed)) if key in terms]
    return ([word for word in in_order if plain(word).strip("?!.,") not in FILLERS] or in_order)[:MOST_TERMS]


def telling_words(text: str) -> list[str]:
    """The `plain` words of a text, each once, less the fillers."""
    found = [word for word in dict.fromkeys(WORD.findall(plain(text))) if word not in FILLERS]
    return split_runs(found)


def split_runs(terms: list[str]) -> list[str]:
    """A sentence in an unspaced script is too long to match whole: take it two characters at a time."""
    pieces = []
    for term in terms:
        pairs = [term[at : at + 2] for at in range(len(term) - 1) if all(map(is_unspaced, term[at : at + 2]))]
        spaced = "".join(" " if is_unspaced(char) else char for char in term).split()
        pieces += [*pairs, *filter(WORD.search, spaced)] if len(pairs) > 3 else [term]
    return list(dict.fromkeys(pieces))


def match_any(terms: Iterable[str]) -> str:
    """An FTS5 expression for the nodes that hold one of the terms."""
    return " OR ".join(map(phrase, terms))


def phrase(term: str) -> str:
    """An FTS5 phrase, in which no character is an operator."""
    return '"' + fold(term[:LONGEST_TERM]).replace('"', " ").replace("\0", " ") + '"'


def rough_root(word: str) -> str:
    """A word without its English ending. It stands in for SQLite's stemmer, which Python cannot call."""
    return next((word[: -len(end)] for end in ENDINGS if word.endswith(end) and len(word) - len(end) >= 3), word)


def position_of(term: str, text: str) -> int:
    """Where a form of the term starts in `plain` text, else -1."""
    words = WORD.findall(term[:LONGEST_TERM])
    if not words:
        return text.find(term)
    last = words.pop()
    pattern = r"[\W_]*".join([*words, rough_root(last)])
    if (words or [pattern])[0] not in text:  # far quicker than compiling and running the pattern
        return -1
    if not is_unspaced(pattern[0]):
        pattern = r"(?<![a-z0-9])" + pattern + ("" if len(last) > 3 else r"s?(?![a-z0-9])")
    found = re.search(pattern, text)
    return found.start() if found else -1


def count_present(terms: list[str], text: str) -> int:
    text = plain(text)
    return sum(position_of(term, text) >= 0 for term in terms)


def snippet(text: str, terms: list[str], width: int = 160) -> str:
    """One line of `text`, around the first term that it holds."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    aligned = (
        text.lower() if text.isascii() else text.translate({ord(char): plain(char)[:1] or char for char in set(text)})
    )
    starts = [position_of(term, aligned) for term in terms]
    if max(starts, default=0) < 0:  # the terms may be parts of an identifier
        starts = [aligned.find(term) for term in terms]
    first = min((at for at in starts if at >= 0), default=0)
    start = max(0, min(first - width // 4, len(text) - width))
    if start:
        start = text.find(" ", start, first) + 1 or start
    end = start + width
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")


def storable(text: str) -> str:
    """Text that SQLite can hold: it takes no lone surrogates, and its text functions stop at a zero."""
    return (text if text.isascii() else text.encode("utf-8", "replace").decode()).replace("\0", " ")


# Words as programmers write them: joined into identifiers, run together, or with one typo.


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
