"""The server's stdin and stdout, and its answers to a host's first requests.

Importing the SDK takes about a second, and Codex makes its first request without a server that has not listed its
tools by then. So the opening requests are answered here while the SDK loads. The SDK is then shown the same handshake.
"""

import json
import os
from collections.abc import Callable, Iterator
from typing import Any

from hyphae import __version__

SERVER_NAME = "hyphae"
# The versions whose handshake is known here. A client that asks for another waits for the SDK.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
DISCOVERY_VERSION = "2026-07-28"  # opens with `server/discover` instead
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


class Wire:
    """Lines to and from the host, on descriptors of its own: a stray print or a child process cannot disturb them."""

    def __init__(self) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self._for_the_sdk: list[str] = []
        self._has_replayed_request = False
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def answer_opening(self, instructions: str, tools: list[dict[str, Any]], on_answer: Callable[[], None]) -> bool:
        """Answer until a message needs the SDK. Returns False if the host closed stdin before that."""
        extras: dict[str, Any] | None = None  # what every result carries, once the greeting has fixed the version
        for line in self._lines():
            message = _parse(line)
            method, parameters = message.get("method"), message.get("params") or {}
            is_request = type(message.get("id")) in (int, str) and isinstance(parameters, dict)
            if is_request and extras is None and (greeting := _greeting(method, parameters)):
                extras = _DISCOVERED_EXTRAS if method == "server/discover" else {}
                self._reply(message, {**greeting, "capabilities": _OFFERED, "instructions": instructions, **extras})
                self._for_the_sdk.append(json.dumps({**message, "id": _REPLAYED_ID}))
                self._has_replayed_request = True
                on_answer()
            elif (
                is_request and extras is not None and method == "tools/list" and _is_modern(parameters) == bool(extras)
            ):
                self._reply(message, {"tools": tools, **extras})
            else:
                self._for_the_sdk.append(line)
                if method != "notifications/initialized":
                    return True
        return False

    def readline(self) -> str:
        """For the SDK, as are `write` and `flush`."""
        return self._for_the_sdk.pop(0) if self._for_the_sdk else next(self._lines(), "")

    def write(self, line: str) -> None:
        if self._has_replayed_request and _parse(line).get("id") == _REPLAYED_ID:
            self._has_replayed_request = False
        else:
            self._output.write(line.encode("utf-8", "replace"))

    def flush(self) -> None:
        self._output.flush()

    def _lines(self) -> Iterator[str]:
        while line := self._input.readline():
            yield line.decode("utf-8", "replace")

    def _reply(self, request: dict[str, Any], result: dict[str, Any]) -> None:
        self.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}, separators=(",", ":")) + "\n")
        self.flush()


def _parse(line: str) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) and message.get("jsonrpc") == "2.0" else {}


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
