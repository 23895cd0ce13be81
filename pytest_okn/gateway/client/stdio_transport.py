"""An MCP transport over a guarded process.

The SDK's own lets the server outlive a killed pytest, buffers output without limit, and waits
seconds for a busy server to exit.
"""

import asyncio
import contextlib
import json
import subprocess
from collections.abc import AsyncIterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream
from anyio.abc import ObjectSendStream
from mcp import types
from mcp.shared.message import SessionMessage

from pytest_okn.gateway.client.wire import Broken
from pytest_okn.gateway.client.wire import Wire
from pytest_okn.util.limits import MIB
from pytest_okn.util.processes import guarded_process

_POLL_S = 0.25


@contextlib.asynccontextmanager
async def stdio_transport(
    command: Sequence[str], env: Mapping[str, str], wire: Wire
) -> AsyncIterator[Any]:
    """Start the server's process, and yield the MCP streams over its standard input and output."""
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage](0)
    outgoing, unsent = anyio.create_memory_object_stream[SessionMessage](0)
    started = guarded_process(command, env=env, stderr=wire.stderr)
    with deliver, incoming, outgoing, unsent, started as process:
        wire.launched.set()
        async with _streams(process) as (output, pipe), anyio.create_task_group() as tasks:
            tasks.start_soon(_read, process, output, wire, deliver)
            tasks.start_soon(_write, unsent, pipe)
            try:
                yield incoming, outgoing
            finally:
                tasks.cancel_scope.cancel()


@contextlib.asynccontextmanager
async def _streams(
    process: subprocess.Popen[bytes],
) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.WriteTransport]]:
    """Yield the process's output and input as asyncio's streams, which never block the loop."""
    loop, output = asyncio.get_running_loop(), asyncio.StreamReader(MIB)
    protocol = asyncio.StreamReaderProtocol(output)
    reading, _ = await loop.connect_read_pipe(lambda: protocol, process.stdout)
    with contextlib.closing(reading):
        writing, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        try:
            yield output, writing
        finally:
            if not writing.is_closing():
                writing.abort()


async def _read(
    process: subprocess.Popen[bytes],
    output: asyncio.StreamReader,
    wire: Wire,
    deliver: ObjectSendStream[SessionMessage],
) -> None:
    """Pass the server's messages to the MCP client, until the server exits or sends too much.

    Which of the two happened is then in ``wire.broken``.
    """
    pending = bytearray()
    async with deliver:  # closing it fails the call in flight
        while chunk := await _next_chunk(process, output):
            if not wire.admit(chunk):
                return
            pending += chunk
            if b"\n" in chunk:
                lines, _, pending = pending.rpartition(b"\n")
                with contextlib.suppress(anyio.BrokenResourceError):
                    for message in _messages(lines):
                        await deliver.send(SessionMessage(message))
        with anyio.move_on_after(_POLL_S):
            while process.poll() is None:
                await anyio.sleep(0.005)
        wire.broken = Broken("server-died", f"The server {_ending(process.poll())}.")


async def _write(unsent: ObjectReceiveStream[SessionMessage], pipe: asyncio.WriteTransport) -> None:
    async for each in unsent:
        text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
        if not pipe.is_closing():  # or the reader will find out why
            pipe.write(f"{text}\n".encode())


async def _next_chunk(process: subprocess.Popen[bytes], output: asyncio.StreamReader) -> bytes:
    while True:
        with anyio.move_on_after(_POLL_S):
            return await output.read(MIB)
        if process.poll():  # it crashed, and a child of its own holds the pipe open
            return b""


def _ending(status: int | None) -> str:
    if status is None:
        return "closed its output"
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def _messages(lines: bytearray) -> list[types.JSONRPCMessage]:
    """Parse the replies and requests in ``lines``, skipping notifications and stray output."""
    if b'"id"' not in lines:
        return []
    wanted = (line for line in lines.split(b"\n") if b'"id"' in line and b'"jsonrpc"' in line)
    return [message for line in wanted if (message := _parse(line.decode(errors="replace")))]


def _parse(line: str) -> types.JSONRPCMessage | None:
    with contextlib.suppress(ValueError):
        return types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    # A malformed reply still ends its call, which would otherwise wait for call_timeout.
    with contextlib.suppress(KeyError, RecursionError, TypeError, ValueError):
        error = types.ErrorData(code=types.PARSE_ERROR, message="The reply is not valid JSON-RPC.")
        return types.JSONRPCError(jsonrpc="2.0", id=json.loads(line)["id"], error=error)
    return None
