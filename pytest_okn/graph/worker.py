"""The process that holds a pyoxigraph store, seen from outside.

pyoxigraph cannot interrupt a query, so one that runs too long is ended with its process.
"""

import contextlib
import json
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping

from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.errors import InputError
from pytest_okn.util.processes import guarded_process
from pytest_okn.util.processes import talk

_COMMAND = (sys.executable, "-P", "-m", "pytest_okn.graph.engine")
_PATIENCE = 4  # a process that gets less than one part in so many of a core is starved
_SHORTEST_STARVATION_S = 1.0  # any machine can stall for less


class Worker:
    """A child process that holds a store, and is restarted when next needed.

    Requests and replies are lines; see ``engine.py``.
    """

    def __init__(self, contents: Mapping[str, object]) -> None:
        self._contents = contents
        self._lock = threading.RLock()
        self._running = contextlib.ExitStack()
        self._process: subprocess.Popen[bytes] | None = None
        self._cpu_s = 0.0  # that the process had used at its last reply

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
        """Send a request, and return the JSON of its reply. Raises ``QueryError``."""
        with self._lock:
            self.start()
            return self._exchange(request, deadline)

    def work(self, request: Mapping[str, object], cpu_s: float, deadline: Deadline | None) -> bytes:
        """Have the store's process answer a request in ``cpu_s`` of CPU time. Return the reply.

        Unlike a limit on elapsed time, that is not used up by a busy machine. Raise
        ``EndpointError`` if the wait ran out while the process was starved of CPU.
        """
        with self._lock:
            self.start()
            process, started = self._process, time.monotonic()
            assert process
            patience = Deadline.after(cpu_s * _PATIENCE)
            before_s = _ended_childrens_cpu_s() + self._cpu_s
            try:
                return self._exchange(
                    {**request, "cpu_s": cpu_s}, min(deadline or patience, patience)
                )
            except QueryError as error:
                if process.returncode == -signal.SIGPROF:
                    message = f"The query was stopped after {cpu_s:.3g} s."
                    raise QueryError("timeout", message) from error
                waited_s, used_s = time.monotonic() - started, _ended_childrens_cpu_s() - before_s
                is_starved = waited_s > max(used_s * _PATIENCE, _SHORTEST_STARVATION_S)
                if error.fault.kind == "timeout" and is_starved:
                    message = (
                        f"The machine is too busy: in {waited_s:.3g} s, the store had "
                        f"{max(used_s, 0):.1f} s of processor time."
                    )
                    raise EndpointError("server-hung", message) from error
                raise

    def stop(self) -> None:
        self._process = None
        self._running.close()

    def _exchange(self, request: Mapping[str, object], deadline: Deadline | None) -> bytes:
        try:
            cpu_s, status, body = self._round_trip(request, deadline).split(b" ", 2)
        except BaseException:
            self.stop()  # or its late reply would answer the next query
            raise
        self._cpu_s = float(cpu_s)
        if status != b"ok":
            raise QueryError(status.decode(), json.loads(body))
        return body

    def _round_trip(self, request: Mapping[str, object], deadline: Deadline | None) -> bytes:
        assert self._process
        allowed_s = deadline.remaining if deadline else None
        reply, line = bytearray(), json.dumps(request).encode() + b"\n"
        try:
            for chunk in talk(self._process, line, deadline, is_last=False):
                reply += chunk
                if reply.endswith(b"\n"):
                    return bytes(reply)
        except TimeoutError:
            raise QueryError("timeout", f"The query was stopped after {allowed_s:.3g} s.") from None
        message = "The store ran out of memory or stack. Ask for less at a time."
        raise QueryError("too-heavy", message)


def _ended_childrens_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
