"""Renew the drafts from agents' sessions. Callers check the user's consent first."""

from __future__ import annotations

import os
from typing import Any

from hyphae.errors import HyphaeError
from hyphae.git.history.branches import default_names
from hyphae.git.repo import HEADS, Repo
from hyphae.hosts.protocol import HostCall
from hyphae.hosts.table import HOSTS
from hyphae.machine.drafts.bookmarks import Bookmark, load_bookmarks, save_bookmarks
from hyphae.machine.drafts.folder import DraftFolder
from hyphae.machine.drafts.health import record_capture, record_trouble
from hyphae.machine.drafts.moving import follow_renamed_drafts, take_along
from hyphae.machine.drafts.noting import Batch, Noter
from hyphae.machine.drafts.pause import end_pause
from hyphae.machine.drafts.reader import EDIT
from hyphae.machine.drafts.readers import reader_of
from hyphae.machine.drafts.session_news import SessionNews
from hyphae.records.draft import DETACHED, STALE_AFTER, Draft
from hyphae.store.allowed_secrets import allowed_digests
from hyphae.store.store import Store
from hyphae.system.files import read_text
from hyphae.text.times import now


def capture_call(store: Store, repo: Repo, call: HostCall) -> None:
    """For every hook of a session in `repo`. The transcript is noted at once, since the first turn may be killed."""
    folder = DraftFolder(store)
    with folder.lock:
        bookmarks = load_bookmarks(folder.private.transcript_bookmarks)
        transcript = call.transcript if reader_of(call.host).MARKS else ""
        key = transcript or f"{call.host}:{call.session_id}"
        bookmark = bookmarks.pop(key, Bookmark(call.host, transcript))
        bookmarks[key] = bookmark  # now the last
        capture = _Capture(store, repo, folder, bookmark)
        if call.ends_turn or not transcript:
            capture.read(call)
        elif not bookmark.read_at:
            bookmark.began_at = bookmark.read_at = now()
            bookmark.root, bookmark.branch = repo.root, _checked_out(repo) or DETACHED
        elif bookmark.has_grown():
            capture.read(None)
        save_bookmarks(folder.private.transcript_bookmarks, bookmarks)


def catch_up(store: Store, repo: Repo) -> None:
    """Read what the sessions have added since their last hook: a turn that was killed has none at its end."""
    folder = DraftFolder(store)
    with folder.lock:
        bookmarks = load_bookmarks(folder.private.transcript_bookmarks)
        grown = [bookmark for bookmark in bookmarks.values() if bookmark.host in HOSTS and bookmark.has_grown()]
        for bookmark in grown:
            try:
                work_tree = repo if bookmark.root == repo.root else Repo(bookmark.root)
            except HyphaeError:
                continue  # that work tree is gone
            if work_tree.common_dir == repo.common_dir:
                _Capture(store, work_tree, folder, bookmark).read(None)
        if grown:
            save_bookmarks(folder.private.transcript_bookmarks, bookmarks)


class _Capture:
    """One read of one session."""

    def __init__(self, store: Store, repo: Repo, folder: DraftFolder, bookmark: Bookmark) -> None:
        self._store, self._repo, self._folder, self._bookmark = store, repo, folder, bookmark
        self._allowed = allowed_digests(store)
        self._allowed_since = end_pause(store)

    def read(self, call: HostCall | None) -> None:
        """`call` is the hook that is running, or None when catching up."""
        bookmark, private = self._bookmark, self._folder.private
        news = SessionNews(bookmark, self._repo.work_trees(), self._allowed_since)
        news.read_transcript()
        if call:
            news.read_hook(call.given)
        present = self._branch_of_last_turn(news, is_live=bool(call))
        batches = news.by_branch(present)
        for branch, batch in batches.items():
            self._renew(branch, batch)
        if batches:
            record_capture(private, bookmark.host, present)
        if call and bookmark.transcript:
            record_trouble(private, bookmark.host, bookmark.transcript, news.trouble)
        bookmark.has_edited |= any(event.kind == EDIT for batch in batches.values() for event in batch.events)
        bookmark.root, bookmark.branch, bookmark.read_at = self._repo.root, present, now()
        bookmark.began_at = bookmark.began_at or min((one.events[0].at for one in batches.values()), default=now())
        bookmark.memory = self._redacted(bookmark.memory)

    def _branch_of_last_turn(self, news: SessionNews, *, is_live: bool) -> str:
        """When catching up, the user may have switched since that turn. The time of HEAD tells."""
        noted, checked_out = self._bookmark.branch, _checked_out(self._repo)
        if not is_live and noted:
            switched_at = os.stat(f"{self._repo.git_dir}/HEAD").st_mtime_ns // 1000
            if not self._bookmark.read_at <= switched_at <= news.written_at:
                return noted
        return checked_out or noted or DETACHED

    def _renew(self, branch: str, batch: Batch) -> None:
        repo, draft = self._repo, self._folder.read(branch)
        if branch in default_names(repo) and batch.events[0].at - draft.updated_at > STALE_AFTER:
            draft = Draft(branch)  # a trunk never ships, so its draft begins afresh after a long pause
        left_behind = None
        if draft.is_empty and branch not in default_names(repo):
            follow_renamed_drafts(self._folder, repo)
            if (draft := self._folder.read(branch)).is_empty:
                left_behind = take_along(self._folder, repo, self._bookmark, draft)
        Noter(repo.root, self._redact).note(draft, batch)
        times = [entry.at for entries in (draft.replies, draft.files, draft.failures) for entry in entries]
        draft.updated_at = max(draft.updated_at, draft.asked_at, *times, *draft.passed.values())
        draft.machine, draft.author = self._store.identity.machine, self._store.identity.author
        draft.host = self._bookmark.host
        draft.commit = repo.head if branch in (repo.branch(), DETACHED) else repo.refs().get(HEADS + branch, "")
        self._folder.write(draft)
        if left_behind:
            self._folder.write(left_behind)

    def _redact(self, text: str) -> str:
        from hyphae.records.secrets import redact

        return redact(text, self._allowed)

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._redacted(item) for item in value]
        return self._redact(value) if isinstance(value, str) else value


def _checked_out(repo: Repo) -> str:
    """The branch that is checked out or being rebased; empty on a detached HEAD."""
    rebased = (read_text(f"{repo.git_dir}/{folder}/head-name").strip() for folder in ("rebase-merge", "rebase-apply"))
    return repo.branch() or next((name.removeprefix(HEADS) for name in rebased if name.startswith(HEADS)), "")
