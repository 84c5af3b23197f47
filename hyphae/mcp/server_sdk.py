"""The MCP protocol, as the SDK speaks it. This is the only module that imports the SDK."""

from typing import Any, cast

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from hyphae import __version__
from hyphae.mcp.service import Service, read_caller
from hyphae.mcp.tools import encode

Context = ServerRequestContext[Any]


def run(service: Service, instructions: str, wire: object, name: str) -> None:
    """`wire` stands for stdin and stdout, with `readline`, `write` and `flush`."""
    anyio.run(_serve, _build(service, instructions, name), wire)


def _build(service: Service, instructions: str, name: str) -> Server[Any]:
    listing = types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in service.tools.definitions()])

    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return listing

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        client = context.session.client_params
        caller = read_caller(client.client_info.name if client else "", context.meta or {})
        reply = await anyio.to_thread.run_sync(service.call, params.name, params.arguments or {}, caller)
        if params.name not in service.tools.by_name:
            raise MCPError(types.INVALID_PARAMS, reply["message"])
        # Text only: given structured content too, Claude Code drops the text.
        content = types.TextContent(type="text", text=encode(reply))
        return types.CallToolResult(content=[content], is_error=reply.get("status") == "error")

    return Server(
        name, version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )


async def _serve(server: Server[Any], wire: object) -> None:
    file: anyio.AsyncFile[str] = anyio.AsyncFile(cast(Any, wire))
    try:
        async with stdio_server(file, file) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    except* BrokenPipeError:
        pass  # the host has gone
