"""What is new in one session: its events since the bookmark, with their times, grouped by branch."""

from __future__ import annotations

import os
import time

from hyphae.errors import RecordError
from hyphae.machine.drafts.bookmarks import Bookmark
from hyphae.machine.drafts.noting import Batch
from hyphae.machine.drafts.reader import PROMPT, REPLY, Event, Row, as_text
from hyphae.machine.drafts.readers import reader_of
from hyphae.machine.drafts.transcript import Transcript
from hyphae.text.times import now, read_iso

# A host ends a hook after 10 s. What is not read by this time is left for the next read.
READ_SECONDS = 6
# What reading a row of a strange shape may raise.
_STRANGE_ROW = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class SessionNews:
    """Reading moves the bookmark. `roots` are the project's work trees: what happened outside them is skipped."""

    def __init__(self, bookmark: Bookmark, roots: list[str], allowed_since: int = 0) -> None:
        """Rows from before the time `allowed_since` are skipped too."""
        self._bookmark, self._roots, self._allowed_since = bookmark, roots, allowed_since
        self._reader = reader_of(bookmark.host)(bookmark.memory)
        self._is_inside: dict[str, bool] = {"": True}
        owner = self._reader.project_folder(bookmark.transcript) if bookmark.transcript else ""
        self._is_of_another_project = not self._in_project(owner)  # as far as the session has been read
        self._last_time = 0
        self._has_prompt = self._is_behind = False
        self._earlier_turns: dict[str, Batch] = {}  # by the branch that the host gave at each turn's end
        self._turn = Batch()
        self.last_branch = ""  # as the host gave it, if it does
        self.written_at = 0  # when the transcript last changed
        self.trouble = ""  # why the transcript could not be read

    def read_transcript(self) -> None:
        bookmark = self._bookmark
        if not (bookmark.transcript and self._reader.MARKS):
            return
        if self._is_of_another_project:
            return
        try:
            with Transcript(bookmark.transcript, bookmark.offset, bookmark.checksum) as transcript:
                self._read_rows(transcript)
                bookmark.offset, bookmark.checksum = transcript.offset, transcript.checksum()
                bookmark.size = transcript.offset if self._is_behind else transcript.size
        except RecordError as error:
            self.trouble = error.cause
        except OSError as error:
            self.trouble = (error.strerror or "reading it failed").lower()

    def read_hook(self, given: Row) -> None:
        if self._is_of_another_project or self._is_behind:
            return
        try:
            for event in list(self._reader.read_hook(given, self._turn.events)):
                self._add(event, now())
        except _STRANGE_ROW:
            pass

    def by_branch(self, present: str) -> dict[str, Batch]:
        """The last turn is on `present`. So are earlier ones, unless the host saw them end on another branch."""
        batches: dict[str, Batch] = {}
        for given, batch in [*self._earlier_turns.items(), (self.last_branch, self._turn)]:
            if batch.events:
                branch = present if given in (self.last_branch, "", "HEAD") else given
                batches.setdefault(branch, Batch()).absorb(batch)
        return batches

    def _read_rows(self, transcript: Transcript) -> None:
        self.written_at = min(transcript.written_at, now())
        from_the_start, understood = transcript.offset == 0, False
        deadline = time.monotonic() + READ_SECONDS
        if transcript.was_rewritten:
            self._reader.memory.clear()
        for row in transcript.rows(self._reader.MARKS):
            try:
                if folder := self._reader.folder(row):
                    self._is_of_another_project = not self._in_project(folder)
                is_ours = not self._is_of_another_project and self._is_allowed(row)
                events = list(self._reader.read_row(row)) if is_ours else []
            except _STRANGE_ROW:
                continue
            understood = understood or bool(events) or not is_ours
            for event in events:
                event.is_reread = transcript.was_rewritten
                self._add(event, self._time_of(event, row, transcript.was_rewritten))
            self.last_branch = self._reader.branch
            if time.monotonic() > deadline:
                self._is_behind = True
                return
        if from_the_start and transcript.lines_read and not understood:
            self.trouble = "none of its rows has a shape that hyphae knows"

    def _is_allowed(self, row: Row) -> bool:
        """A row with no time is allowed only if its session's earlier rows have been read since."""
        if not self._allowed_since:
            return True
        stated = read_iso(as_text(row.get("timestamp")))
        return stated >= self._allowed_since if stated else bool(self._bookmark.offset)

    def _time_of(self, event: Event, row: Row, is_reread: bool) -> int:
        """The row's own time, if it lies between the last read and this one. Otherwise it counts from now on."""
        last_read = self._bookmark.read_at
        stated = (read_iso(as_text(row.get("timestamp"))) or 0) if last_read else 0
        if event.kind == REPLY and not self._has_prompt and 0 < stated < last_read:
            return stated  # the last turn's, which reached the file after its hook had run
        earliest = 1 if is_reread else max(last_read, 1)
        # A file's time can be a tick behind the clock.
        return stated if earliest <= stated <= now() else max(self.written_at, last_read + 1)

    def _add(self, event: Event, at: int) -> None:
        if event.kind == PROMPT:
            self._earlier_turns.setdefault(self.last_branch, Batch()).absorb(self._turn)
            self._turn, self._has_prompt = Batch(), True
        event.at = self._last_time = max(at, self._last_time + 1)
        self._turn.add(event)

    def _in_project(self, folder: str) -> bool:
        """A repo that lies inside a work tree is another project."""
        if folder not in self._is_inside:
            path = os.path.realpath(folder)
            while path not in self._roots and path != "/" and not os.path.lexists(f"{path}/.git"):
                path = os.path.dirname(path)
            self._is_inside[folder] = path in self._roots
        return self._is_inside[folder]
