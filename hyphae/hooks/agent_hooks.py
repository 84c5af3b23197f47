"""The agent hosts' hooks. They always exit 0: a host reads 2 as "block", and shows any other failure to the user."""

from __future__ import annotations

import os
import select
import signal
import sys
import time
from typing import TYPE_CHECKING

from hyphae.errors import HyphaeError, explain
from hyphae.git.repo import NoRepoError
from hyphae.handoff.host_hooks.turn_end import follow_session, keep_for_next_prompt, take_untold_text, tell_new_session
from hyphae.hosts import protocol
from hyphae.hosts.protocol import REMIND, START, HostCall
from hyphae.install.program import is_skipped
from hyphae.store.store import PREFIX, Store, open_store
from hyphae.system import process_table
from hyphae.system.files import MIB
from hyphae.text.decoding import printable

if TYPE_CHECKING:
    from hyphae.results import Nudge


# A host writes its input as it starts the hook. These bound the wait when stdin is merely left open.
FIRST_BYTE_SECONDS = 0.15
INPUT_SECONDS = 1
LARGEST_INPUT = 8 * MIB  # it may hold a pasted log or a long reply
LOCK_SECONDS = 2
STEPS_SECONDS = 5  # half of what `setup` has a host allow a hook
WITHOUT_TRANSCRIPT = ("goose", "cursor")


def run_session_hook(name: str) -> int:
    try:
        # Nobody types a turn's hook, so it can wait for a host that is slow to write.
        call = read_host_call(FIRST_BYTE_SECONDS if name in (START, REMIND) else INPUT_SECONDS)
        if (nudge := answer(name, call)) and (reply := _reply(name, call, nudge)):
            print(reply)
    except (BrokenPipeError, KeyboardInterrupt):
        pass
    except Exception as error:
        _complain(error)
    return 0


def answer(name: str, call: HostCall) -> Nudge | None:
    """What to tell the agent. None where hyphae has no business: outside a repo, with no store, or turned off."""
    if call.host in WITHOUT_TRANSCRIPT and name != START and not is_skipped():
        _wait_for_earlier_steps()
    calls = [call] if name in (START, REMIND) else _placed(call)
    store = _open(calls[-1], is_start=name == START) if calls else None
    if store is None:
        return None
    store.caller.via, store.caller.may_fetch = f"hook:{name}", False
    if name == START:
        store.repo.read_refs_ahead()
    try:
        for one in calls if store.exists else ():
            follow_session(store, one, name)
        if store.exists and name == START:
            tell_new_session(store, call)
    except Exception as error:  # the agent must still hear what is waiting
        _complain(error)
    if name == START:
        return _start(store, call)
    if name == REMIND:
        from hyphae.handoff.host_hooks.session_stop import session_stop

        return session_stop(store, call)
    text = take_untold_text(store, call) if call.event == "BeforeAgent" else ""
    return {"status": "nudged" if text else "empty", "headline": "", "text": text, "variables": {}}


def read_host_call(first_byte_seconds: float = FIRST_BYTE_SECONDS) -> HostCall:
    """Reads up to the end of the host's object, without waiting for stdin to close."""
    data, started = bytearray(), time.monotonic()
    try:
        while not os.isatty(0):
            left = started + (INPUT_SECONDS if data else first_byte_seconds) - time.monotonic()
            if left <= 0 or not select.select([0], [], [], left)[0] or not (chunk := os.read(0, MIB)):
                break
            data += chunk
            if len(data) > LARGEST_INPUT:
                raise HyphaeError(
                    f"The hook's input is over the limit of {LARGEST_INPUT // MIB} MiB.",
                    "It should be the one JSON object that an agent host writes.",
                )
            if chunk.rstrip().endswith(b"}") and (call := _parse(data)).host:
                return call
    except OSError:
        pass  # there is no stdin at all
    return _parse(data)


def _placed(call: HostCall) -> list[HostCall]:
    """goose names no folder with a prompt, and Cursor may name several."""
    if call.host not in WITHOUT_TRANSCRIPT or is_skipped():
        return [call]
    from hyphae.conversation.placing import place

    return place(call)


def _wait_for_earlier_steps() -> None:
    """The hooks of tool calls run in the background, each under a shell whose id tells which began first."""
    if not (shells := process_table.shells_running(protocol.IN_BACKGROUND)):
        return
    own = next((process.pid for process in process_table.ancestors() if process.pid in shells), None)
    if own:
        signal.alarm(2 * STEPS_SECONDS)  # no host ends one that hangs, and all later hooks would wait for it
    deadline = time.monotonic() + STEPS_SECONDS
    for pid in (pid for pid in shells if own is None or pid < own):
        while process_table.inspect(pid) and time.monotonic() < deadline:
            time.sleep(0.005)


def _start(store: Store, call: HostCall) -> Nudge:
    from hyphae.handoff.host_hooks.session_start import session_start
    from hyphae.hosts.variables import export_variables
    from hyphae.store.sessions import given_session_id

    # A person or a script that runs the command is no agent session.
    count = bool(call.host or call.session_id or given_session_id(store))
    speak = not (call.host == "goose" and protocol.goose_shows_banner())
    nudge = session_start(store, call, count=count, speak=speak)
    export_variables(call.variables_file, nudge["variables"])
    if call.loses_start_text and nudge["text"]:
        keep_for_next_prompt(store, call, nudge["text"])
    return nudge


def _reply(name: str, call: HostCall, nudge: Nudge) -> str:
    if name == START:
        return protocol.start_reply(call, nudge["text"], nudge["headline"], nudge["variables"])
    if name == REMIND:
        return protocol.stop_reply(call, nudge["text"])
    return protocol.prompt_reply(call, nudge["text"])


def _parse(data: bytearray) -> HostCall:
    return protocol.read_call(data.decode("utf-8", "surrogateescape"))


def _open(call: HostCall, *, is_start: bool) -> Store | None:
    if is_skipped() or call.is_subagents or call.lacks_project or not os.path.isdir(call.folder or "."):
        return None
    try:
        store = open_store(call.folder, lock_seconds=LOCK_SECONDS)
    except (NoRepoError, FileNotFoundError):  # the latter: the working folder was deleted
        return None
    if not store.config.flag("hyphae.enabled", True):
        return None
    if is_start and not store.exists:
        from hyphae.handoff.host_hooks.session_start import parent_store

        return store if parent_store(store) else None
    return store if store.exists else None


def _complain(error: Exception) -> None:
    try:
        print(f"{PREFIX} {printable(str(explain(error)))}", file=sys.stderr)
    except OSError:
        pass
