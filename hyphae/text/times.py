"""Times as microseconds since the epoch: read from text, written as text, and told as an age."""

import re
import time
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
_EPOCH = datetime.fromtimestamp(0, UTC)
_AGE_UNITS = (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60))
# `datetime` ends with the year 9999, but a thread's timestamp must always have a successor. The calendar repeats every
# 400 years, so a year is read at its place in the cycle that began in 2000.
_CYCLE_YEARS, _CYCLE = 400, 146_097 * 86400 * SECOND
# CST, IST and BST are left out: each names several zones.
_ZONE_HOURS = {
    **{"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3},
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
}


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
    if (moment := read_iso(text)) is not None:
        return moment
    if unix := re.fullmatch(r"@?(\d{10})(?:\.(\d+)|(\d{3}|\d{6}))?", text):
        return int(unix[1]) * SECOND + int((unix[2] or unix[3] or "")[:6].ljust(6, "0"))
    return _read_typed(text) if 0 < len(text) <= 100 else None


def read_iso(text: str) -> int | None:
    """A time as hyphae writes it: `YYYY-MM-DDTHH:MM:SS[.fraction]` with `Z` or `+HH:MM`. None for other text."""
    if not (parts := re.fullmatch(r"(1?\d{4})(-..-..T..:..:.*(?:Z|[+-]..:..))", text, re.ASCII)):
        return None
    cycles, year = divmod(int(parts[1]) - 2000, _CYCLE_YEARS)
    try:
        return _since_epoch(datetime.fromisoformat(f"{2000 + year}{parts[2]}")) + cycles * _CYCLE
    except ValueError:
        return None


def age(us: int, now_us: int) -> str:
    """Such as "3h ago". Empty for 0, which stands for an unknown time."""
    if not us:
        return ""
    seconds = (now_us - us) // SECOND
    for unit, length in _AGE_UNITS:
        if seconds >= length:
            return f"{seconds // length}{unit} ago"
    return "just now"


def _read_typed(text: str) -> int | None:
    """A date as people and other programs spell it. It counts only if every way to read it gives the same moment."""
    from dateutil.parser import parse

    # dateutil reads GMT+1 as an hour behind. It knows no name after an offset, no P.M. and no leap second.
    text = re.sub(r"(?<=\d) ?(UTC|GMT|[A-Z]{1,2}[DS]T) ?(?=[+-]\d)", "", text.upper())
    text = re.sub(r"([+-]\d\d:?\d\d) ?[(\[].*[)\]]", r"\1", text)
    text = re.sub(r"([AP])\.M\.?", r"\1M", text).translate(str.maketrans("−–_年月日()", "-----   "))
    text, leap_seconds = re.subn(r"(?<=\d:\d\d):60", ":59", text)
    try:
        readings = {
            # The defaults differ, so a date that lacks its year, month or day has two readings.
            parse(text, default=default, dayfirst=day_first, yearfirst=year_first, tzinfos=_zone_offset)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            for day_first, year_first in _possible_orders(text)
        }
        return _since_epoch(readings.pop()) + leap_seconds * SECOND if len(readings) == 1 else None
    except (ValueError, ArithmeticError):
        return None


def _possible_orders(text: str) -> list[tuple[bool, bool]]:
    """Whether the day may come first, and whether the year may."""
    month_first, day_first, year_first = (False, False), (True, False), (False, True)
    if re.match(r"\D*(\d{4}(?!\d)|\d{8})|.*\d{4}-\d\d-\d\d", text):
        return [year_first]
    if re.search(r"\d\. ?\d+\. ?\d", text):  # wherever dates take dots, the day comes first
        return [day_first]
    is_numeric = re.search(r"\d[/-]\d+[/-]\d|^\d{6}", text)
    return [month_first, day_first, year_first] if is_numeric else [month_first, day_first]


def _zone_offset(name: str | None, seconds: int | None) -> int:
    if seconds is not None or not name:
        return seconds or 0
    if name.lower() not in _ZONE_HOURS:
        raise ValueError(f"{name} may mean several zones")
    return _ZONE_HOURS[name.lower()] * 3600


def _since_epoch(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)
