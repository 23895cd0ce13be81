"""Queries that the product sends for itself: to explain a miss, check a key or look for cases.

A prober keeps them within a budget, and sends each only once.
"""

import contextlib
import functools
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from typing import NamedTuple

from pydantic import JsonValue

from pytest_okn.core.stored import DamagedFile
from pytest_okn.core.stored import Stored
from pytest_okn.core.table import Table
from pytest_okn.core.table import format_term
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.graph.source import Remote
from pytest_okn.graph.source import Source
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.files import locked
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line

_MOST_REMEMBERED = 2000
_MOST_SHARED_ROWS = 20_000
_MOST_HEAVY_QUERIES = 3  # that a gentle prober sends to an endpoint
_HEAVY = ("timeout", "too-heavy")


class Probe(Stored):
    """A query, and what came of it."""

    query: str = ""  # left out beside ``showed``, which is far shorter
    duration_s: float
    columns: list[str] = []
    rows: list[list[str]] = []  # SPARQL terms
    showed: JsonValue = None  # in place of the table, if only this much of it was wanted
    failure: str | None = None  # the query's own fault, such as taking too long
    failure_kind: str = "bad-query"

    @functools.cached_property
    def table(self) -> Table:
        return Table.of_stored(self.columns, self.rows)


class ProbeCache:
    """Remembers probes. With a folder, it shares them between a run's processes and its resumes."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self.known: dict[str, Probe] = {}

    def get(self, query: str, send: Callable[[], Probe]) -> Probe:
        """Return the cached outcome of ``query``, calling ``send`` only if no process has yet."""
        if query not in self.known:
            if len(self.known) >= _MOST_REMEMBERED:
                self.known.clear()
            self.known[query] = self._stored(self._folder, query, send) if self._folder else send()
        return self.known[query]

    def _stored(self, folder: Path, query: str, send: Callable[[], Probe]) -> Probe:
        path = folder / f"{digest(query)}.json"
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):  # a full disk only costs the sharing
                stack.enter_context(locked(folder.parent / ".locks" / path.name))
            with contextlib.suppress(DamagedFile):  # or absent
                return Probe.load(path)
            probe = send()
            with contextlib.suppress(OSError):
                text = redact_json(probe.model_dump_json())
                write_atomically(path, text, overwrite=False, durable=False)
        return probe


class SharedLookUps(ProbeCache):
    """The cache for what a run's keys ask about their values, since many keys ask the same.

    It lasts for the whole run, so its size is bounded. It keeps no failure: the next key may have
    more time, or better luck.
    """

    def get(self, query: str, send: Callable[[], Probe]) -> Probe:
        sizes = (len(each.rows) for each in self.known.values())
        if query not in self.known and sum(sizes) > _MOST_SHARED_ROWS:
            self.known.clear()
        if (probe := super().get(query, send)).failure is not None:
            del self.known[query]
        return probe


class ProbeBudget(NamedTuple):
    """What one prober may spend."""

    queries: float = math.inf
    query_s: float = math.inf  # the queries' own times, summed
    wall_s: float = math.inf  # from the prober's start
    work_s: float = math.inf  # likewise, but stopping early enough for the caller to finish in it
    each_s: float | None = None  # for one query, if it is less than the source allows
    # For a long search of someone's endpoint: the least pause between two queries. Such a prober
    # also rests for as long as it worked, and gives up at an outage or a few heavy queries.
    pause_s: float | None = None
    queries_option: str = "--max-queries"  # that a message names as the way to raise the limit


class OutOfBudget(Exception):
    """No more queries may be sent. It is no ``SparqlError``, so no query is blamed for it."""


class Prober:
    """A source with a budget and a cache.

    A probe from the cache is charged as if it had been sent, but only once. So what a prober finds
    depends neither on which process came first, nor on whether the graph is still there.
    """

    def __init__(
        self, source: Source, budget: ProbeBudget | None = None, cache: ProbeCache | None = None
    ) -> None:
        self.name = source.name
        self.budget = budget = budget or ProbeBudget()
        self._source = source
        self._cache = cache or ProbeCache()
        self._asked: set[str] = set()
        self._spent_s = 0.0
        self._slowest_s = 0.0
        self._started = time.monotonic()
        self._deadline = Deadline.after(budget.wall_s)
        self._is_gentle = budget.pause_s is not None
        self._rested = Deadline.after(0)
        self._heavy = 0

    @property
    def count(self) -> int:
        """How many distinct queries have counted against the budget, cached ones included."""
        return len(self._asked)

    @property
    def seconds(self) -> float:
        """The time since the prober was made."""
        return time.monotonic() - self._started

    def select(self, query: str, deadline: Deadline | None = None) -> Table:
        """Return a query's rows. Raises ``SparqlError`` or ``OutOfBudget``."""
        return self.probe(query, deadline).table

    def probe(self, query: str, deadline: Deadline | None = None) -> Probe:
        """Run a query within the budget, unless it is cached. Return its rows and its duration."""
        return self._charged(query, functools.partial(self._send, query, deadline))

    def finding(self, query: str, name: str, read: Callable[[Table], JsonValue]) -> JsonValue:
        """Return what ``read`` makes of a query's rows, and cache that in place of the rows.

        ``name`` identifies ``read`` in the cache. Its time counts against the budget as well.
        """
        send = functools.partial(self._send, query, None, read)
        return self._charged(digest(name, query), send).showed

    def _charged(self, name: str, send: Callable[[], Probe]) -> Probe:
        if is_new := name not in self._asked:
            self.require_more()
        started = time.monotonic()
        probe = self._cache.get(name, send)
        self._slowest_s = max(self._slowest_s, time.monotonic() - started)
        if is_new:
            self._asked.add(name)
            self._spent_s += probe.duration_s
        if probe.failure is not None:
            raise QueryError(probe.failure_kind, probe.failure)
        return probe

    def limit_reached(self, share: float = 1) -> str | None:
        """Return a message if the budget of queries or of time is used up, or else None.

        With ``share``, only that fraction of the budget may be used.
        """
        budget = self.budget
        if self.count >= share * budget.queries:
            return f"it reached {budget.queries_option} {budget.queries:.0f}"
        needed_s = self._reserve_s + self.seconds + self._slowest_s
        if self._spent_s >= share * budget.query_s or needed_s >= share * budget.work_s:
            return f"it reached its {min(budget.query_s, budget.work_s):g} s of queries"
        return None

    @functools.cached_property
    def _reserve_s(self) -> float:
        """The seconds of budget to hold back: twice what the caller took before its first query.

        Diagnosing a wrong answer spends that time on comparing the tables, and grading compares
        them twice more.
        """
        return 2 * self.seconds

    def require_more(self) -> None:
        """Raise ``OutOfBudget`` if the budget of queries or of time allows no new query."""
        if why := self.limit_reached():
            raise OutOfBudget(why)
        if self._heavy >= _MOST_HEAVY_QUERIES:
            raise OutOfBudget(f"{self._heavy} queries were too heavy for the endpoint")
        self._require_time()

    def _require_time(self) -> None:
        if self._deadline.passed:
            raise OutOfBudget(f"it reached --max-seconds {self.budget.wall_s:g}")

    def _send(
        self,
        query: str,
        deadline: Deadline | None,
        read: Callable[[Table], JsonValue] | None = None,
    ) -> Probe:
        """Send a query, and return what to cache: its rows, ``read`` of its rows, or its error.

        An outage is raised and not cached, since it says nothing of the query.
        """
        is_paced = self._is_gentle and isinstance(self._source, Remote)
        self._source.open()
        if is_paced:
            time.sleep(min(self._rested, self._deadline).remaining)
        self._require_time()
        own = Deadline.after(self.budget.each_s or math.inf)
        limit = min(deadline or own, own, self._deadline)
        started, found = time.monotonic(), dict[str, Any]()
        try:
            table = self._source.select(query, limit if limit.at < math.inf else None)
            if read:
                found = {"showed": read(table)}
            else:
                rows = [[*map(format_term, row)] for row in table.rows]
                found = {"query": query, "columns": table.columns, "rows": rows}
        except EndpointError as error:
            self._require_time()
            if not self._is_gentle:
                raise
            raise OutOfBudget(f"the endpoint failed: {one_line(str(error)).rstrip('.')}") from error
        except QueryError as error:
            self._require_time()
            self._heavy += is_paced and error.fault.kind in _HEAVY
            found = {"query": query, "failure": str(error), "failure_kind": error.fault.kind}
        duration_s = time.monotonic() - started
        if is_paced:
            self._rested = Deadline.after(max(self.budget.pause_s or 0, duration_s))
        return Probe(duration_s=round(duration_s, 3), **found)
