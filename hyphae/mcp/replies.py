"""An action's result as the text that the model reads."""

import json
import re
from collections.abc import Mapping
from typing import Any

from hyphae.handoff.background_state import report_failed_send
from hyphae.handoff.brief.reply_budget import SMALLEST_BUDGET, shorten_reply
from hyphae.install.wiring import warn_if_not_live
from hyphae.sessions.reminders import deliver_due
from hyphae.store.store import Store
from hyphae.text.decoding import mark_invisible

REMINDER_ROOM = 2000
# What JSON leaves as it is, though it could move a cursor, reorder a line or fail to encode.
UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")


class Budgeted(dict[str, Any]):
    """A result of `germinate`. Its whole reply keeps to `budget` tokens."""

    def __init__(self, result: Mapping[str, Any], budget: int) -> None:
        super().__init__(result)
        self.budget = budget


def complete(store: Store, result: Mapping[str, Any]) -> dict[str, Any]:
    """The command's JSON object, with the reminders that have come due."""
    budget = result.budget if isinstance(result, Budgeted) else 0
    # A character may cost a whole token, and the thread should keep most of the budget.
    room = min(REMINDER_ROOM, (budget - SMALLEST_BUDGET) // 3) if budget else REMINDER_ROOM
    due = []
    if store.exists:
        due = deliver_due(store, room)
        warn_if_not_live(store)
        report_failed_send(store)
    reply = store.report.added_to(result) | ({"due_reminders": due} if due else {})
    return shorten_reply(reply, budget, encode) if budget else reply


def encode(reply: Mapping[str, Any]) -> str:
    """Other letters stay readable: escaped, each would cost several tokens."""
    text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
    if text.isascii() and "\x7f" not in text:
        return text
    return mark_invisible(UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text))
