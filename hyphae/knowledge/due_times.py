"""When a reminder is due, from what a person or a model types."""

import re
from datetime import date, datetime, time, timedelta

from hyphae.errors import UsageError
from hyphae.records.times import SECOND, now

UNIT_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
AMOUNT = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) *([a-z]+) *")
CLOCK = re.compile(r"(?:(today|tomorrow) +)?(\d\d?):(\d\d)")
LONGEST_DELAY = 100 * 365 * 86400


def due_time(delay: str, at: str) -> int:
    if bool(delay.strip()) == bool(at.strip()):
        raise UsageError("A reminder needs one time: a delay or a moment.", "Add --in 2h, or --at '2026-03-02 17:40'.")
    return now() + _read_delay(delay) if delay.strip() else _read_moment(at)


def _read_delay(typed: str) -> int:
    text = typed.strip().lower()
    amounts = AMOUNT.findall(text)
    if text != "0" and (AMOUNT.sub("", text) or any(unit not in UNIT_SECONDS for _, unit in amounts)):
        raise UsageError(f"'{typed}' is not a delay.", "Write it like 30s, 45m, 1h30m, 3d or 2w.")
    seconds = sum(float(number) * UNIT_SECONDS[unit] for number, unit in amounts)
    if seconds > LONGEST_DELAY:
        raise UsageError(f"'{typed}' is over the limit of 100 years.", "Give a shorter delay.")
    return int(seconds * SECOND)


def _read_moment(typed: str) -> int:
    """A time with no zone is local. A bare time of day is the next such."""
    text = typed.strip().lower()
    if text == "now":
        return now()
    try:
        if clock := CLOCK.fullmatch(text):
            moment = datetime.combine(date.today(), time(int(clock[2]), int(clock[3])))
            if clock[1] == "tomorrow" or (not clock[1] and moment < datetime.now()):
                moment += timedelta(days=1)
        else:
            moment = datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
        return int(moment.timestamp()) * SECOND
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f"'{typed}' is not a time.", "Write it like 17:40, 'tomorrow 9:00' or 2026-03-02T17:40+01:00."
        ) from None
