"""Serve the tools over stdio.

Importing the SDK takes about a second, and Codex makes its first request without a server that has not listed its
tools by then. So the opening requests are answered here while the SDK loads. The SDK is then shown the same handshake.
Lines that the SDK would drop without a reply, which are the malformed ones and batches, are dealt with here too.
"""

import contextlib
import importlib
import importlib.util
import json
import os
import signal
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hyphae import __version__
from hyphae.errors import HyphaeError
from hyphae.hosts.variables import drop_unexpanded
from hyphae.mcp.service import Service

NO_SDK = (
    "The MCP server needs the extra [mcp]. Install again with it, from your checkout or a git URL: "
    "pipx install --force './git-hyphae[mcp]', or 'git-hyphae[mcp] @ git+URL'"
)


def serve(folder: str = "") -> None:
    """Returns when the host closes stdin."""
    if not importlib.util.find_spec("mcp"):
        raise HyphaeError(NO_SDK)
    drop_unexpanded()
    # Else Ctrl-C would wait for the thread that reads stdin. Every write is atomic, so it is safe to stop at once.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    service, wire = Service(folder), Wire()
    instructions = service.instructions()
    loading = threading.Thread(target=_load_sdk, daemon=True)
    try:
        if not wire.answer_opening(instructions, service.tools.definitions(), loading.start):
            return
    except BrokenPipeError:
        return  # the host has gone
    if loading.is_alive():
        loading.join()
    try:
        from hyphae.mcp.server_sdk import run
    except ImportError:
        raise HyphaeError(NO_SDK) from None
    run(service, instructions, wire, SERVER_NAME)


def _load_sdk() -> None:
    with contextlib.suppress(ImportError):  # `serve` meets it again, and reports it
        importlib.import_module("hyphae.mcp.server_sdk")


SERVER_NAME = "hyphae"
# The versions whose handshake is known here. A client that asks for another waits for the SDK.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
DISCOVERY_VERSION = "2026-07-28"  # opens with `server/discover` instead
BATCH_VERSION = "2025-03-26"  # the only one that has batches
PARSE_ERROR, INVALID_REQUEST = -32700, -32600
_REPLAYED_ID = "hyphae-replayed-handshake"
_META = "io.modelcontextprotocol"
_SERVER_INFO = {"name": SERVER_NAME, "version": __version__}
_OFFERED = {"tools": {"listChanged": False}}
_DISCOVERED_EXTRAS = {
    "resultType": "complete",
    "cacheScope": "private",
    "ttlMs": 0,
    "_meta": {f"{_META}/serverInfo": _SERVER_INFO},
}


Message = dict[str, Any]


@dataclass
class _Batch:
    """Its replies go out together, once no request is `awaited` any more."""

    awaited: list[object] = field(default_factory=list)
    replies: list[Message] = field(default_factory=list)


