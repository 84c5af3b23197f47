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
_REPLAYED_ID = "hyphae-replayed-handshake"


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
        is_greeted = False
        for line in self._lines():
            message = _parse(line)
            method, has_id = message.get("method"), type(message.get("id")) in (int, str)
            parameters = message.get("params") or {}
            if method == "initialize" and has_id and not is_greeted and _is_known_greeting(parameters):
                self._reply(message, _greeting(parameters["protocolVersion"], instructions))
                self._for_the_sdk.append(json.dumps({**message, "id": _REPLAYED_ID}))
                is_greeted = self._has_replayed_request = True
                on_answer()
            elif method == "tools/list" and has_id and is_greeted:
                self._reply(message, {"tools": tools})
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


def _is_known_greeting(parameters: object) -> bool:
    """Anything doubtful is left to the SDK, which words the refusal."""
    if not isinstance(parameters, dict) or parameters.get("protocolVersion") not in HANDSHAKE_VERSIONS:
        return False
    client = parameters.get("clientInfo")
    is_named = isinstance(client, dict) and all(isinstance(client.get(key), str) for key in ("name", "version"))
    return is_named and isinstance(parameters.get("capabilities"), dict)


def _greeting(version: str, instructions: str) -> dict[str, Any]:
    return {
        "protocolVersion": version,
        "capabilities": {"tools": {"listChanged": False}},
        "serverInfo": {"name": SERVER_NAME, "version": __version__},
        "instructions": instructions,
    }
