"""Prompts kept for later. Nothing waits for them: each session start and tool reply asks what is due."""

from __future__ import annotations

import os
import re
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING

from hyphae.errors import HyphaeError, NotFoundError, RecordError, UsageError
from hyphae.places.copies import all_notes
from hyphae.places.flat_records import read_to_change, scan_folder, stamped
from hyphae.records import Record
from hyphae.records.fields import as_items, as_text
from hyphae.store.notes import REMINDERS, UNVERIFIED, Notes
from hyphae.store.project_identity import ProjectIdentity
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde, read_text, state_home, write_file
from hyphae.system.lock import HOOK_SECONDS, Lock
from hyphae.text.decoding import printable
from hyphae.text.lines import fits_several
from hyphae.text.times import SECOND, format_time, now, parse_time, read_time

if TYPE_CHECKING:
    from hyphae.knowledge.results import Reminder, ReminderChanged, Reminders


# When it is due, when it was last written, and what a listing shows.
Summary = tuple[int, int, "Reminder"]

SCHEDULED, DELIVERED, CANCELLED = "scheduled", "delivered", "cancelled"
CUT = "… (the rest: git hyphae remind --list)"
SHORTEST_CUT = 120
# Finished reminders are removed after this long, so that asking what is due never slows down.
KEPT_FOR = 30 * 86400 * SECOND
LEDGER_LINES = 2000
NEVER = 1 << 62


def _summarise(record: Record, file: str) -> Summary:
    due = read_time(as_text(record.get("due")))
    if due is None:
        raise RecordError("it has no `due` time; write one like 2026-03-02 17:40")
    delivered_on, status = as_items(record.get("delivered_on")), as_text(record.get("status")).strip().lower()
    # Any other word waits, since a reminder that never comes is worse than one too many.
    state = (
        DELIVERED if delivered_on or status == DELIVERED else CANCELLED if status.startswith("cancel") else SCHEDULED
    )
    reminder: Reminder = {
        "id": file.rpartition(".")[0],
        "text": as_text(record.get("text")),
        "due": format_time(due),
        "state": state,
        "author": as_text(record.get("author")),
        "delivered_on": delivered_on,
        "project": as_text(record.get("project")),
        "project_name": as_text(record.get("project_name")),
    }
    written_at = parse_time(as_text(record.get("timestamp")))
    if UNVERIFIED in record:  # its sealed twin, once that comes, is the later word
        return NEVER, written_at - 1, reminder
    return due, written_at, reminder


def _known(store: Store) -> dict[str, Summary]:
    """By file name, the last word of any clone on each reminder. One that has ended anywhere has ended."""
    versions = [
        (os.path.basename(path), its) for notes in all_notes(store) for path, its in _scan(store, notes).items()
    ]
    return dict(sorted(versions, key=lambda version: (version[1][2]["state"] != SCHEDULED, version[1][1])))


def _scan(store: Store, notes: Notes) -> dict[str, Summary]:
    return scan_folder(store, "reminders", notes.path(REMINDERS), _summarise)


def _change(store: Store, file: str, **changes: object) -> None:
    """Write this clone's version of a reminder, which another clone may have made. Callers hold the store's lock."""
    paths = (notes.path(f"{REMINDERS}/{file}") for notes in all_notes(store))
    record = read_to_change(store, next(filter(os.path.exists, paths), store.notes.path(f"{REMINDERS}/{file}")))
    store.notes.write(f"{REMINDERS}/{file}", stamped(record | changes), durable=True)


def remind(store: Store, text: str, *, delay: str = "", at: str = "") -> ReminderChanged:
    from hyphae.store.allowed_secrets import redact_for_save

    if not text.strip():
        raise UsageError("A reminder needs a text.", 'Try: git hyphae remind "Check the deploy" --in 2h')
    reminder_id = os.urandom(4).hex()
    record = {"id": reminder_id, "text": home_as_tilde(text.strip()), "due": format_time(due_time(delay, at))}
    redacted = redact_for_save(store, record)
    record.update(status=SCHEDULED, machine=store.identity.machine, author=store.identity.author)
    if store.is_home and store.here:
        project = ProjectIdentity(store.here)
        project.remember()
        record.update(project=project.cached_id(store.cache), project_name=project.name)
    with store.lock:
        _change(store, f"{reminder_id}.yaml", **record)
        _remove_old(store)
    return {"status": "scheduled", **_summarise(record, f"{reminder_id}.yaml")[2], "redacted": redacted}


def list_reminders(store: Store) -> Reminders:
    """Those that wait, soonest first; then those delivered lately, so that one which was cut can be read whole."""
    shown = [reminder for _, _, reminder in _known(store).values() if reminder["state"] != CANCELLED]
    shown.sort(key=lambda reminder: (reminder["state"] != SCHEDULED, reminder["due"], reminder["id"]))
    return {"status": "reminders", "reminders": shown}


