"""Times as microseconds since the epoch. Done by hand, since `datetime` is slow to import and ends at 9999."""

import time

from hyphae.text.calendar import SECOND, date_of, moment_of

_AGE_UNITS = (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


def now() -> int:
    return time.time_ns() // 1000


def format_time(us: int) -> str:
    seconds, fraction = divmod(us, SECOND)
    days, seconds = divmod(seconds, 86400)
    year, month, day = date_of(days)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{year:04}-{month:02}-{day:02}T{clock}.{fraction:06}+00:00"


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


def read_iso(text: str) -> int | None:
    """Only `YYYY-MM-DDTHH:MM:SS[.fraction]` with `Z` or `+HH:MM`."""
    year, _, rest = text.partition("-")
    if not text.isascii() or len(year) not in (4, 5) or rest[2:12:3] != "-T::" or not 15 <= len(rest) <= 40:
        return None
    if rest[-1] == "Z":
        rest = rest[:-1] + "+00:00"
    fraction, zone = rest[14:-6], rest[-6:]
    if len(rest) < 20 or zone[0] not in "+-" or zone[3] != ":" or fraction[:1] not in ("", "."):
        return None
    parts = (year, rest[:2], rest[3:5], rest[6:8], rest[9:11], rest[12:14], zone[1:3], zone[4:])
    if not ("".join(parts) + fraction[1:]).isdigit():
        return None
    years, month, day, hour, minute, second, zone_hours, zone_minutes = map(int, parts)
    offset = (zone_hours * 60 + zone_minutes) * (-1 if zone[0] == "-" else 1)
    return moment_of((years, month, day), (hour, minute, second), fraction[1:], offset)


def age(us: int, now_us: int) -> str:
    if not us:
        return ""
    seconds = (now_us - us) // SECOND
    for unit, length in _AGE_UNITS:
        if seconds >= length:
            return f"{seconds // length}{unit} ago"
    return "just now"
