"""Serve the tools over stdio. The only module that imports the SDK."""

import signal
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from hyphae import __version__
from hyphae.hosts.variables import drop_unexpanded
from hyphae.mcp.caller import read_caller
from hyphae.mcp.replies import encode
from hyphae.mcp.service import Service

Context = ServerRequestContext[Any]


def serve(folder: str = "") -> None:
    """Returns when the host closes stdin."""
    drop_unexpanded()
    # Else Ctrl-C would wait for the thread that reads stdin. Every write is atomic, so it is safe to stop at once.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    anyio.run(_run, _build(Service(folder)))


def _build(service: Service) -> Server[Any]:
    listing = types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in service.tools.definitions()])

    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return listing

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        client = context.session.client_params
        caller = read_caller(client.client_info.name if client else "", context.meta or {})
        reply = await anyio.to_thread.run_sync(service.call, params.name, params.arguments or {}, caller)
        # Text only: given structured content too, Claude Code drops the text.
        content = types.TextContent(type="text", text=encode(reply))
        return types.CallToolResult(content=[content], is_error=reply.get("status") == "error")

    return Server(
        "hyphae",
        version=__version__,
        instructions=service.instructions(),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _run(server: Server[Any]) -> None:
    try:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    except* BrokenPipeError:
        pass  # the host has gone
