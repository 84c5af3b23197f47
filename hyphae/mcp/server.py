"""Serve the tools over stdio."""

import contextlib
import importlib
import importlib.util
import signal
import threading

from hyphae.errors import HyphaeError
from hyphae.hosts.variables import drop_unexpanded
from hyphae.mcp.service import Service
from hyphae.mcp.transport import Wire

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
    run(service, instructions, wire)


def _load_sdk() -> None:
    with contextlib.suppress(ImportError):  # `serve` meets it again, and reports it
        importlib.import_module("hyphae.mcp.server_sdk")
