"""Times as microseconds since the epoch: read from text, written as text, and told as an age."""

import datetime
import re
import time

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


# Read a time in the form that hyphae writes.


SECOND = 1_000_000
# `datetime` ends with the year 9999, but a thread's timestamp must always have a successor. The calendar repeats every
# 400 years, so a year is read at its place in the cycle that began in 2000.
_CYCLE_YEARS, _CYCLE_SECONDS = 400, 146_097 * 86400
_LAST_YEAR = 19_999


def read_iso(text: str) -> int | None:
    """Microseconds since the epoch, for `YYYY-MM-DDTHH:MM:SS[.fraction]` with `Z` or `+HH:MM`. None for other text."""
    year, _, rest = text.partition("-")
    has_zone = rest.endswith("Z") or rest[-6::3] in ("+:", "-:")
    if not (text.isascii() and year.isdigit() and len(year) in (4, 5) and rest[2:12:3] == "-T::" and has_zone):
        return None
    cycles, year_in_cycle = divmod(int(year) - 2000, _CYCLE_YEARS)
    try:
        moment = datetime.datetime.fromisoformat(f"{2000 + year_in_cycle}-{rest}")
    except ValueError:
        return None
    # The fraction is added apart, since a float cannot hold microseconds after the year 2242.
    seconds = round(moment.timestamp() - moment.microsecond / SECOND) + cycles * _CYCLE_SECONDS
    return seconds * SECOND + moment.microsecond if int(year) <= _LAST_YEAR else None


# Dates as people and other programs spell them. Whatever could mean two moments is refused.


_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
# CST, IST and BST are left out: each names several zones.
_ZONE_HOURS = {
    **{"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3},
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
}
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)(?:[t _-]?(\d\d)(\d\d)(\d\d)?)?(?!\d)")
_CLOCK = re.compile(
    r"(?<![\d:])(?P<hour>\d\d?)(?=:\d\d| ?[ap]\.?m\b)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?:utc|gmt)? ?(?P<sign>[+-])(?P<zone_hours>\d\d?)(?::?(?P<zone_minutes>\d\d))?(?!\d))?"
)


def read_typed_time(text: str) -> int | None:
    """Microseconds since the epoch; None for text that is no date or is ambiguous. No zone means UTC."""
    if len(text) > 100:
        return None
    text = " ".join(text.lower().replace("\u2212", "-").replace("\u2013", "-").split())
    if epoch := re.fullmatch(r"@?(\d{10})(?:\.(\d+)|(\d{3}|\d{6}))?", text):
        return int(epoch[1]) * SECOND + int((epoch[2] or epoch[3] or "")[:6].ljust(6, "0"))
    text = _COMPACT.sub(_with_separators, text)
    text = re.sub(r"(\d\d?:\d\d:\d\d) (\d{4}) (?=[+-])", r"\2 \1 ", text)  # git puts the year before the zone
    clock = _CLOCK.search(text)
    if clock:
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
    parts = clock.groupdict("") if clock else dict.fromkeys(_CLOCK.groupindex, "")
    hour, minute, second, zone_hours, zone_minutes = (
        int(parts[name] or 0) for name in ("hour", "minute", "second", "zone_hours", "zone_minutes")
    )
    if parts["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    offset = (zone_hours * 60 + zone_minutes) * (-1 if parts["sign"] == "-" else 1)
    if parts["sign"]:
        text = re.sub(r"\(.*\)|\[.*\]", "", text)  # the zone's name, after its offset
    month = 0
    for word in re.findall(r"[^\W\d_]+", text):
        if word in _ZONE_HOURS:
            offset = offset if parts["sign"] else _ZONE_HOURS[word] * 60
        elif _place_in(_MONTHS, word) and not month:
            month = _place_in(_MONTHS, word)
        elif not _place_in(_WEEKDAYS, word) and word not in ("t", "at", "of", "st", "nd", "rd", "th", "年", "月", "日"):
            return None
    date = _read_date(re.findall(r"\d+", text), month, dotted=bool(re.search(r"\d\. ?\d+\. ?\d", text)))
    if not date or second > 60 or abs(offset) >= 24 * 60:
        return None
    # The seconds are added afterwards, so that a leap second is read too.
    year, month, day = date
    moment = read_iso(f"{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:00.{parts['fraction'] or 0}Z")
    return None if moment is None else moment + (second - offset * 60) * SECOND


def _with_separators(compact: re.Match[str]) -> str:
    year, month, day, hour, minute, second = compact.groups("00")
    return f"{year}-{month}-{day} {hour}:{minute}:{second}" if compact[4] else f"{year}-{month}-{day}"


def _place_in(names: str, word: str) -> int:
    """From 1, for a name or its abbreviation; 0 for another word."""
    return next((place for place, name in enumerate(names.split(), 1) if len(word) >= 3 and name.startswith(word)), 0)


def _read_date(numbers: list[str], named_month: int, dotted: bool) -> tuple[int, int, int] | None:
    if len(numbers) != (2 if named_month else 3):
        return None
    first, second, last = int(numbers[0]), int(numbers[1]), int(numbers[-1])
    if len(numbers[0]) == 4:
        return first, named_month or second, last
    if len(numbers[-1]) not in (2, 4):
        return None
    year = last if len(numbers[-1]) == 4 else 2000 + last
    if named_month:
        return year, named_month, first
    if dotted and second <= 12:  # wherever dates take dots, the day comes first
        return year, second, first
    if second > 12 or first == second:
        return year, first, second
    if first > 12 and len(numbers[-1]) == 4:  # 18/09/26 could begin with the year
        return year, second, first
    return None
