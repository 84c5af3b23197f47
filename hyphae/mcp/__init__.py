"""The MCP server: parse, call one action, reply."""
