"""What hyphae does while an agent works: keep the conversation, and send it when a turn has ended."""

from hyphae.conversation.pause import begin_now, delete_if_withdrawn
from hyphae.git.repo import DETACHED
from hyphae.handoff.background_send import retry_if_owed, start_if_allowed, start_watching
from hyphae.hosts.protocol import PROMPT_EVENTS, REMIND, START, TURN_STEP, HostCall
from hyphae.hosts.table import title_of
from hyphae.store.consent import allows_drafts
from hyphae.store.store import Store
from hyphae.system.files import load_json, save_json
from hyphae.text.lines import one_line
from hyphae.text.times import SECOND, age, now

MOST_UNTOLD_SESSIONS = 10
# Another host's work is news to a new session for this long.
TOLD_OF_SECONDS = 14 * 24 * 3600


def follow_session(store: Store, call: HostCall, hook: str) -> None:
    """For every hook that a host runs. Without consent, nothing of the session is read or kept."""
    try:
        if not allows_drafts(store):
            delete_if_withdrawn(store)
            begin_now(store)
        elif call.host and call.folder and store.here:
            if call.ends_turn:  # a turn is noted with its branch's commit
                store.here.read_refs_ahead()
            from hyphae.conversation.capture import capture_call

            capture_call(store, store.here, call)
            if hook == TURN_STEP:  # also after a tool call: the watcher may have given up during a long one
                start_watching(store)
    finally:
        if call.ends_turn and hook != REMIND:  # the turn-end hook runs beside that one
            start_if_allowed(store)
        elif hook == START or call.event in PROMPT_EVENTS:
            retry_if_owed(store)


def tell_new_session(store: Store, call: HostCall) -> None:
    """Of a transcript that yields nothing, and of what another host has done on this branch on this machine."""
    if not (allows_drafts(store) and store.here) or call.compacted:
        return
    from hyphae.conversation.folder import own_conversations
    from hyphae.conversation.following import troubles

    for sentence in troubles(store).values():
        store.report.notify(sentence)
    branch = store.here.branch() or DETACHED
    here = [about for about in own_conversations(store) if branch in about.branches]
    latest = max(here, key=lambda about: (not about.headless, about.updated_at), default=None)
    is_continued = latest and any(latest.id in about.continues for about in here)
    if not latest or not latest.updated_at or latest.host == call.host or is_continued or not call.host:
        return
    use = latest.branches[branch]
    if now() - use.updated_at < TOLD_OF_SECONDS * SECOND:
        store.report.notify(
            f"{title_of(latest.host)} worked on this branch {age(use.updated_at, now())}. The tool hyphae_conversation "
            f'shows it (in a shell: git hyphae conversation). Its task: "{one_line(use.first_prompt, 80)}"'
        )


def keep_for_next_prompt(store: Store, call: HostCall, start_text: str) -> None:
    """For a host that will not pass the session-start text on to its model."""
    untold = {**load_json(store.private.untold_start), call.session_id: start_text}
    save_json(store.private.untold_start, dict(list(untold.items())[-MOST_UNTOLD_SESSIONS:]))


def take_untold_text(store: Store, call: HostCall) -> str:
    untold = load_json(store.private.untold_start)
    text = str(untold.pop(call.session_id, ""))
    if text:
        save_json(store.private.untold_start, untold)
    return text
