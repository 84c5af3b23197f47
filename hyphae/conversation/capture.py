"""Add what is new in agents' sessions to their conversations. Callers check the user's consent first."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any

from hyphae.conversation.folder import Log, writing_lock
from hyphae.conversation.following import Bookmark, load_bookmarks, save_bookmarks
from hyphae.conversation.keeping import Keeper
from hyphae.conversation.migration import migrate_drafts
from hyphae.conversation.model import AGENTS_WORDS, Kind, Step, Turn
from hyphae.conversation.pause import beginning
from hyphae.conversation.readers.gemini import typed_text
from hyphae.conversation.readers.reader import Event, Happening, Reader, Row, Transcript, as_text, digest, prompt
from hyphae.conversation.readers.table import READERS
from hyphae.errors import HyphaeError, RecordError
from hyphae.git.history.branches import checked_out
from hyphae.git.repo import DETACHED, HEADS, Repo
from hyphae.hosts.protocol import PROMPT_EVENTS, HostCall
from hyphae.store.allowed_secrets import allowed_digests
from hyphae.store.store import Store
from hyphae.system import process_table
from hyphae.system.files import remove_folder
from hyphae.text.times import now, read_iso

# A host waits only so long for a hook, at a session's end about a second. The send reads what is left.
READ_SECONDS = 0.5
_PAUSE_SECONDS = 0.01  # long enough for a hook that waits for the lock to get it
# After these, a transcript must hold a prompt. A session can end without one.
_REPLY_EVENTS = ("Stop", "AfterAgent")
_MOST_TURNS_IN_MEMORY = 100
# What reading a row of a strange shape may raise.
_STRANGE_ROW = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)


def capture_call(store: Store, repo: Repo, call: HostCall) -> None:
    """For every hook of a session in `repo`."""
    if call.transcript and READERS.get(call.host, Reader)({}).is_subagents(call.transcript):
        return
    migrate_drafts(store)
    with writing_lock(store):
        bookmarks = load_bookmarks(store)
        key = session_key(call.host, call.session_id or call.transcript)
        bookmark = bookmarks.pop(key, None) or bookmarks.pop(call.transcript, None)  # earlier keys were paths
        if not bookmark:
            is_fresh = call.given.get("source") in ("startup", "clear")
            bookmark = Bookmark(call.host, call.session_id, since=0 if is_fresh else beginning(store))
        bookmarks[key], bookmark.session = bookmark, call.session_id  # now the last
        _Capture(store, repo, bookmark).read(call)
        save_bookmarks(store, bookmarks)


def catch_up(store: Store, keys: list[str]) -> None:
    """Read what these sessions have added since their last hook: an interrupted or killed turn has none at its end."""
    for key in keys:
        while store.here and _read_some(store, store.here, key):
            time.sleep(_PAUSE_SECONDS)


def _read_some(store: Store, repo: Repo, key: str) -> bool:
    """Returns whether more is left. A long read goes in pieces, so that no hook has to wait long for the lock."""
    with writing_lock(store):
        bookmarks = load_bookmarks(store)
        if not (bookmark := bookmarks.get(key)):
            return False
        with contextlib.suppress(HyphaeError):  # that work tree may be gone
            work_tree = repo if bookmark.root == repo.root else Repo(bookmark.root)
            repo = work_tree if work_tree.common_dir == repo.common_dir else repo
        capture = _Capture(store, repo, bookmark)
        capture.read()
        save_bookmarks(store, bookmarks)
    return capture.is_behind


def session_key(host: str, session_id: str) -> str:
    return f"{host}:{session_id}"


class _Capture:
    """One read of one session. It moves the bookmark."""

    def __init__(self, store: Store, repo: Repo, bookmark: Bookmark) -> None:
        self._store, self._repo, self._bookmark = store, repo, bookmark
        self._keeper = Keeper(repo, allowed_digests(store))
        self._reader = READERS.get(bookmark.host, Reader)(bookmark.memory)
        self.is_behind = self._has_changed = False
        self._grown_at = 0  # when the last turn grew in this read
        self._from_subagents: list[tuple[int, Event]] = []  # the earliest last

    def read(self, call: HostCall | None = None) -> None:
        """`call` is the hook that is running, or None when catching up."""
        bookmark = self._bookmark
        named = call.transcript if call and self._reader.MARKS else ""
        # At a resume, Gemini CLI's start hook names a stub.
        if call and named and not (call.given.get("source") and os.path.exists(bookmark.transcript)):
            bookmark.transcript = self._reader.find_transcript(named)
        if not bookmark.conversation.isalnum():
            origin = (self._store.identity.machine, self._repo.common_dir, bookmark.host)
            bookmark.conversation = digest(repr((*origin, bookmark.session or bookmark.transcript)))
        self._log = Log(self._store, bookmark.conversation)
        self._present = self._branch_of_news(is_live=bool(call and (call.ends_turn or not bookmark.transcript)))
        trouble = self._read_transcript() if bookmark.transcript else ""
        bookmark.trouble = trouble and bookmark.trouble
        if call and not self.is_behind and self._is_in_project():
            self._read_hook(call, trouble)
        if call and call.event in PROMPT_EVENTS:
            process = process_table.agent_host()
            bookmark.running, bookmark.process = True, {"pid": process.pid, "at": process.started} if process else {}
        elif call and call.ends_turn:
            bookmark.running, bookmark.asked = False, ""
        self._save()

    def _branch_of_news(self, *, is_live: bool) -> str:
        """When catching up, the user may have switched since the last row. The time of HEAD tells."""
        noted = self._bookmark.branch
        with contextlib.suppress(OSError):
            written_at = os.stat(self._bookmark.transcript).st_mtime_ns
            has_switched = os.stat(f"{self._repo.git_dir}/HEAD").st_mtime_ns >= written_at
            if noted and not is_live and (has_switched or self._bookmark.root != self._repo.root):
                return noted
        return checked_out(self._repo) or noted or DETACHED

    def _read_transcript(self) -> str:
        """Returns why it could not be read, if so."""
        bookmark = self._bookmark
        try:
            with Transcript(bookmark.transcript, bookmark.offset, bookmark.checksum) as transcript:
                if transcript.was_rewritten:
                    bookmark.earlier_bytes += bookmark.offset
                    bookmark.since = max(bookmark.since, bookmark.last_row_at + 1)
                    bookmark.memory.pop("last_row", None)
                bookmark.offset = transcript.offset
                if self._log.about.updated_at:
                    self._rewind(transcript.offset)  # a read that was killed may have saved its turns
                self._read_subagents()
                self._read_rows(transcript)
                bookmark.offset, bookmark.checksum = transcript.offset, transcript.checksum()
                bookmark.size = transcript.offset if self.is_behind else transcript.size
        except RecordError as error:
            return error.cause
        except OSError as error:
            return (error.strerror or "reading it failed").lower()
        return "" if bookmark.understood else "none of its rows is a prompt in a shape that hyphae knows"

    def _read_rows(self, transcript: Transcript) -> None:
        bookmark, deadline = self._bookmark, time.monotonic() + READ_SECONDS
        self._reader.end_of_row = transcript.end_of_row
        for row in transcript.rows(self._reader.MARKS):
            bookmark.offset, bookmark.heard_at = transcript.offset, now()
            bookmark.last_row_at = _time_of(row) or bookmark.last_row_at
            for event in _whole(self._reader.read_row(row)):
                bookmark.understood |= event.kind in (Happening.PROMPT, Happening.CONTINUATION)
                if event.kind == Happening.CONTINUATION:
                    self._continue(event.text)
                elif bookmark.last_row_at >= bookmark.since and self._is_in_project():
                    self._add_from_subagents(until=bookmark.last_row_at)
                    self._add(event, _time_of(row) or now())
            if time.monotonic() > deadline and transcript.offset < transcript.size:
                self.is_behind = True
                break
        self._add_from_subagents(until=now())

    def _read_hook(self, call: HostCall, trouble: str) -> None:
        bookmark = self._bookmark
        if bookmark.transcript and call.event in PROMPT_EVENTS:
            bookmark.asked = self._keeper.text(typed_text(call.given.get("prompt")))
        if bookmark.transcript and call.event in _REPLY_EVENTS:
            bookmark.trouble = trouble
            if trouble and not call.continuing:
                for event in prompt(typed_text(call.given.get("prompt")) or bookmark.asked):
                    self._add(event, now())
        if call.ends_turn or not bookmark.transcript:
            for event in _whole(self._reader.read_hook(call.given)):
                self._add(event, now())

    def _read_subagents(self) -> None:
        """Their edits, failures and last words, from the files that they write beside the session's."""
        bookmark = self._bookmark
        for path in map(str, self._reader.subagent_files(bookmark.transcript, bookmark.session)):
            with contextlib.suppress(RecordError, OSError, *_STRANGE_ROW):
                offset, checksum, memory = bookmark.subagents.get(digest(path), (0, 0, {}))
                if os.path.getsize(path) != offset:
                    with Transcript(path, offset, checksum) as transcript:
                        self._read_subagent(type(self._reader)(memory, of_subagent=True), transcript)
                        bookmark.subagents[digest(path)] = [transcript.offset, transcript.checksum(), memory]
                    self._redact(memory)
        self._from_subagents.sort(key=lambda pair: -pair[0])

    def _read_subagent(self, reader: Reader, transcript: Transcript) -> None:
        last_words = []
        for row in transcript.rows(reader.MARKS):
            at, events = _time_of(row) or now(), _whole(reader.read_row(row))
            folder = as_text(reader.memory.get("folder"))
            for event in events if at >= self._bookmark.since and self._keeper.is_in_project(folder) else ():
                last_words = [(at, Event(Kind.FINDINGS, event.text))] if event.kind == Kind.SAID else []
                if event.kind in (Kind.EDIT, Kind.COMMAND) and (step := self._keeper.step(event, folder)):
                    kept = Event(event.kind, step.text, step.output, step.failed, step.exit_code)
                    self._from_subagents += [(at, kept)] if step.failed or step.kind == Kind.EDIT else []
        self._from_subagents += last_words

    def _add_from_subagents(self, until: int) -> None:
        while self._from_subagents and self._from_subagents[-1][0] <= until:
            at, event = self._from_subagents.pop()
            text = self._keeper.text(event.text)
            self._add_step(Step(event.kind, text, event.output, event.failed, event.number), at)

    def _add(self, event: Event, at: int) -> None:
        tail = self._log.tail
        if event.kind == Happening.PROMPT:
            text = self._keeper.text(event.text)
            self._bookmark.running = True
            if not (tail and tail[-1].prompt == text and self._may_be_told_twice(tail[-1])):
                self._begin_turn(text, at)
        elif event.kind == Happening.REWIND:
            self._rewind(event.number)
        elif event.kind == Happening.ROLLBACK:
            self._keep_first(self._log.length - max(event.number, 0))
        elif event.kind == Happening.ALL_SAID:
            rest = self._keeper.text(event.text)
            for known in tail[-1].texts(Kind.SAID) if tail else ():
                rest = rest.replace(known, "", 1).strip()
            self._add_step(Step(Kind.SAID, rest), at)
        elif event.kind != Happening.CONTINUATION:
            self._bookmark.running &= event.kind != Kind.CUT_SHORT
            if step := self._keeper.step(event, as_text(self._reader.memory.get("folder"))):
                self._add_step(step, at)

    def _may_be_told_twice(self, last: Turn) -> bool:
        """A hook may have stood in for a transcript that was late. Cursor runs Claude Code's hooks beside its own."""
        return bool(self._bookmark.trouble) if self._bookmark.transcript else not last.steps

    def _begin_turn(self, text: str, at: int) -> None:
        self._finish_turn()
        if len(self._log.tail) > _MOST_TURNS_IN_MEMORY:
            self._log.save()
        position = self._bookmark.earlier_bytes + self._bookmark.offset
        machine, host = self._store.identity.machine, self._bookmark.host
        self._log.tail.append(Turn(at, machine, host, self._branch_of_row(), text, position=position))
        self._grown_at = at

    def _add_step(self, step: Step, at: int) -> None:
        tail = self._log.tail
        if (not step.text and step.kind != Kind.TODOS) or (tail and _is_known(step, tail[-1])):
            return
        if not tail or not (self._grown_at or self._log.about.updated_at):  # no turn of this session's own yet
            self._begin_turn("", at)
        turn = self._log.tail[-1]
        if step.kind == Kind.TODOS:
            turn.steps = [earlier for earlier in turn.steps if earlier.kind != Kind.TODOS]
        turn.steps.append(step)
        turn.branch, self._grown_at = self._branch_of_row(), max(at, self._grown_at)

    def _branch_of_row(self) -> str:
        given = as_text(self._reader.memory.get("branch"))
        return self._present if given in ("", DETACHED) else given

    def _finish_turn(self) -> None:
        """A turn belongs to the branch on which it ended."""
        if self._grown_at:
            turn, about = self._log.tail[-1], self._log.about
            commit = self._repo.head if turn.branch == DETACHED else self._repo.refs().get(HEADS + turn.branch, "")
            is_scripts = self._reader.memory.get("headless") is True
            about.headless = is_scripts and (about.headless or self._log.length == 1)
            about.note(turn, self._grown_at, commit)
            self._grown_at, self._has_changed = 0, True

    def _rewind(self, offset: int) -> None:
        """Drop the turns that begin after this place in the transcript."""
        position = self._bookmark.earlier_bytes + offset
        if self._log.tail and self._log.tail[-1].position > position:
            self._keep_first(sum(turn.position <= position for turn in self._log.all_turns()))

    def _keep_first(self, count: int) -> None:
        self._finish_turn()
        self._log.keep_first(count)
        self._has_changed = True

    def _continue(self, conversation_id: str) -> None:
        """All rows so far were hyphae's. Once that conversation has gone on, the mark is only a model's echo."""
        log, is_adopted = Log(self._store, conversation_id), conversation_id == self._bookmark.conversation
        has_new_prompt = is_adopted and any(turn.prompt for turn in self._log.all_turns()[log.length :])
        if not log.tail or log.about.updated_at or has_new_prompt:
            return
        if not is_adopted:
            for turn, as_written in zip(reversed(log.all_turns()), reversed(self._log.all_turns()), strict=False):
                turn.position = as_written.position
            log.save()
            remove_folder(self._log.folder)
        self._log, self._bookmark.conversation = log, conversation_id
        self._grown_at, self._has_changed, self._bookmark.since, self._bookmark.running = 0, False, 0, False

    def _is_in_project(self) -> bool:
        return self._keeper.is_in_project(as_text(self._reader.memory.get("folder")))

    def _save(self) -> None:
        bookmark, about = self._bookmark, self._log.about
        if self._grown_at and not self.is_behind:
            self._log.tail[-1].branch = self._present  # a host's word for it can be stale
        self._finish_turn()
        if self._has_changed:
            identity = self._store.identity
            about.machine, about.author, about.host = identity.machine, identity.author, bookmark.host
            self._log.save()
            bookmark.captured_at = now()
        bookmark.root, bookmark.heard_at = self._repo.root, now()
        bookmark.branch = checked_out(self._repo) or self._present
        self._redact(bookmark.memory)

    def _redact(self, memory: dict[str, Any]) -> None:
        """What a reader remembers of the session's words lies in tables of entries."""
        for table in memory.values():
            if isinstance(table, dict):
                table.update({key: self._redacted(entry) for key, entry in table.items()})

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._redacted(item) for item in value]
        return self._keeper.without_secrets(value) if isinstance(value, str) else value


def _whole(events: Iterator[Event]) -> list[Event]:
    """A row's events, as far as the row could be understood."""
    found: list[Event] = []
    with contextlib.suppress(*_STRANGE_ROW):
        found.extend(events)
    return found


def _time_of(row: Row) -> int:
    """0 if the row gives none."""
    return min(max(read_iso(as_text(row.get("timestamp"))) or 0, 0), now())


def _is_known(step: Step, turn: Turn) -> bool:
    """A hook's input and the transcript tell of the same reply, in either order. So do a subagent and its caller."""
    if step.kind in AGENTS_WORDS:
        return any(step.text == text or text.endswith(f"\n{step.text}") for text in turn.texts(Kind(step.kind)))
    if step.kind == Kind.CUT_SHORT:
        return bool(turn.steps) and turn.steps[-1].kind == Kind.CUT_SHORT
    return step.kind == Kind.EDIT and turn.steps[-1:] == [step]
