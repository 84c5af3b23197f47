"""Times as microseconds since the epoch: read from text, written as text, and told as an age."""

import time

from hyphae.text.iso_times import SECOND, read_iso

__all__ = ["SECOND", "age", "format_time", "now", "parse_time", "read_iso", "read_time"]

_AGE_UNITS = (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


def now() -> int:
    return time.time_ns() // 1000


def format_time(us: int) -> str:
    """ISO text in UTC, with microseconds."""
    seconds, fraction = divmod(us, SECOND)
    moment = time.gmtime(seconds)
    return f"{moment.tm_year:04}-{time.strftime('%m-%dT%H:%M:%S', moment)}.{fraction:06}+00:00"


def parse_time(text: str) -> int:
    """0 if the text is empty, unreadable or ambiguous. No zone means UTC."""
    return read_time(text) or 0


def read_time(text: str) -> int | None:
    """As `parse_time`, for callers that must tell the epoch from a failure."""
    text = text.strip()
    if not text:
        return None
    moment = read_iso(text)
    if moment is not None:
        return moment
    from hyphae.text.typed_times import read_typed_time

    return read_typed_time(text)


def age(us: int, now_us: int) -> str:
    """Such as "3h ago". Empty for 0, which stands for an unknown time."""
    if not us:
        return ""
    seconds = (now_us - us) // SECOND
    for unit, length in _AGE_UNITS:
        if seconds >= length:
            return f"{seconds // length}{unit} ago"
    return "just now"
