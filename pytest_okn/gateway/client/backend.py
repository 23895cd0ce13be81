"""An MCP server under test, as a backend."""

import contextlib
import functools
import json
import threading
from collections.abc import Iterator
from typing import Any

from pytest_okn.core.tools import Tool
from pytest_okn.core.tools import ToolResult
from pytest_okn.gateway.client import launch
from pytest_okn.gateway.client.connection import ServerConnection
from pytest_okn.gateway.client.http_transport import http_transport
from pytest_okn.gateway.client.stdio_transport import stdio_transport
from pytest_okn.gateway.client.wire import Broken
from pytest_okn.gateway.gateway import Backend
from pytest_okn.gateway.submission import SUBMIT_ANSWER
from pytest_okn.records.graph_specs import ServerSpec
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import ServerDidNotStart
from pytest_okn.util.text import printable

# The gateway's own tool keeps its name, since the prompt asks for it.
_RENAMED = f"server_{SUBMIT_ANSWER.name}"
_LAUNCH_S = 0.02


class ServerUnderTest:
    """Starts the profile's MCP server or connects to it, and keeps connections between episodes."""

    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        self._kept: ServerConnection | None = None
        self._ahead: list[ServerConnection] = []  # started, and not yet visited

    @contextlib.contextmanager
    def visit(self, *, another_follows: bool = False) -> Iterator[Backend]:
        """Yield a backend for one episode. Raises ``EpisodeError`` if the server does not start."""
        visit = self._rejoin() or self._start()
        try:
            if another_follows:
                self._start_ahead(self._spec.prestart)
            yield visit
        finally:
            self._kept = visit.end(keep=self._spec.reuse)
        # Even without prestart, the next server may start now: no other is left to hold its files.
        if another_follows and self._spec.command and not self._kept:
            self._start_ahead(1)

    def close(self) -> None:
        idle = [self._kept, *self._ahead]
        self._kept, self._ahead = None, []
        for connection in filter(None, idle):
            connection.close()

    def _start_ahead(self, count: int) -> None:
        while len(self._ahead) < count:
            self._ahead.append(_connect(self._spec))
            # Another thread launches it, and would not get to run while this one is grading.
            self._ahead[-1].wire.launched.wait(_LAUNCH_S)

    def _rejoin(self) -> "_Visit | None":
        kept, self._kept = self._kept, None
        with contextlib.suppress(Broken, TimeoutError):  # it has died since the last episode
            return _Visit(self._spec, kept) if kept else None
        return None

    def _start(self) -> "_Visit":
        connection = self._ahead.pop(0) if self._ahead else _connect(self._spec)
        try:
            return _Visit(self._spec, connection)
        except Broken as error:
            reason = str(error)
        except TimeoutError:
            reason = f"It was not ready within its start_timeout of {self._spec.start_timeout:g} s."
        message = f"the server {launch.public_name(self._spec)} did not start. {reason}"
        raise ServerDidNotStart(message, printable(connection.wire.last_words))


class _Visit:
    """One episode's backend on an MCP server.

    A connection that breaks is replaced at the next call, so that the agent can go on.
    """

    def __init__(self, spec: ServerSpec, connection: ServerConnection) -> None:
        try:
            listed = connection.list_tools(Deadline.after(spec.start_timeout))
        except BaseException:
            connection.close()
            raise
        self.server = connection.server
        self.instructions = connection.instructions
        self.tools = [_without_clash(tool) for tool in listed]
        self._names = {ours.name: its.name for ours, its in zip(self.tools, listed, strict=True)}
        self._spec = spec
        self._connection: ServerConnection | None = connection
        self._lock = threading.Lock()  # end() may come while another thread is in call()
        self._is_busy = False
        self._has_ended = False

    def call(self, tool: str, arguments: dict[str, Any], deadline: Deadline) -> ToolResult:
        try:
            json.dumps(arguments, allow_nan=False)
        except ValueError:
            return ToolResult.mistake("bad-argument", "The arguments are not valid JSON.")
        with self._lock:
            if self._has_ended:
                return _out_of_time()
            connection = self._connection = self._connection or _connect(self._spec)
            self._is_busy = True
        patience = Deadline.after(self._spec.call_timeout)
        try:
            result = connection.call(self._names[tool], arguments, min(deadline, patience))
        except (Broken, TimeoutError) as error:
            result = self._failure(error, deadline <= patience, connection)
            self._drop()
        self._is_busy = False
        return result

    def end(self, keep: bool) -> ServerConnection | None:
        """End this episode's use of the MCP server.

        Return the connection for reuse if ``keep`` is set and no call is running, or else close it.
        """
        with self._lock:
            self._has_ended = True
            if keep and not self._is_busy:
                return self._connection
        self._drop()
        return None

    def _drop(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _failure(
        self, error: Exception, is_our_limit: bool, connection: ServerConnection
    ) -> ToolResult:
        if self._has_ended or (isinstance(error, TimeoutError) and is_our_limit):
            return _out_of_time()
        if not isinstance(error, Broken):
            waited = f"{self._spec.call_timeout:g} s"
            error = Broken("server-hung", f"The server gave no reply within {waited}.")
        elif error.fault.kind == "server-died" and (stderr := connection.wire.last_words):
            error = Broken("server-died", f"{error} Its stderr ends: {stderr.splitlines()[-1]}")
        return ToolResult.failed(error.fault)


def _connect(spec: ServerSpec) -> ServerConnection:
    if spec.url:
        return ServerConnection(
            functools.partial(http_transport, spec.url, launch.headers_for(spec))
        )
    command, env = launch.command_for(spec), launch.environment_for(spec)
    return ServerConnection(functools.partial(stdio_transport, command, env))


def _without_clash(tool: Tool) -> Tool:
    return tool.model_copy(update={"name": _RENAMED}) if tool.name == SUBMIT_ANSWER.name else tool


def _out_of_time() -> ToolResult:
    return ToolResult.mistake("timeout", "The call was stopped, since your time ran out.")
