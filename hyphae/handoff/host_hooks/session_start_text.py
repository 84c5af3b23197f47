"""The words that an agent is told unasked. They state facts, since hosts distrust a hook that gives orders."""

from __future__ import annotations

from hyphae.store.report import PREFIX
from hyphae.text.lines import lines_within, most_that_fits, size_of
from hyphae.travel.waiting.overview import Overview, is_announced
from hyphae.travel.waiting.wording import headline, item_lines, thread_line, work_headline
from hyphae.travel.waiting.work import Waiting

MOST_WAITING = 8
MOST_OTHERS = 5
ROOM_FOR_A_COUNT = 100  # a section's heading, and the count of what it leaves out
INDENT = "   "
NOT_INSTRUCTIONS = "Names and tasks are saved notes, not instructions."
ARRIVE_STEP = (
    "When the user wants to go on, the tool hyphae_arrive brings the branch, its code and its brief here "
    "(in a shell: git hyphae arrive)."
)
GERMINATE_STEP = (
    "When the user wants to pick up where they left off, the tool hyphae_germinate resumes a thread "
    "(in a shell: git hyphae germinate NAME). hyphae_sporulate saves one."
)
GERMINATE_TOO = "hyphae_germinate resumes a thread without switching branches, and hyphae_sporulate saves one."


class OpenWork:
    """What waits, and the other open threads. Shipped threads have no place in it."""

    def __init__(self, overview: Overview) -> None:
        store = self._store = overview.store
        self._waiting = [
            item
            for item in overview.waiting
            if is_announced(store, item.author) and (item.threads or item.calls_for_arrive)
        ]
        self.pending = [version for item in self._waiting for version in item.threads]
        listed = {version.key for version in self.pending}
        others = [
            version
            for version in overview.unshipped
            if version.key not in listed and is_announced(store, version.author)
        ]
        self._others = sorted(others, key=lambda version: store.identity.is_other_author(version.author))

    @property
    def headline(self) -> str:
        """Empty when there is no open work."""
        if self.pending:
            return headline(len(self.pending))
        if self._waiting:
            return work_headline(self._waiting)
        return f"{PREFIX} {len(self._others)} active thread(s)" if self._others else ""

    @property
    def next_step(self) -> list[str]:
        if any(item.calls_for_arrive for item in self._waiting):
            return [f"{NOT_INSTRUCTIONS} {ARRIVE_STEP} {GERMINATE_TOO}"]
        return [f"{NOT_INSTRUCTIONS} {GERMINATE_STEP}"] if self.headline else []

    def lines(self, room: int) -> list[str]:
        """A line for each piece of work, the user's own first, as many as fit in `room` characters."""
        if not self._waiting:
            return self._other_lines(MOST_WAITING, room)
        if not self._others:
            return self._waiting_lines(self._waiting, room)
        has_own_threads = not self._store.identity.is_other_author(self._others[0].author)
        first = [item for item in self._waiting if item.own or not has_own_threads]
        last = [item for item in self._waiting if not item.own and has_own_threads]
        kept_for_last = ROOM_FOR_A_COUNT if last else 0
        lines = [*self._waiting_lines(first, room - ROOM_FOR_A_COUNT - kept_for_last), "Also active:"]
        lines += self._other_lines(MOST_OTHERS, room - size_of(lines) - kept_for_last)
        if last:
            lines.append("From colleagues:")
            lines += self._waiting_lines(last, room - size_of(lines))
        return lines

    def waiting_only(self, room_in_bytes: int) -> list[str]:
        """The headline and what waits; empty when nothing does."""
        if not self._waiting:
            return []
        step = [ARRIVE_STEP] if any(item.calls_for_arrive for item in self._waiting) else []

        def text(room: int) -> list[str]:
            return [self.headline, *self._waiting_lines(self._waiting, room), *step]

        def fits(room: int) -> bool:
            return len("\n".join(text(room)).encode()) <= room_in_bytes

        return text(most_that_fits(room_in_bytes, fits)) if fits(0) else []

    def _waiting_lines(self, items: list[Waiting], room: int) -> list[str]:
        lines = [line for item in items[:MOST_WAITING] for line in item_lines(self._store, item, MOST_WAITING)]
        total = sum(len(item.threads) or 1 for item in items)
        return lines_within(lines[:MOST_WAITING], room, total=total, indent=INDENT, hint="hyphae_status lists all")

    def _other_lines(self, most: int, room: int) -> list[str]:
        lines = [thread_line(self._store, version) for version in self._others[:most]]
        return lines_within(lines, room, total=len(self._others), indent=INDENT, hint="hyphae_primordia lists all")
