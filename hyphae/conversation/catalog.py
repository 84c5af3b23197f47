"""The user's conversations: this clone's, and those in the parcels of their other clones."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hyphae.conversation.folder import own_conversations, own_folder, read_about, read_turns
from hyphae.conversation.migration import migrate_drafts
from hyphae.conversation.model import BranchUse, Conversation, Turn, decode_conversations
from hyphae.errors import HyphaeError, explain
from hyphae.git.history.branches import default_names, renamings
from hyphae.git.repo import DETACHED, Repo
from hyphae.parcel.received import Parcel, parcels
from hyphae.store.consent import allows_drafts
from hyphae.store.notes import CONVERSATIONS_NOTE
from hyphae.store.store import Store
from hyphae.text.lines import command, one_line
from hyphae.text.times import SECOND, now
from hyphae.threads.catalog import Catalog

DAY = 24 * 3600 * SECOND
# After this long without a turn, work that nothing else would end is no longer offered.
STALE_AFTER = 14 * DAY


class Known(NamedTuple):
    """A conversation, and where its turns lie."""

    about: Conversation
    folder: Path
    parcel: Parcel | None = None  # None for this clone's own

    def turns(self) -> list[Turn]:
        turns = read_turns(self.folder)
        for turn in turns:
            turn.branch = self.about.renamed.get(turn.branch, turn.branch)
        return turns

    @property
    def is_fetched(self) -> bool:
        fetched = read_about(self.folder) if self.parcel else self.about
        return bool(fetched and fetched.updated_at >= self.about.updated_at)


class History:
    """The turns of several conversations, numbered through. A turn that several share stands once."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self.conversation_of: dict[int, str] = {}  # each turn's, by its number


def read_latest(store: Store) -> None:
    """Bring this clone's conversations up to date with their transcripts."""
    try:
        if not allows_drafts(store):
            return
        from hyphae.conversation.following import load_bookmarks

        migrate_drafts(store)
        if grown := [key for key, bookmark in load_bookmarks(store).items() if bookmark.has_grown()]:
            from hyphae.conversation.capture import catch_up

            catch_up(store, grown)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The conversation may lack the agent's last turn. {explain(error)}")


def known_conversations(store: Store, *, every_project: bool = False) -> list[Known]:
    """Oldest first, and offline. One that only went on elsewhere is left out, for the one that continues it.

    `every_project` adds what a home's other projects have sent.
    """
    own = []
    if allows_drafts(store):
        with contextlib.suppress(OSError):  # a read-only sandbox leaves that to the next hook
            migrate_drafts(store)
        own = own_conversations(store)
    known = [Known(about, own_folder(store) / about.id) for about in own]
    if store.here and own:
        follow_renamings(store.here, own)
    for parcel in parcels(store):
        if parcel.in_this_project or every_project:
            known += [Known(about, Path(parcel.conversations_folder, about.id), parcel) for about in _index_of(parcel)]
    # After an adoption, two clones may hold the same one.
    newest = {one.about.id: one for one in sorted(known, key=lambda one: (one.about.updated_at, not one.parcel))}
    known = [one for one in newest.values() if one.about.updated_at and one.about.length]
    continued = {pair for one in known for pair in one.about.continues.items()}
    distinct = [one for one in known if (one.about.id, one.about.updated_at) not in continued]
    # A script's run beside a person's session does not have the last word.
    return sorted(distinct, key=lambda one: one.about.updated_at - DAY * one.about.headless)


def on_branch(store: Store, branch: str) -> list[Known]:
    return [one for one in known_conversations(store) if (branch or DETACHED) in one.about.branches]


def fetch_turns(store: Store, wanted: Iterable[Known]) -> None:
    """Uses the network only for turns that are not here yet."""
    from hyphae.parcel.large_parts import fetch_conversations

    for parcel in {one.parcel.clone: one.parcel for one in wanted if one.parcel and not one.is_fetched}.values():
        try:
            fetch_conversations(store, parcel)
        except HyphaeError as error:
            store.report.notify(f"The conversation from {one_line(parcel.machine, 60)} was not fetched. {error}")


def history_of(store: Store, conversations: Iterable[Known]) -> History:
    history = History()
    seen: set[object] = set()
    for one in conversations:
        if not one.is_fetched:
            machine, fetch = one_line(one.about.machine, 60), command("git hyphae conversation", one.about.branch)
            store.report.notify(f"The latest turns from {machine} are not here yet. To fetch them: {fetch}")
        turns = [turn for turn in one.turns() if turn.identity not in seen]
        seen.update(turn.identity for turn in turns)
        for turn in turns:
            history.turns.append(turn)
            turn.n = len(history.turns)
            history.conversation_of[turn.n] = one.about.id
    return history


def follow_renamings(repo: Repo, conversations: list[Conversation]) -> list[Conversation]:
    """Give them the present names of their branches. Returns those that changed."""
    changed = []
    for former, its_renamings in renamings(repo).items():
        for about in (about for about in conversations if former in about.branches):
            use = about.branches[former]
            # An earlier conversation is that of another branch, which had the name before.
            if name := next((one.branch for one in its_renamings if one.since <= use.updated_at // SECOND), ""):
                about.renamed = {old: name if new == former else new for old, new in about.renamed.items()}
                about.renamed[former] = name
                about.branches.setdefault(name, about.branches.pop(former)).first_prompt = use.first_prompt
                changed.append(about)
    return changed


class Endings:
    """Whether the work that a conversation did on a branch is over."""

    def __init__(self, store: Store) -> None:
        from hyphae.threads.shipping import Shipping

        catalog = Catalog(store)
        self._shipping = Shipping(store, catalog.ownership)
        self.trunks = default_names(store.here) if store.here else set()
        own = [
            version
            for version in (*catalog.open_threads(), *catalog.closings())
            if not store.identity.is_other_author(version.author) and catalog.ownership.is_in_project(version)
        ]
        self._opened = [version for version in own if version.is_open]
        self._closed = [version for version in own if not version.is_open]

    def has_open_thread(self, branch: str) -> bool:
        return any(version.branch == branch for version in self._opened)

    def closed_at(self, branch: str) -> int:
        """When the user last closed a thread on the branch and left none open; 0 if never."""
        opened = [version.created_at for version in self._opened if version.branch == branch]
        closings = (version.closed_at for version in self._closed if version.branch == branch)
        return max((time for time in closings if all(time < created for created in opened)), default=0)

    def is_over(self, branch: str, use: BranchUse) -> bool:
        """Its thread was closed, or its branch has shipped or is long gone."""
        is_stale = now() - use.updated_at > STALE_AFTER
        if use.asked_at <= self.closed_at(branch) or (branch == DETACHED and is_stale):
            return True
        if branch == DETACHED or branch in self.trunks:
            return False
        outcome = self._shipping.of_branch(branch, use.commit)
        return outcome.shipped or (outcome.gone and is_stale)

    def unfinished(self, branch: str, conversations: list[Known]) -> list[Known]:
        """Of those on the branch. A trunk never ships, so with no thread its work begins afresh after a long pause."""
        found = [one for one in conversations if not self.is_over(branch, one.about.branches[branch])]
        if branch in self.trunks and not self.has_open_thread(branch):
            for place in reversed(range(1, len(found))):
                if found[place].about.began_at - found[place - 1].about.updated_at > STALE_AFTER:
                    return found[place:]
        return found


def _index_of(parcel: Parcel) -> list[Conversation]:
    return decode_conversations(parcel.note(CONVERSATIONS_NOTE) or b"")
