"""Keeps secrets out of what travels. A safety net of patterns, not a guarantee.

`allowed` holds the digests of values that the user has declared harmless.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from typing import Any

from hyphae.records import Record
from hyphae.records.secrets.long_values import find_long_values
from hyphae.records.secrets.named_values import find_named_values, may_name_secret
from hyphae.records.secrets.patterns import find_by_syntax
from hyphae.records.secrets.places import is_secret_file, strip_credentials

IsSecret = Callable[[str], bool]

__all__ = [
    "REDACTED", "digest", "has_secret", "is_secret_file", "redact", "redact_fields", "scannable",
    "secret_values", "strip_credentials",
]  # fmt: skip


REDACTED = "[redacted]"


def find_secrets(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each secret, in no order. They may overlap."""
    yield from find_long_values(text)
    yield from find_by_syntax(text)
    yield from find_named_values(text)


def digest(value: str) -> str:
    """What stands for an allowed value. White space does not count, since YAML indents a value of several lines."""
    import hashlib

    return hashlib.sha256("".join(value.split()).encode("utf-8", "surrogatepass")).hexdigest()[:16]


def scannable(data: bytes) -> str:
    """A file's bytes as text for the check, which needs no encoding: without its zero bytes, UTF-16 is ASCII too."""
    return data.replace(b"\0", b"").decode("utf-8", "replace")


def secret_values(text: str, allowed: Container[str] = ()) -> Iterator[str]:
    """Each value in the text that looks like a secret."""
    return filter(_unless(allowed), (text[start:end] for start, end in find_secrets(text)))


def has_secret(text: str, allowed: Container[str] = ()) -> bool:
    return next(secret_values(text, allowed), None) is not None


def redact(text: str, allowed: Container[str] = ()) -> str:
    """The text with `[redacted]` in place of each secret."""
    return _redact_text(text, _unless(allowed))


def redact_fields(record: Record, allowed: Container[str] = ()) -> list[str]:
    """Redact a record in place, and return the top-level keys that changed."""
    clean = redact_value("", record, _unless(allowed))
    changed = [key for key, value in clean.items() if key not in record or record[key] != value]
    if clean.keys() != record.keys():
        record.clear()
        record.update(clean)
    record.update((key, clean[key]) for key in changed)
    return changed


def redact_value(key: str, value: Any, is_secret: IsSecret) -> Any:
    """A redacted copy of the text, list or mapping under `key`. `is_secret` has the last word on each find."""
    if isinstance(value, dict):
        return {_redact_text(name, is_secret): redact_value(name, item, is_secret) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(redact_value("", item, is_secret) for item in value)
    if not isinstance(value, str):
        return value
    text = _redact_text(value, is_secret)
    # In the file, a key such as `password` makes an assignment of its value, quoted or not.
    if may_name_secret(key) and any(
        is_secret(found) for quote in ("", "'") for found in secret_values(f"{key}: {quote}{text}{quote}")
    ):
        return REDACTED
    return text


def _unless(allowed: Container[str]) -> IsSecret:
    return lambda value: not allowed or digest(value) not in allowed


def _redact_text(text: str, is_secret: IsSecret) -> str:
    # Again until nothing is left, since taking one secret out can lay bare its neighbour.
    while spans := sorted((start, end) for start, end in find_secrets(text) if is_secret(text[start:end])):
        pieces: list[str] = []
        done = 0
        for start, end in spans:
            if start >= done:
                pieces += (text[done:start], REDACTED)
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text
