"""What `continue` needs: a conversation as plain exchanges, and a place for the turns that follow them."""

import os
from dataclasses import dataclass, replace

from hyphae.conversation.capture import session_key
from hyphae.conversation.catalog import fetch_turns, history_of, known_conversations, on_branch, read_latest
from hyphae.conversation.excerpt import WHOLE, choose, step_lines, step_text
from hyphae.conversation.folder import Log, writing_lock
from hyphae.conversation.following import Bookmark, load_bookmarks, save_bookmarks
from hyphae.conversation.marks import as_own, continuation_mark
from hyphae.conversation.model import Conversation, Kind, Turn
from hyphae.conversation.readers.reader import Reader
from hyphae.conversation.readers.table import READERS
from hyphae.errors import HyphaeError
from hyphae.store.consent import allows_drafts
from hyphae.store.store import Store
from hyphae.text.lines import count_tokens, keep_both_ends, one_line

RESUMED_TOKENS = 100_000


@dataclass
class Exchange:
    """One turn as two messages, of which neither is empty."""

    at: int
    user: str
    agent: str


def latest_conversation(store: Store, branch: str) -> Conversation | None:
    """Of those that worked on the branch, on any of the user's machines. It fetches that one's turns."""
    read_latest(store)
    found = on_branch(store, branch)[-1:]
    fetch_turns(store, found)
    return found[0].about if found else None


def messages_to_resume(store: Store, conversation: Conversation, budget: int = RESUMED_TOKENS) -> list[Exchange]:
    """Every turn. If that is too long, those since the last compaction's summary; failing that, an excerpt."""
    turns = _turns_of(store, conversation)
    if _fits(whole := [_exchange(turn) for turn in turns], budget):
        return whole
    more = "The tool hyphae_conversation, or `git hyphae conversation`, shows all turns."
    if summarised := [place for place, turn in enumerate(turns) if turn.texts(Kind.SUMMARY)]:
        turn = turns[summarised[-1]]
        start = max(place for place, step in enumerate(turn.steps) if step.kind == Kind.SUMMARY)
        opening = replace(turn, prompt=as_own(f"This begins at the conversation's last summary. {more}"))
        opening.steps = turn.steps[start:]
        if _fits(since := [_exchange(opening), *whole[summarised[-1] + 1 :]], budget):
            return since
    chosen = [_exchange(turns[place], size) for place, size in choose(turns, budget).items()]
    return [Exchange(turns[0].at, as_own(f"Some turns below are left out or cut. {more}"), "Understood."), *chosen]


def begin_continuation(store: Store, conversation: Conversation, host: str, session_id: str = "") -> str:
    """Call it before writing a host's session, and end the last message there with the mark that it returns.

    The session's new turns then follow a copy of the conversation's, which stands for the original unless that goes on
    too. A host without a transcript never shows the mark again, and is known by `session_id`.
    """
    new_id = os.urandom(5).hex()
    if allows_drafts(store):
        with writing_lock(store):
            log = Log(store, new_id)
            log.tail += [replace(turn, position=0) for turn in _turns_of(store, conversation)]
            continues = conversation.continues | {conversation.id: conversation.updated_at}
            log.about = replace(conversation, id=new_id, updated_at=0, renamed={}, continues=continues)
            log.save()
            if session_id and not READERS.get(host, Reader).MARKS:
                bookmark = Bookmark(host, session_id, new_id)
                save_bookmarks(store, load_bookmarks(store) | {session_key(host, session_id): bookmark})
    return continuation_mark(new_id)


def _turns_of(store: Store, conversation: Conversation) -> list[Turn]:
    found = [one for one in known_conversations(store) if one.about.id == conversation.id][-1:]
    if not (found and found[0].is_fetched and (turns := history_of(store, found).turns)):
        raise HyphaeError(
            f"The latest turns of the conversation from {one_line(conversation.machine, 60)} are not here.",
            "Try again when the remote can be reached, or after `git hyphae leave` there.",
        )
    return turns


def _exchange(turn: Turn, size: int = WHOLE) -> Exchange:
    """What the agent did stands as lines among its words: a tool call of one host means nothing to another."""
    if size == WHOLE:
        lines = [step.text if step.kind == Kind.SAID else f"[{step_text(step)}]" for step in turn.steps]
    else:
        lines = step_lines(turn, size)
    asked = keep_both_ends(turn.prompt, 4 * size) or as_own("The agent went on without a prompt.")
    return Exchange(turn.at, asked, "\n\n".join(lines) or "[This turn ended without a reply.]")


def _fits(exchanges: list[Exchange], budget: int) -> bool:
    return sum(count_tokens(one.user) + count_tokens(one.agent) for one in exchanges) <= budget
