"""Extra queries that explain a miss: bounded, stored, and shared between a run's episodes."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_okn.core.stored import DamagedFile
from pytest_okn.core.stored import Stored
from pytest_okn.core.table import Table
from pytest_okn.core.table import format_term
from pytest_okn.core.table import parse_term
from pytest_okn.sparql.readonly import refuse_service
from pytest_okn.sparql.readonly import require_table_query
from pytest_okn.sparql.source import QueryError
from pytest_okn.sparql.source import Source
from pytest_okn.sparql.source import SparqlError
from pytest_okn.util.deadline import Deadline
from pytest_okn.util.files import locked
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import counted
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line

LOCAL_PROBES = 100
REMOTE_PROBES = 10
SECONDS_FOR_A_MISS = 30.0

_SECONDS_FOR_A_PROBE = 4.0  # beside a few times what the key took
_MOST_REMEMBERED = 2000


class Probe(Stored):
    query: str
    duration_s: float
    columns: list[str] = []
    rows: list[list[str]] = []  # SPARQL terms
    failure: str | None = None  # the query's own fault, such as taking too long


class ProbeStore:
    """Runs each query once. Without a folder, it only remembers."""

    def __init__(self, source: Source, folder: Path | None, key_duration_s: float) -> None:
        self._source = source
        self._folder = folder
        self._timeout = _SECONDS_FOR_A_PROBE + 3 * key_duration_s
        self._known: dict[str, Probe] = {}

    def get(self, query: str) -> Probe:
        """Raises ``SparqlError`` for an outage, which says nothing of the query."""
        if query not in self._known:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            self._known[query] = self._stored(query) if self._folder else self._run(query)
        return self._known[query]

    def _stored(self, query: str) -> Probe:
        assert self._folder
        path = self._folder / f"{digest(query)}.json"
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):  # a full disk only costs the sharing
                stack.enter_context(locked(self._folder.parent / ".locks" / path.name))
            with contextlib.suppress(DamagedFile):  # absent, too
                return Probe.load(path)
            probe = self._run(query)
            with contextlib.suppress(OSError):
                write_atomically(path, redact_json(probe.model_dump_json()), overwrite=False)
        return probe

    def _run(self, query: str) -> Probe:
        started = time.monotonic()
        found: dict[str, Any]
        try:
            require_table_query(query)
            refuse_service(query)
            self._source.open()
            started = time.monotonic()
            table = self._source.select(query, Deadline.after(self._timeout))
            rows = [list(map(format_term, row)) for row in table.rows]
            found = {"columns": table.columns, "rows": rows}
        except QueryError as error:
            found = {"failure": str(error)}
        return Probe(query=query, duration_s=round(time.monotonic() - started, 3), **found)


class Probes:
    """What one miss may spend.

    A stored probe is charged as if it had been sent. So a diagnosis depends neither on which
    episode came first nor on whether the graph is still there.
    """

    def __init__(self, store: ProbeStore, most: int) -> None:
        self._store = store
        self._most = most
        self._asked: dict[str, Table | None] = {}
        self._spent_s = 0.0
        self._gave_up = False
        self._check: tuple[str, Callable[[Table], bool]] | None = None
        self._out_of_probes = f"the bound of {counted(most, 'probe')} was hit (--okn-probes)"
        self.stopped: str | None = None  # why one more was wanted, and not sent

    @property
    def count(self) -> int:
        return len(self._asked)

    @property
    def left(self) -> int:
        return 0 if self.stopped else self._most - self.count

    def select(self, query: str) -> Table | None:
        """None if the query failed, or may not be sent."""
        if self._check:
            (first, passes), self._check = self._check, None
            if not ((table := self.select(first)) and passes(table)):
                self.stopped = self.stopped or "these graphs do not give the key's rows"
        if query in self._asked or self._must_stop():
            return self._asked.get(query)
        try:
            probe = self._store.get(query)
        except SparqlError as error:
            self.stopped = f"the graph could not be asked: {one_line(str(error), 200)}"
            return None
        self._spent_s += probe.duration_s
        rows = [tuple(map(parse_term, row)) for row in probe.rows]
        self._asked[query] = None if probe.failure else Table(tuple(probe.columns), rows)
        return self._asked[query]

    def check_first(self, query: str, passes: Callable[[Table], bool]) -> None:
        """Before any other probe, send ``query``; and no more unless its result passes."""
        self._check = (query, passes)

    def finds_any(self, query: str) -> bool | None:
        table = self.select(f"{query} LIMIT 1")
        return None if table is None else bool(table.rows)

    def give_up(self) -> None:
        """Note that a search was cut short, to leave probes for the next."""
        self._gave_up = True

    @property
    def bound_hit(self) -> str | None:
        """Why the search was not carried to its end, if it was not."""
        return self.stopped or (self._out_of_probes if self._gave_up else None)

    def _must_stop(self) -> bool:
        if not self.stopped and self.count >= self._most:
            self.stopped = self._out_of_probes
        elif not self.stopped and self._spent_s >= SECONDS_FOR_A_MISS:
            self.stopped = f"the bound of {SECONDS_FOR_A_MISS:g} s of probes was hit"
        return bool(self.stopped)
