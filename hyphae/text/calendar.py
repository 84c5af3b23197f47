"""Dates and clock times as microseconds since the epoch."""

SECOND = 1_000_000


_DAYS_PER_ERA = 146_097  # the calendar repeats every 400 years


_EPOCH_DAY = 719_468  # 1970-01-01, counted from 0000-03-01


def moment_of(date: tuple[int, int, int], clock: tuple[int, int, int], fraction: str, zone_minutes: int) -> int | None:
    """None for a date or time that does not exist."""
    hour, minute, second = clock
    days = _days_of(*date)
    exists = (1 <= date[1] <= 12 and 1 <= date[2] <= 28) or date_of(days) == date
    if not exists or hour > 23 or minute > 59 or second > 60 or abs(zone_minutes) >= 24 * 60:
        return None
    seconds = days * 86400 + hour * 3600 + (minute - zone_minutes) * 60 + second
    if not _FIRST_SECOND <= seconds < _LAST_SECOND:
        return None
    return seconds * SECOND + int(fraction[:6].ljust(6, "0"))


# Both conversions start the year in March, which puts the leap day last.
def _days_of(year: int, month: int, day: int) -> int:
    era, year = divmod(year - (month <= 2), 400)
    day_of_year = (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    return era * _DAYS_PER_ERA + year * 365 + year // 4 - year // 100 + day_of_year - _EPOCH_DAY


def date_of(days: int) -> tuple[int, int, int]:
    era, day = divmod(days + _EPOCH_DAY, _DAYS_PER_ERA)
    year = (day - day // 1460 + day // 36524 - day // 146096) // 365
    day -= year * 365 + year // 4 - year // 100
    months = (5 * day + 2) // 153
    month = (months + 2) % 12 + 1
    return era * 400 + year + (month <= 2), month, day - (153 * months + 2) // 5 + 1


# Years past 9999 are for a successor of the last moment, and must leave room for their own.
_FIRST_SECOND = _days_of(0, 1, 1) * 86400


_LAST_SECOND = _days_of(20_000, 1, 1) * 86400
