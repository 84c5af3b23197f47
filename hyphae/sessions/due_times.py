"""When a reminder is due, from what a person or a model types."""

import re
from datetime import date, datetime, time, timedelta

from hyphae.errors import UsageError
from hyphae.text.times import SECOND, now

UNIT_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
AMOUNT = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) *([a-z]+),? *")
CLOCK = re.compile(r"(?:(today|tomorrow|\d{4}-\d\d-\d\d) +(?:at +)?)?(\d\d?)(?::(\d\d)|(?= ?[ap]m)) ?([ap]m)?")
LONGEST_DELAY = 100 * 365 * 86400


def due_time(delay: str, at: str) -> int:
    if bool(delay.strip()) == bool(at.strip()):
        raise UsageError("A reminder needs one time: a delay or a moment.", "Add --in 2h, or --at '2026-03-02 17:40'.")
    return now() + _read_delay(delay) if delay.strip() else _read_moment(at)


def _read_delay(typed: str) -> int:
    text = typed.strip().lower().removeprefix("+")
    sign, text = (-1, text[1:]) if text.startswith("-") else (1, text)
    amounts = AMOUNT.findall(text)
    if text != "0" and (not amounts or AMOUNT.sub("", text) or any(unit not in UNIT_SECONDS for _, unit in amounts)):
        raise UsageError(f"'{typed}' is not a delay.", "Write it like 30s, 45m, 1h30m, 3d or 2w.")
    seconds = sum(float(number) * UNIT_SECONDS[unit] for number, unit in amounts)
    if seconds > LONGEST_DELAY:
        raise UsageError(f"'{typed}' is over the limit of 100 years.", "Give a shorter delay.")
    return sign * int(seconds * SECOND)


def _read_moment(typed: str) -> int:
    """A time with no zone is local. A bare time of day is the next such."""
    text = typed.strip().lower()
    if text == "now":
        return now()
    try:
        clock = CLOCK.fullmatch(text)
        moment = _on_day(*clock.groups("")) if clock else datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
        return int(moment.timestamp()) * SECOND
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f"'{typed}' is not a time.", "Write it like 17:40, 'tomorrow 9:00' or 2026-03-02T17:40+01:00."
        ) from None


def _on_day(day: str, hour: str, minute: str, half: str) -> datetime:
    if half and not 1 <= int(hour) <= 12:
        raise ValueError(hour)
    clock = time(int(hour) % 12 + 12 * (half == "pm") if half else int(hour), int(minute or 0))
    moment = datetime.combine(date.fromisoformat(day) if "-" in day else date.today(), clock)
    return moment + timedelta(days=day == "tomorrow" or (not day and moment < datetime.now()))
