"""Find secrets by their looks: providers' tokens, and long random values, alone or near a telling word."""

from __future__ import annotations

from collections.abc import Iterator

from hyphae.records.secrets import labels
from hyphae.records.secrets.forms import LONGEST_ALONE, evidence_needed
from hyphae.records.secrets.harmless import is_placeholder
from hyphae.records.secrets.providers import provider_token
from hyphae.records.secrets.randomness import is_hexadecimal, is_random, is_word, shape_of

_SHORTEST = 15
_IN_A_RUN = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/.~%"
_RUN_MASK = bytes(ord("x") if code in _IN_A_RUN else ord(" ") for code in range(256))
_DIGEST_LABELS = tuple(f"sha{bits}{sign}" for bits in (1, 256, 384, 512) for sign in "-=")
_SYMBOLS = "!@#$%^&*"
_WORD_MASK = bytes(ord("x") if 32 < code < 127 and chr(code) not in "\"'`\\" else ord(" ") for code in range(256))
_PASSWORD_CHARACTERS = frozenset(_IN_A_RUN.decode() + _SYMBOLS + "=?") - set("/.")


def find_long_values(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each. Values are found with `bytes.find` on a mask, which needs no regular expression."""
    data = text.encode("ascii", "replace")  # one byte for each character
    yield from _tokens(text, data)
    yield from _generated_passwords(text, data)


def _tokens(text: str, data: bytes) -> Iterator[tuple[int, int]]:
    """A run is a stretch of letters, digits and the punctuation that joins a token's parts."""
    mask = data.translate(_RUN_MASK) + b" "
    end = 0
    while (start := mask.find(b"x" * _SHORTEST, end)) >= 0:
        end = mask.find(b" ", start)
        if text[start - 1 : start] == "\\" and text[start] in "nrt":  # an escaped line break
            start += 1
        run = text[start:end].rstrip(".")
        shape = shape_of(run[:LONGEST_ALONE])
        if _is_plain_name(shape) or run.startswith(_DIGEST_LABELS) or text.endswith(_DIGEST_LABELS, 0, start):
            continue
        if token := provider_token(run):
            yield start + token[0], _end_of_token(text, mask, start + token[1])
        elif _may_be_generated(shape):
            if run.startswith("+") and text[start - 1 : start] in ("", "\n"):  # a line of a diff
                start, run = start + 1, run[1:]
            if _is_secret(text, start, run):
                yield start, _end_of_token(text, mask, start + len(run))


def _end_of_token(text: str, mask: bytes, end: int) -> int:
    """Base64 may end in one or two `=`, and some tokens have a checksum after that."""
    padding = len(text[end : end + 2]) - len(text[end : end + 2].lstrip("="))
    stop = mask.find(b" ", end + padding, end + 20) if padding else -1
    return stop if stop > 0 and text[end + padding : stop].isalnum() else end + padding


def _is_plain_name(shape: str) -> bool:
    """A quick test that passes over most identifiers and paths in source code."""
    return "9" not in shape and shape.count("A") < 4 and "a" * 16 not in shape


def _may_be_generated(shape: str) -> bool:
    """Whether letters of either case and digits take turns often enough."""
    return shape.count("9a") + shape.count("9A") + shape.count("aA") >= 2 + ("9" not in shape) * len(shape) // 12


def _is_secret(text: str, start: int, run: str) -> bool:
    needed = evidence_needed(text, start, run)
    if needed is None or is_placeholder(run[:LONGEST_ALONE]):
        return False
    return labels.has_evidence(text, start, start + len(run), needed)


def _generated_passwords(text: str, data: bytes) -> Iterator[tuple[int, int]]:
    """Words of letters, digits and symbols, as a password manager makes them."""
    mask, end = data.translate(_WORD_MASK) + b" ", 0
    while (start := mask.find(b"x" * 16, end)) >= 0:
        end = mask.find(b" ", start)
        word = text[start:end].rstrip(".,")
        if len(word) > 64 or not _PASSWORD_CHARACTERS.issuperset(word) or not any(map(word.__contains__, _SYMBOLS)):
            continue
        if _is_generated_password(word) and labels.has_evidence(text, start, end, labels.ALONE):
            yield start + _length_of_variable(word), start + len(word)


def _length_of_variable(word: str) -> int:
    """Of a leading `SMTP_PASS=`, which is no part of the secret."""
    name, sign, _ = word.partition("=")
    return len(name + sign) if sign and "_" in name and name.isidentifier() and name.isupper() else 0


def _is_generated_password(word: str) -> bool:
    """Random as a whole, with no word or commit id in it, and neither minified code nor an escaped URL."""
    pieces = "".join(character if character.isalnum() else " " for character in word).split()
    plain = "".join(pieces)
    if set(shape_of(plain)) != set("aA9") or 2 * len(plain) <= len(word) or "&&" in word or word.count("%") >= 3:
        return False
    has_meaning = any(
        (len(piece) >= 5 and is_word(piece)) or (len(piece) >= 7 and is_hexadecimal(piece)) for piece in pieces
    )
    is_assignment = is_word(word.partition("=")[0])
    return is_random(plain) and not (has_meaning or is_assignment or is_placeholder(word))