class Wire:
    """Lines to and from the host, on descriptors of its own: a stray print or a child process cannot disturb them."""

    def __init__(self) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self._unread: deque[Message] = deque()
        self._batches: list[_Batch] = []
        self._version = ""
        self._writing = threading.RLock()  # the SDK reads in one thread and writes in another
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def answer_opening(self, instructions: str, tools: list[dict[str, Any]], on_answer: Callable[[], None]) -> bool:
        """Answer until a message needs the SDK. Returns False if the host closed stdin before that."""
        extras: dict[str, Any] | None = None  # what every result carries, once the greeting has fixed the version
        for_the_sdk = []
        while message := self._next_message():
            method, parameters, is_request = message.get("method"), message.get("params") or {}, "id" in message
            if is_request and extras is None and (greeting := _greeting(method, parameters)):
                extras = _DISCOVERED_EXTRAS if method == "server/discover" else {}
                self._answer(message, {**greeting, "capabilities": _OFFERED, "instructions": instructions, **extras})
                for_the_sdk.append({**message, "id": _REPLAYED_ID})
                on_answer()
            elif (
                is_request and extras is not None and method == "tools/list" and _is_modern(parameters) == bool(extras)
            ):
                self._answer(message, {"tools": tools, **extras})
            else:
                for_the_sdk.append(message)
                if method != "notifications/initialized":
                    self._unread.extendleft(reversed(for_the_sdk))
                    return True
        return False

    def readline(self) -> str:
        """For the SDK, as are `write` and `flush`. Its parser refuses half of a surrogate pair."""
        message = self._next_message()
        return json.dumps(message, ensure_ascii=False).encode("utf-8", "replace").decode() if message else ""

    def write(self, line: str) -> None:
        if (message := json.loads(line)).get("id") != _REPLAYED_ID:
            self._send(message)

    def flush(self) -> None:
        self._output.flush()

    def _next_message(self) -> Message | None:
        """The next well-formed one; None at the end of the input."""
        while not self._unread:
            if not (line := self._input.readline()):
                return None
            if line.strip():
                self._take_in(line.decode("utf-8-sig", "replace"))
        message = self._unread.popleft()
        if message.get("method") == "notifications/cancelled":  # that request will get no reply
            self._settle((message.get("params") or {}).get("requestId"), [])
        return message

    def _take_in(self, line: str) -> None:
        try:
            given = json.loads(line)
        except (ValueError, RecursionError):
            self._print(_error(None, PARSE_ERROR, "The line is not JSON. Send one JSON-RPC message on each line."))
            return
        if not (given and isinstance(given, list)):
            if refusal := _refusal(given):
                self._print(refusal)
            else:
                self._unread.append(given)
        elif self._version != BATCH_VERSION:
            self._print(_error(None, INVALID_REQUEST, f"Only protocol {BATCH_VERSION} has batches. Send each alone."))
        else:
            self._take_in_batch(given)

    def _take_in_batch(self, messages: list[Any]) -> None:
        batch = _Batch()
        for message in messages:
            if refusal := _refusal(message):
                batch.replies.append(refusal)
            else:
                self._unread.append(message)
                batch.awaited += [message["id"]] if message.keys() >= {"id", "method"} else []
        with self._writing:
            if batch.awaited:
                self._batches.append(batch)
            elif batch.replies:
                self._print(batch.replies)

    def _answer(self, request: Message, result: dict[str, Any]) -> None:
        self._send({"jsonrpc": "2.0", "id": request["id"], "result": result})

    def _send(self, message: Message) -> None:
        self._version = message.get("result", {}).get("protocolVersion", self._version)
        if "method" in message or not self._settle(message.get("id"), [message]):
            self._print(message)

    def _settle(self, request_id: object, replies: list[Message]) -> bool:
        """Give the replies to the batch that awaits this request, and say whether one does."""
        with self._writing:
            if batch := next((batch for batch in self._batches if request_id in batch.awaited), None):
                batch.awaited.remove(request_id)
                batch.replies += replies
                self._batches = [other for other in self._batches if other.awaited]
                if batch.replies and not batch.awaited:
                    self._print(batch.replies)
            return bool(batch)

    def _print(self, reply: Message | list[Message]) -> None:
        line = json.dumps(reply, ensure_ascii=False, separators=(",", ":")) + "\n"
        with self._writing:
            self._output.write(line.encode("utf-8", "replace"))
            self._output.flush()


def _refusal(message: Any) -> Message | None:
    """The reply to JSON that is no request, notification or response."""
    fields = message if isinstance(message, dict) else {}
    has_id = type(fields.get("id")) in (int, str)
    is_call = isinstance(fields.get("method"), str) and isinstance(fields.get("params"), dict | None)
    is_response = "method" not in fields and fields.keys() & {"result", "error"}
    if fields.get("jsonrpc") == "2.0" and (is_response or (is_call and has_id == ("id" in fields))):
        return None
    wanted = 'A request has jsonrpc "2.0", a method, a text or whole number as its id, and an object as its params.'
    return _error(fields["id"] if has_id else None, INVALID_REQUEST, wanted)


def _error(request_id: object, code: int, message: str) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}


def _greeting(method: object, parameters: dict[str, Any]) -> dict[str, Any]:
    """The start of the answer to a host's first request. Anything doubtful gets none, and is left to the SDK."""
    if method == "server/discover" and _is_modern(parameters):
        return {"supportedVersions": [DISCOVERY_VERSION]}
    client, version = parameters.get("clientInfo"), parameters.get("protocolVersion")
    is_named = isinstance(client, dict) and all(isinstance(client.get(key), str) for key in ("name", "version"))
    is_whole = is_named and isinstance(parameters.get("capabilities"), dict)
    if method == "initialize" and is_whole and version in HANDSHAKE_VERSIONS:
        return {"protocolVersion": version, "serverInfo": _SERVER_INFO}
    return {}


def _is_modern(parameters: dict[str, Any]) -> bool:
    """Whether a request states its own version and capabilities, as each does where there is no `initialize`."""
    meta = parameters.get("_meta")
    return (
        isinstance(meta, dict)
        and meta.get(f"{_META}/protocolVersion") == DISCOVERY_VERSION
        and isinstance(meta.get(f"{_META}/clientCapabilities"), dict)
    )
