"""Stores' processes, used again: one takes far longer to start than to load a test's graph."""

import contextlib
import sys

import pytest

from pytest_okn.graph.source import QueryError
from pytest_okn.util.errors import InputError
from pytest_okn.util.processes import guarded_process


class StorePool:
    """Stands in for ``guarded_process`` in a store's worker, which loads its graph on starting."""

    def __init__(self):
        self._idle = []

    @contextlib.contextmanager
    def process(self, command):
        if self._idle:
            ending, process = self._idle.pop()
        else:
            ending = contextlib.ExitStack()
            process = ending.enter_context(guarded_process(command))
        try:
            yield process
        finally:
            if process.poll() is None and _leaves_it_idle(sys.exception()):
                self._idle.append((ending, process))
            else:
                ending.close()

    def close(self):
        while self._idle:
            self._idle.pop()[0].close()


def _leaves_it_idle(error):
    """Return whether a worker that stops during ``error`` has had the reply to its last request."""
    if isinstance(error, QueryError):
        return error.fault.kind == "bad-query"
    return isinstance(error, InputError | pytest.UsageError | None)
