"""The agent hosts' hooks. They always exit 0: a host reads 2 as "block", and shows any other failure to the user."""

from __future__ import annotations

import os
import select
import sys
import time

from hyphae.errors import explain
from hyphae.git.repo import NoRepoError
from hyphae.hosts import protocol
from hyphae.hosts.protocol import HostCall
from hyphae.store.report import PREFIX
from hyphae.store.sessions import given_session_id
from hyphae.store.store import Store, open_store
from hyphae.text.decoding import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.handoff.session_start import Nudge

START = "session-start"
# A host writes its input as it starts the hook. These bound the wait when stdin is merely left open.
FIRST_BYTE_SECONDS = 0.15
INPUT_SECONDS = 1
LOCK_SECONDS = 2


def run_session_hook(name: str) -> int:
    try:
        call = read_host_call()
        if nudge := answer(name, call):
            if name == START:
                reply = protocol.start_reply(call, nudge["text"], nudge["headline"], nudge["variables"])
            else:
                reply = protocol.stop_reply(call, nudge["text"])
            if reply:
                print(reply)
    except (BrokenPipeError, KeyboardInterrupt):
        pass
    except Exception as error:
        _complain(error)
    return 0


def answer(name: str, call: HostCall) -> Nudge | None:
    """None where hyphae has no business: outside a repo, in one with no store, or turned off."""
    store = _open(call)
    if store is None:
        return None
    store.caller.via = f"hook:{name}"
    if name != START:
        from hyphae.handoff.session_stop import session_stop

        return session_stop(store, call)
    from hyphae.handoff.session_start import session_start

    # Someone who types the command is no agent session.
    count = bool(call.host or given_session_id(store)) or not os.isatty(0)
    speak = not (call.host == "goose" and protocol.goose_banner_provider())
    nudge = session_start(store, call, count=count, speak=speak)
    protocol.export_variables(call.variables_file, nudge["variables"])
    return nudge


def read_host_call() -> HostCall:
    """Reads up to the end of the host's object, without waiting for stdin to close."""
    data, started = bytearray(), time.monotonic()
    try:
        while not os.isatty(0):
            left = started + (INPUT_SECONDS if data else FIRST_BYTE_SECONDS) - time.monotonic()
            if left <= 0 or not select.select([0], [], [], left)[0] or not (chunk := os.read(0, 1 << 20)):
                break
            data += chunk
            if chunk.rstrip().endswith(b"}") and (call := _parse(data)).host:
                return call
    except OSError:
        pass  # there is no stdin at all
    return _parse(data)


def _parse(data: bytearray) -> HostCall:
    return protocol.read_call(data.decode("utf-8", "surrogateescape"))


def _open(call: HostCall) -> Store | None:
    if os.environ.get("HYPHAE_SKIP", "0") not in ("", "0") or call.is_lost or not os.path.isdir(call.folder or "."):
        return None
    try:
        store = open_store(call.folder, lock_seconds=LOCK_SECONDS)
    except (NoRepoError, FileNotFoundError):  # the latter: the working folder was deleted
        return None
    return store if store.exists and store.config.flag("hyphae.enabled", True) else None


def _complain(error: Exception) -> None:
    try:
        print(f"{PREFIX} {printable(str(explain(error)))}", file=sys.stderr)
    except OSError:
        pass
