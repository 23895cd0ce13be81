"""The SDK's streamable HTTP transport, with checks on each reply's size and status."""

import contextlib
from collections.abc import AsyncIterator
from collections.abc import Mapping
from typing import Any

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client

from pytest_okn import __version__
from pytest_okn.gateway.client.wire import Broken
from pytest_okn.gateway.client.wire import Wire
from pytest_okn.util.http import tls_context

_HEADERS = {
    "User-Agent": f"pytest-okn/{__version__}",
    "Accept-Encoding": "identity",  # so that the bytes counted are the bytes kept
}
_GREETING_S = 2.0
_ONLY_SSE = (
    "It has only MCP's old SSE transport. Give `url` its streamable HTTP address (often /mcp), or "
    "run it with `command`."
)


@contextlib.asynccontextmanager
async def http_transport(url: str, headers: Mapping[str, str], wire: Wire) -> AsyncIterator[Any]:
    """Yield the MCP streams for ``url``. Refusals and oversized replies are noted on ``wire``."""

    async def watch(response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Counted(response.stream, wire)
        if response.request.method == "POST" and (broken := _refusal(response)):
            is_at_the_door = "mcp-session-id" not in response.request.headers
            if response.status_code in (404, 405) and is_at_the_door and await _is_sse(client, url):
                broken = Broken("unreachable", f"{broken} {_ONLY_SSE}")
            wire.broken = broken

    # No timeout here: the connection keeps a total one for each call.
    client = httpx2.AsyncClient(
        headers=_HEADERS, timeout=None, verify=tls_context(), event_hooks={"response": [watch]}
    )
    client.headers.update(headers)
    async with (
        client,
        streamable_http_client(
            url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


async def _is_sse(client: httpx2.AsyncClient, url: str) -> bool:
    """Return whether a GET opens a stream with an ``endpoint`` event, as the old transport does."""
    with anyio.move_on_after(_GREETING_S), contextlib.suppress(httpx2.HTTPError):
        async with client.stream("GET", url, headers={"Accept": "text/event-stream"}) as response:
            async for line in response.aiter_lines():
                if line.startswith("event:"):
                    return line.removeprefix("event:").strip() == "endpoint"
    return False


def _refusal(response: httpx2.Response) -> Broken | None:
    status, content_type = response.status_code, response.headers.get("content-type", "")
    message = f"The server answered HTTP {status} {response.reason_phrase}."
    if status == 413:
        return Broken("too-large", f"{message} Send less.", "agent")
    if status == 429:
        return Broken("rate-limited", message)
    if status in (401, 403):
        return Broken("unreachable", f"{message} Check `headers` under [server].")
    if content_type.startswith("application/json") and status <= 500 and status != 405:
        return None  # a JSON-RPC error says more than its status
    if status >= 400:
        return Broken("server-error" if status >= 500 else "unreachable", message)
    if status == 200 and content_type.startswith("text/html"):
        return Broken("bad-reply", "The server answered with a web page.")
    return None


class _Counted(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, wire: Wire) -> None:
        self._stream = stream
        self._wire = wire

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            if not self._wire.admit(chunk):
                raise httpx2.ReadError("too much output")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
