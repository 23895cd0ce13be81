"""The gateway as an MCP server on loopback, for agents in other processes."""

import contextlib
import functools
import socket
import threading
from collections.abc import Callable
from collections.abc import Iterator
from typing import Any
from typing import NamedTuple

import anyio.to_thread
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive
from starlette.types import Scope
from starlette.types import Send

from pytest_okn.core.tools import Tool
from pytest_okn.gateway.gateway import Gateway
from pytest_okn.util import limits
from pytest_okn.util.secrets import new_token

SERVER_NAME = "okn"
# Without this, claude swaps a result of over about 50,000 characters for the path of a file.
_LARGE_RESULTS = {"anthropic/maxResultSizeChars": 500_000}
# Room for an oversized answer to reach the gateway, which tells the agent what is wrong.
_REQUEST_BYTES = 2 * limits.ANSWER_BYTES

_servers: dict[str, Server[Any]] = {}  # by Authorization header
_starting = threading.Lock()


class Address(NamedTuple):
    """The URL at which an agent reaches its episode's gateway, and the bearer token to send."""

    url: str
    token: str


@contextlib.contextmanager
def serve(gateway: Gateway, after_call: Callable[[], None] | None = None) -> Iterator[Address]:
    """Serve ``gateway`` inside the block, to whoever sends the token as a bearer token."""
    with _starting:
        url = _listen()
    token = new_token()
    authorization = f"Bearer {token}"
    _servers[authorization] = _server_for(gateway, after_call)
    try:
        yield Address(url, token)
    finally:
        del _servers[authorization]


@functools.cache
def _listen() -> str:
    # The socket queues connections from now on, so nobody has to wait for the thread.
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        _app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        # Closing an idle connection could race with the agent's next call.
        timeout_keep_alive=24 * 60 * 60,
    )
    server = uvicorn.Server(config)
    threading.Thread(target=server.run, args=([listener],), name="okn-gateway", daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"


async def _app(scope: Scope, receive: Receive, send: Send) -> None:
    server = _servers.get(Headers(scope=scope).get("authorization", ""))
    if server is None:
        # Not 401, which sends a client looking for an OAuth server.
        await PlainTextResponse("No episode has this token.", 403)(scope, receive, send)
        return
    # A manager for each request: no session is left behind that could outlive its episode.
    manager = StreamableHTTPSessionManager(
        server, stateless=True, max_request_body_size=_REQUEST_BYTES
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _server_for(gateway: Gateway, after_call: Callable[[], None] | None) -> Server[Any]:
    listing = types.ListToolsResult(tools=[_listed(tool, gateway) for tool in gateway.tools])

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return listing

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        result = await anyio.to_thread.run_sync(gateway.call, params.name, params.arguments or {})
        if after_call:  # it may hold the result back, to keep the agent to a rate
            await anyio.to_thread.run_sync(after_call)
        reply = {"content": result.content, "isError": result.is_error}
        if result.structured is not None:
            reply["structuredContent"] = result.structured
        return types.CallToolResult.model_validate(reply)

    return Server(
        SERVER_NAME,
        instructions=gateway.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _listed(tool: Tool, gateway: Gateway) -> types.Tool:
    definition = tool.other | {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "_meta": (tool.other.get("_meta") or {}) | _LARGE_RESULTS,
    }
    if gateway.budget.limit_s is not None:
        # The budget's note is one more key in each result, which the schema may forbid.
        definition.pop("outputSchema", None)
    return types.Tool.model_validate(definition)