def cancel_reminder(store: Store, prefix: str) -> ReminderChanged:
    with store.lock:
        waiting: dict[str, Reminder] = {
            file: reminder
            for file, (_, _, reminder) in _known(store).items()
            if prefix and reminder["id"].startswith(prefix) and reminder["state"] == SCHEDULED
        }
        if not waiting:
            raise NotFoundError(f"No waiting reminder has the id '{prefix}'.", "See: git hyphae remind --list")
        if len(waiting) > 1:
            ids = sorted(reminder["id"] for reminder in waiting.values())
            raise fits_several(prefix, "reminders", ids)
        file, reminder = waiting.popitem()
        _change(store, file, status=CANCELLED)
    return {"status": "cancelled", **reminder, "state": CANCELLED, "redacted": []}


def deliver_due(store: Store, room: int = 2000, *, use_up: bool = True) -> list[str]:
    """The texts that are due and fit in `room` characters. Only these count as delivered; the others wait.

    Without `use_up` they all wait, as they must when no model will see the texts.
    """
    if not _due(store):
        return []
    if not use_up:
        return list(_fitting(store, read_text(_ledger_path()).splitlines(), room).values())
    try:
        with store.lock:
            return _deliver(store, room)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"A reminder is due, and will come later. {error}")
        return []


def _due(store: Store) -> list[tuple[str, Reminder]]:
    """Longest overdue first."""
    moment = now()
    due = [
        (due_at, file, reminder)
        for file, (due_at, _, reminder) in _known(store).items()
        if reminder["state"] == SCHEDULED and due_at <= moment
    ]
    return [(file, reminder) for _, file, reminder in sorted(due) if _is_for_here(store, reminder)]


def _is_for_here(store: Store, reminder: Reminder) -> bool:
    """In a home, one project's words are not for another's agent. The home itself has them all."""
    if not (reminder["project"] and store.is_home and store.here):
        return True
    project = ProjectIdentity(store.here)  # another machine may reach it by another URL, and so under another id
    return reminder["project"] in project.ids() or reminder["project_name"] == project.name


def _ledger_path() -> str:
    """The reminders that this machine has shown. It is not the clone's, since another clone may hold the same ones."""
    return f"{state_home()}/delivered-reminders"


def _ledger_line(store: Store, file: str) -> str:
    return f"{store.identity.machine_id} {file!a}"


def _fitting(store: Store, ledger: list[str], room: int) -> dict[str, str]:
    """By file, the texts that are due, have not been shown here, and fit. Only the first may be cut to fit."""
    texts: dict[str, str] = {}
    for file, reminder in _due(store):
        text = printable(reminder["text"])
        if _ledger_line(store, file) not in ledger and (len(text) <= room or (not texts and room >= SHORTEST_CUT)):
            texts[file] = text if len(text) <= room else text[: room - len(CUT)] + CUT
            room -= len(texts[file])
    return texts


def _deliver(store: Store, room: int) -> list[str]:
    with Lock(f"{state_home()}/lock", HOOK_SECONDS):
        ledger = read_text(_ledger_path()).splitlines()
        if texts := _fitting(store, ledger, room):
            ledger += [_ledger_line(store, file) for file in texts]
            write_file(_ledger_path(), "".join(f"{line}\n" for line in ledger[-LEDGER_LINES:]), durable=False)
    done = [file for file, _ in _due(store) if _ledger_line(store, file) in ledger]
    try:
        for file in done:
            _change(store, file, status=DELIVERED, delivered_on=[store.identity.machine])
        _remove_old(store)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"Other machines will not learn that a reminder was delivered. {error}")
    return list(texts.values())


def _remove_old(store: Store) -> None:
    """The word that a reminder has ended stays for as long as another clone's parcel has it waiting."""
    elsewhere = (its for notes in all_notes(store)[1:] for _, _, its in _scan(store, notes).values())
    waiting = {reminder["id"] for reminder in elsewhere if reminder["state"] == SCHEDULED}
    for file, (_, written_at, reminder) in _known(store).items():
        if reminder["state"] != SCHEDULED and written_at < now() - KEPT_FOR and reminder["id"] not in waiting:
            store.notes.write(f"{REMINDERS}/{file}", None)


# When a reminder is due, from what a person or a model types.


UNIT_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
AMOUNT = r"(\d{1,9}(?:\.\d{1,9})?) *([a-z]+),? *"
CLOCK = r"(?:(today|tomorrow|\d{4}-\d\d-\d\d) +(?:at +)?)?(\d\d?)(?::(\d\d)|(?= ?[ap]m)) ?([ap]m)?"
LONGEST_DELAY = 100 * 365 * 86400


def due_time(delay: str, at: str) -> int:
    if bool(delay.strip()) == bool(at.strip()):
        raise UsageError("A reminder needs one time: a delay or a moment.", "Add --in 2h, or --at '2026-03-02 17:40'.")
    return now() + _read_delay(delay) if delay.strip() else _read_moment(at)


def _read_delay(typed: str) -> int:
    text = typed.strip().lower().removeprefix("+")
    sign, text = (-1, text[1:]) if text.startswith("-") else (1, text)
    amounts = re.findall(AMOUNT, text)
    if text != "0" and (
        not amounts or re.sub(AMOUNT, "", text) or any(unit not in UNIT_SECONDS for _, unit in amounts)
    ):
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
        clock = re.fullmatch(CLOCK, text)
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
