"""Dates as people and other programs spell them. Whatever could mean two moments is refused."""

import re

from hyphae.text.iso_times import SECOND, read_iso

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
