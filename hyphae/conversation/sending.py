"""The conversations' share of the parcel, and what is no longer kept."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hyphae.conversation.catalog import DAY, Endings, follow_renamings, known_conversations, read_latest
from hyphae.conversation.folder import (
    ABOUT,
    Log,
    own_conversations,
    own_folder,
    pages_in,
    read_about,
    read_turns,
    write_about,
    write_page,
    writing_lock,
)
from hyphae.conversation.model import Conversation, decode_turns, encode
from hyphae.git.repo import DETACHED
from hyphae.parcel.received import Parcel
from hyphae.store.consent import allows_drafts
from hyphae.store.notes import CONVERSATIONS_NOTE
from hyphae.store.store import Store
from hyphae.system.files import MIB, remove_folder
from hyphae.text.lines import counted
from hyphae.text.times import now

KEPT_AFTER_LAST_TURN = 30 * DAY
LARGEST_SIZE = 32 * MIB  # of all of a clone's conversations


class Share(NamedTuple):
    notes: dict[str, bytes] = {}
    files: dict[str, bytes | str] = {}

    @property
    def phrases(self) -> list[str]:
        """What it holds, in words."""
        count = sum(name.endswith(ABOUT) for name in self.files)
        return [counted(count, "conversation")] if count else []


def share(store: Store) -> Share:
    """Up to date with the transcripts, so of the same moment as the code. Callers check the user's consent."""
    read_latest(store)
    if not (store.here and own_folder(store).is_dir()):
        return Share()
    with writing_lock(store):
        conversations = sorted(own_conversations(store), key=lambda about: about.updated_at)
        for about in follow_renamings(store.here, conversations):
            write_about(own_folder(store) / about.id, about)
        conversations = [about for about in _drop_expired(store, conversations) if about.updated_at and about.length]
        pages = _within_size(
            store, [page for about in conversations for page in pages_in(own_folder(store) / about.id)]
        )
    ids = {page.parent.name for page in pages}
    abouts = {about.id: encode(about) for about in sorted(conversations, key=lambda one: one.id) if about.id in ids}
    files: dict[str, bytes | str] = {f"{page.parent.name}/{page.name}": str(page) for page in pages}
    files |= {f"{name}/{ABOUT}": data for name, data in abouts.items()}
    return Share({CONVERSATIONS_NOTE: b"".join(abouts.values())} if abouts else {}, files)


def adopt_conversations(store: Store, parcel: Parcel) -> None:
    """Make another clone's conversations this one's to keep and send, before its parcel leaves the remote."""
    from hyphae.parcel.large_parts import NotSentError, fetch_conversations

    if not (allows_drafts(store) and parcel.in_this_project and parcel.has_conversations):
        return
    with contextlib.suppress(NotSentError):  # then what was fetched earlier is all there is
        fetch_conversations(store, parcel)
    theirs = [one for one in known_conversations(store) if one.parcel and one.parcel.clone == parcel.clone]
    with writing_lock(store):
        for one in theirs:
            if about := read_about(one.folder):
                log = Log(store, about.id)
                log.all_turns()[:] = read_turns(one.folder)
                log.about = replace(about, machine=store.identity.machine)
                log.save()


def _drop_expired(store: Store, conversations: list[Conversation]) -> list[Conversation]:
    """Delete the old ones whose work is finished. Returns the others, less those that another here holds whole."""
    continued = {pair for about in conversations if about.updated_at for pair in about.continues.items()}
    old = [about for about in conversations if now() - _last_touched(store, about) > KEPT_AFTER_LAST_TURN]
    if not old:
        return [about for about in conversations if (about.id, about.updated_at) not in continued]
    endings = Endings(store)
    latest = {branch: about.id for about in conversations for branch in about.branches if about.updated_at}

    def is_finished(about: Conversation, branch: str) -> bool:
        """A trunk never ships. There, work is taken for finished once later work has followed it."""
        is_followed = branch in (*endings.trunks, DETACHED) and latest.get(branch) != about.id
        return (is_followed and not endings.has_open_thread(branch)) or endings.is_over(branch, about.branches[branch])

    for about in old:
        is_needless = not about.updated_at or (about.id, about.updated_at) in continued
        if is_needless or all(is_finished(about, branch) for branch in about.branches):
            remove_folder(own_folder(store) / about.id)
    kept = (about for about in conversations if (own_folder(store) / about.id).is_dir())
    return [about for about in kept if (about.id, about.updated_at) not in continued]


def _last_touched(store: Store, about: Conversation) -> int:
    """A continuation has no turn of its own until its session takes one."""
    return about.updated_at or (own_folder(store) / about.id).stat().st_mtime_ns // 1000


def _within_size(store: Store, pages: list[Path]) -> list[Path]:
    """Past the limit the oldest tool output goes. If words alone are over it, the oldest stay on this machine."""
    sizes = {page: page.stat().st_size for page in pages}
    excess = sum(sizes.values()) - LARGEST_SIZE
    for page in pages:
        if excess <= 0:
            return pages
        if b'"output":' in (data := page.read_bytes()):
            turns = decode_turns(data)
            for step in (step for turn in turns for step in turn.steps):
                step.output = ""
            write_page(page, data := b"".join(map(encode, turns)))
            excess, sizes[page] = excess - sizes[page] + len(data), len(data)
    staying = 0
    while excess > 0:
        excess, staying = excess - sizes[pages[staying]], staying + 1
    if staying:
        store.report.notify(
            f"The conversations are over {LARGEST_SIZE // MIB} MiB, so the oldest turns of "
            f"{counted(len({page.parent for page in pages[:staying]}), 'conversation')} stay on this machine."
        )
    return pages[staying:]
