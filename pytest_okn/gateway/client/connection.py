"""One connection to an MCP server: the SDK's asynchronous client behind blocking calls."""

import asyncio
import concurrent.futures
import contextlib
import functools
import threading
from collections.abc import Callable
from collections.abc import Coroutine
from typing import Any
from typing import TypeVar

import anyio
from mcp import Client
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.exceptions import MCPError
from mcp.shared.exceptions import SessionNotFoundError
from pydantic import BaseModel
from pydantic import ValidationError

from pytest_okn import __version__
from pytest_okn.core.offer import ServerInfo
from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway.client.wire import Broken
from pytest_okn.gateway.client.wire import Wire
from pytest_okn.util.deadline import Deadline

T = TypeVar("T")
Transport = Callable[[Wire], contextlib.AbstractAsyncContextManager[Any]]

_CLOSING_S = 1.0  # killing a process is immediate; this bounds a farewell over HTTP
_MOST_PAGES = 1000


class ServerConnection:
    """A blocking MCP client. Requests raise ``Broken``, or ``TimeoutError`` at their deadline."""

    def __init__(self, transport: Transport) -> None:
        self.wire = Wire()
        self.server = ServerInfo()
        self.instructions: str | None = None
        self._transport = transport
        self._client: concurrent.futures.Future[Client] = concurrent.futures.Future()
        self._closing = asyncio.Event()
        self._holder = asyncio.run_coroutine_threadsafe(self._hold(), _loop())

    def list_tools(self, deadline: Deadline) -> list[Tool]:
        return self._run(_list_tools, deadline)

    def call(self, tool: str, arguments: dict[str, Any], deadline: Deadline) -> ToolResult:
        return self._run(lambda client: self._call(client, tool, arguments), deadline)

    def close(self) -> None:
        _loop().call_soon_threadsafe(self._closing.set)
        concurrent.futures.wait([self._holder], _CLOSING_S)

    def _run(self, work: Callable[[Client], Coroutine[Any, Any, T]], deadline: Deadline) -> T:
        either = [self._client, self._holder]
        self._wait_for_one(either, deadline)
        if self.wire.broken or self._holder.done():
            raise self._why(self._holder.exception() if self._holder.done() else None)
        self.wire.begin_call()
        outcome = asyncio.run_coroutine_threadsafe(work(self._client.result()), _loop())
        try:
            self._wait_for_one([outcome, self._holder], deadline)
            if not outcome.done():
                raise self._why(self._holder.exception())
            if error := outcome.exception():
                raise self._why(error)
            return outcome.result()
        finally:
            outcome.cancel()

    def _wait_for_one(self, futures: list[Any], deadline: Deadline) -> None:
        while not concurrent.futures.wait(futures, deadline.remaining, "FIRST_COMPLETED").done:
            if deadline.passed:
                raise TimeoutError

    async def _hold(self) -> None:
        """Keep the connection open until ``close``.

        One task must enter and leave the SDK's task groups.
        """
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._connect)
            await self._closing.wait()
            tasks.cancel_scope.cancel()

    async def _connect(self) -> None:
        # The handshake comes first: both generations of the SDK answer it, in one round trip,
        # while early servers die of the newer probe.
        try:
            await self._serve("legacy")
        except* MCPError:
            if self.wire.broken or self._client.done():
                raise
        await self._serve("auto")

    async def _serve(self, mode: str) -> None:
        async with Client(
            self._transport(self.wire),
            mode=mode,
            cache=None,
            validate_tool_results=False,  # results pass through as they are
            client_info=types.Implementation(name="pytest-okn", version=__version__),
        ) as client:
            if info := client.server_info:
                self.server = ServerInfo(name=info.name, version=info.version)
            self.instructions = client.instructions
            self._client.set_result(client)
            await anyio.sleep_forever()

    async def _call(self, client: Client, tool: str, arguments: dict[str, Any]) -> ToolResult:
        try:
            result = await client.call_tool(tool, arguments)
        except MCPError as error:
            lost = isinstance(error, ConnectionClosedError | SessionNotFoundError)
            if lost or self.wire.broken or error.code == types.PARSE_ERROR:
                raise
            # Whose fault it is depends on the wording, so that is left to blame.py.
            text = f"MCP error {error.code}: {error.message}"
            return ToolResult(content=ToolResult.of(text).content, is_error=True)
        return ToolResult(
            content=[_as_sent(block) for block in result.content],
            structured=result.structured_content,
            is_error=bool(result.is_error),
        )

    def _why(self, error: BaseException | None) -> BaseException:
        """Return the exception to raise: ``Broken`` for the server's trouble, or else ``error``.

        Any other error is a bug of ours, and must not be blamed on the server.
        """
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.wire.broken:
            return self.wire.broken
        if error is None or isinstance(error, SessionNotFoundError):
            return Broken("server-died", "The server no longer has this session.")
        if isinstance(error, ConnectionClosedError | OSError):
            cause = error.__cause__ or error
            return Broken("unreachable", f"The connection failed: {str(cause) or error}")
        if isinstance(error, MCPError | ValidationError) or _is_unsupported(error):
            return Broken("bad-reply", f"The server's reply is unusable: {error}")
        return error


def _is_unsupported(error: BaseException) -> bool:
    """Return whether the SDK refused the server's protocol version, which has no error class."""
    return isinstance(error, RuntimeError) and "protocol version" in str(error)


async def _list_tools(client: Client) -> list[Tool]:
    tools: dict[str, Tool] = {}
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            other = _as_sent(tool)
            tools[tool.name] = Tool(
                name=other.pop("name"),
                description=other.pop("description", None),
                input_schema=other.pop("inputSchema"),
                other=other,
            )
        if not (cursor := page.next_cursor):
            return list(tools.values())
    raise Broken("bad-reply", f"The list of tools has not ended after {_MOST_PAGES} pages.")


def _as_sent(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="okn-upstream", daemon=True).start()
    return loop
