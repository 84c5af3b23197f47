"""The agent sessions that this clone follows: how far each has been read, since when, and whether reading works."""

import contextlib
import json
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from hyphae.conversation.folder import ONLY_THE_USER
from hyphae.conversation.model import checked
from hyphae.conversation.pause import beginning
from hyphae.errors import RecordError
from hyphae.hosts.table import title_of
from hyphae.store.consent import allows_drafts
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde, load_json, write_file
from hyphae.text.lines import one_line
from hyphae.text.times import age, format_time, now

if TYPE_CHECKING:
    from hyphae.results import Capture


MOST_BOOKMARKS = 100


@dataclass
class Bookmark:
    """One session. Times are in microseconds."""

    host: str = ""
    session: str = ""
    conversation: str = ""  # the id of the one that its turns go to
    root: str = ""  # the work tree that it was last in
    branch: str = ""  # what was checked out there
    since: int = 0  # earlier rows are not read
    heard_at: int = 0  # when it last showed life
    captured_at: int = 0  # when it last added to its conversation
    running: bool = False  # a turn is under way
    process: dict[str, Any] = field(default_factory=dict)  # the host's, during a turn
    asked: str = ""  # that turn's prompt, redacted, in case the transcript cannot be read
    understood: bool = False  # a prompt has been found in the transcript
    trouble: str = ""  # why the transcript yielded nothing at the last turn's end
    transcript: str = ""  # empty for a host that names none
    offset: int = 0
    checksum: int = 0
    size: int = 0  # the file's at the last read: more than `offset` if its last line was not whole
    earlier_bytes: int = 0  # of the files that this one replaced, so that positions only grow
    last_row_at: int = 0
    memory: dict[str, Any] = field(default_factory=dict)  # the reader's, redacted
    subagents: dict[str, Any] = field(default_factory=dict)  # each file's offset, checksum and reader's memory

    def has_grown(self) -> bool:
        try:
            return bool(self.transcript) and os.stat(self.transcript).st_size != self.size
        except OSError:
            return False


def load_bookmarks(store: Store) -> dict[str, Bookmark]:
    """By host and session; the last to be heard comes last."""
    bookmarks = {}
    for key, saved in load_json(store.project_private.transcript_bookmarks).items():
        with contextlib.suppress(RecordError):
            bookmarks[key] = checked(Bookmark, saved)
    began = beginning(store) if bookmarks else 0
    for bookmark in bookmarks.values():
        if bookmark.heard_at < began:  # it has outlived a time without consent
            bookmark.since = max(bookmark.since, began)
    return bookmarks


def save_bookmarks(store: Store, bookmarks: dict[str, Bookmark]) -> None:
    kept = json.dumps(dict(list(bookmarks.items())[-MOST_BOOKMARKS:]), default=vars)
    write_file(store.project_private.transcript_bookmarks, kept, ONLY_THE_USER, durable=False)


class CaptureProblem(NamedTuple):
    message: str
    fix: str = "git hyphae sporulate"


class CaptureReport:
    """For `doctor`. `lines` say in words what `captures` holds."""

    def __init__(self) -> None:
        self.captures: list[Capture] = []
        self.lines: list[str] = []
        self.problems: list[CaptureProblem] = []


def capture_report(store: Store) -> CaptureReport:
    report = CaptureReport()
    if not allows_drafts(store):
        return report
    bookmarks = sorted(load_bookmarks(store).values(), key=lambda bookmark: bookmark.captured_at)
    for host, last in {one.host: one for one in bookmarks if one.captured_at}.items():
        report.captures.append({"host": host, "at": format_time(last.captured_at), "branch": last.branch})
        when = age(last.captured_at, now())
        report.lines.append(f"Last capture from {title_of(host)}: {when}, on {one_line(last.branch, 100)}.")
    if not report.captures:
        report.lines.append("Conversations are kept, and no agent's turn has been captured here yet.")
    report.problems = [CaptureProblem(sentence) for sentence in troubles(store).values()]
    return report


def troubles(store: Store) -> dict[str, str]:
    """A sentence for each host whose latest transcript yielded nothing."""
    latest = {one.host: one for one in load_bookmarks(store).values() if one.trouble or one.understood}
    return {
        host: f"{title_of(host)}'s transcript cannot be read, so save by hand: {one.trouble}. The conversation lacks "
        f"what is in {one_line(home_as_tilde(one.transcript), 300)}."
        for host, one in latest.items()
        if one.trouble
    }
