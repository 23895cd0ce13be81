"""A server on whichever generation of the MCP SDK runs it. With a port, it serves HTTP there."""

import sys

import uvicorn

try:
    from mcp.server.mcpserver import MCPServer as Server
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server

server = Server("counter", instructions="Count with me.")
counted = []


@server.tool()
def count(word: str) -> dict[str, list[str]]:
    """Remember a word."""
    counted.append(word)
    return {"words": counted}


if len(sys.argv) > 1:
    uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
