"""An MCP transport over a guarded process.

The SDK's own lets the server outlive a killed pytest, buffers output without limit, and waits
seconds for a busy server to exit.
"""

import contextlib
import json
import os
import subprocess
from collections.abc import AsyncIterator
from collections.abc import Mapping
from collections.abc import Sequence
from typing import IO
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
        pipes = _Pipes(process, wire)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(pipes.read, deliver)
            tasks.start_soon(pipes.write, unsent)
            try:
                yield incoming, outgoing
            finally:
                tasks.cancel_scope.cancel()


class _Pipes:
    def __init__(self, process: subprocess.Popen[bytes], wire: Wire) -> None:
        self._process = process
        self._wire = wire
        self._stdin = _unblocked(process.stdin)
        self._stdout = _unblocked(process.stdout)

    async def read(self, deliver: ObjectSendStream[SessionMessage]) -> None:
        pending = bytearray()
        async with deliver:  # closing it fails the call in flight
            while chunk := await self._next_chunk():
                if not self._wire.admit(chunk):
                    return
                pending += chunk
                if b"\n" in chunk:
                    lines, _, pending = pending.rpartition(b"\n")
                    with contextlib.suppress(anyio.BrokenResourceError):
                        for message in _messages(lines):
                            await deliver.send(SessionMessage(message))
            with anyio.move_on_after(_POLL_S):
                while self._process.poll() is None:
                    await anyio.sleep(0.005)
            self._wire.broken = Broken("server-died", f"The server {self._ending()}.")

    async def write(self, unsent: ObjectReceiveStream[SessionMessage]) -> None:
        async for each in unsent:
            text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            rest = memoryview(f"{text}\n".encode())
            with contextlib.suppress(BrokenPipeError):  # read() will find out why
                while rest:
                    try:
                        rest = rest[os.write(self._stdin, rest) :]
                    except BlockingIOError:
                        await anyio.wait_writable(self._stdin)

    async def _next_chunk(self) -> bytes:
        while True:
            with anyio.move_on_after(_POLL_S):
                return await _read(self._stdout)
            if self._process.poll():  # it crashed, and a child of its own holds the pipe open
                return b""

    def _ending(self) -> str:
        status = self._process.poll()
        if status is None:
            return "closed its output"
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def _unblocked(pipe: IO[bytes] | None) -> int:
    assert pipe
    os.set_blocking(pipe.fileno(), False)
    return pipe.fileno()


async def _read(pipe: int) -> bytes:
    while True:
        await anyio.wait_readable(pipe)
        with contextlib.suppress(BlockingIOError):
            return os.read(pipe, MIB)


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
