"""Read a time in the form that hyphae writes."""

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
    import datetime

    cycles, year_in_cycle = divmod(int(year) - 2000, _CYCLE_YEARS)
    try:
        moment = datetime.datetime.fromisoformat(f"{2000 + year_in_cycle}-{rest}")
    except ValueError:
        return None
    # The fraction is added apart, since a float cannot hold microseconds after the year 2242.
    seconds = round(moment.timestamp() - moment.microsecond / SECOND) + cycles * _CYCLE_SECONDS
    return seconds * SECOND + moment.microsecond if int(year) <= _LAST_YEAR else None
