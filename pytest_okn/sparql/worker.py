"""The process that holds a pyoxigraph store, seen from outside.

pyoxigraph cannot interrupt a query, so one that runs too long is ended with its process.
"""

import contextlib
import json
import os
import selectors
import subprocess
import sys
import threading
from collections.abc import Mapping

from pytest_okn.sparql.source import QueryError
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import InputError
from pytest_okn.util.limits import MIB
from pytest_okn.util.processes import guarded_process

_COMMAND = (sys.executable, "-P", "-m", "pytest_okn.sparql.engine")


class Worker:
    """Requests and replies are lines; see ``engine.py``. It restarts when next needed."""

    def __init__(self, contents: Mapping[str, object]) -> None:
        self._contents = contents
        self._lock = threading.RLock()
        self._running = contextlib.ExitStack()
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        with self._lock:
            if self.is_running:
                return
            self.stop()
            self._process = self._running.enter_context(guarded_process(_COMMAND))
            try:
                self._exchange({"load": self._contents}, None)
            except QueryError as error:
                self.stop()
                raise InputError(str(error)) from error

    def ask(self, request: Mapping[str, object], deadline: Deadline) -> bytes:
        with self._lock:
            self.start()
            return self._exchange(request, deadline)

    def stop(self) -> None:
        self._process = None
        self._running.close()

    def _exchange(self, request: Mapping[str, object], deadline: Deadline | None) -> bytes:
        try:
            status, _, body = self._round_trip(request, deadline).partition(b" ")
        except BaseException:
            self.stop()  # or its late reply would answer the next query
            raise
        if status != b"ok":
            raise QueryError(status.decode(), json.loads(body))
        return body

    def _round_trip(self, request: Mapping[str, object], deadline: Deadline | None) -> bytes:
        assert self._process
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin
        assert stdout
        allowed_s = deadline.remaining if deadline else None
        with contextlib.suppress(BrokenPipeError):
            unsent = memoryview(json.dumps(request).encode() + b"\n")
            while unsent:
                unsent = unsent[stdin.write(unsent) :]
        reply = bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(stdout, selectors.EVENT_READ)
            while not reply.endswith(b"\n"):
                if not selector.select(deadline.remaining if deadline else None):
                    raise QueryError("timeout", f"The query was stopped after {allowed_s:.3g} s.")
                if not (chunk := os.read(stdout.fileno(), MIB)):
                    message = "The store ran out of memory or stack. Ask for less at a time."
                    raise QueryError("too-heavy", message)
                reply += chunk
        return bytes(reply)
