"""Graphs with a budget: a search may send only so many queries, for so long, and at a pace."""

import time
from typing import NamedTuple

from pytest_okn.core.table import Table
from pytest_okn.runs.harness import Harness
from pytest_okn.runs.options import Options
from pytest_okn.sparql.source import EndpointError
from pytest_okn.sparql.source import QueryError
from pytest_okn.sparql.source import Remote
from pytest_okn.sparql.source import Source
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.text import one_line

_MOST_HEAVY_QUERIES = 3  # for a remote endpoint


class Budget(NamedTuple):
    queries: int
    seconds: float
    pause_s: float


class Stop(Exception):
    """The search ends here. It is no SparqlError, so no rule takes it for the candidate's fault."""


class MeteredSource:
    def __init__(self, source: Source, budget: Budget) -> None:
        self._source = source
        self._budget = budget
        self._is_remote = isinstance(source, Remote)
        self._started = time.monotonic()
        self._deadline = Deadline.after(budget.seconds)
        self._rested = Deadline.after(0)
        self._heavy = 0
        self.name, self.timeout = source.name, source.timeout
        self.queries = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def open(self) -> None:
        self._source.open()
        self._rest()  # here, so that the rest is not timed as part of a key

    def close(self) -> None:
        self._source.close()

    def select(self, query: str, deadline: Deadline | None = None) -> Table:
        if self.queries >= self._budget.queries:
            raise Stop(f"it reached --max-queries {self._budget.queries}")
        if self._heavy >= _MOST_HEAVY_QUERIES:
            raise Stop(f"{self._heavy} queries were too heavy for the endpoint")
        self._rest()
        self.require_time()
        self.queries += 1
        started = time.monotonic()
        try:
            return self._source.select(query, min(deadline or self._deadline, self._deadline))
        except EndpointError as error:
            self.require_time()
            raise Stop(f"the endpoint failed: {one_line(str(error)).rstrip('.')}") from error
        except QueryError as error:
            self.require_time()
            self._heavy += self._is_remote and error.fault.kind in ("timeout", "too-heavy")
            raise
        finally:
            if self._is_remote:  # so it works for us half of the time at most
                self._rested = Deadline.after(max(self._budget.pause_s, time.monotonic() - started))

    def require_time(self) -> None:
        if self._deadline.passed:
            raise Stop(f"it reached --max-seconds {self._budget.seconds:g}")

    def _rest(self) -> None:
        time.sleep(min(self._rested, self._deadline).remaining)


class MeteredHarness(Harness):
    source: MeteredSource

    def __init__(self, options: Options, budget: Budget) -> None:
        self._budget = budget
        super().__init__(options)

    def _connect(self) -> Source:
        return MeteredSource(super()._connect(), self._budget)
