"""The extra queries that explain one miss. One that fails proves nothing, and is no error."""

import contextlib
from collections.abc import Callable
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from typing import TypeVar
from typing import cast

from pytest_okn.core.stored import FORMAT
from pytest_okn.core.stored import DamagedFile
from pytest_okn.core.stored import Stored
from pytest_okn.core.table import Table
from pytest_okn.core.table import format_term
from pytest_okn.core.table import parse_term
from pytest_okn.graph.prober import OutOfBudget
from pytest_okn.graph.prober import Probe
from pytest_okn.graph.prober import ProbeBudget
from pytest_okn.graph.prober import ProbeCache
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.readonly import refuse_service
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.query.tree import Tree
from pytest_okn.util.files import locked
from pytest_okn.util.files import write_atomically
from pytest_okn.util.secrets import redact_json
from pytest_okn.util.text import one_line

T = TypeVar("T")

SECONDS_FOR_A_MISS = 30.0

_SECONDS_FOR_A_PROBE = 4.0  # beside a few times what the key took


def budget_for_a_miss(probes: int, key_duration_s: float) -> ProbeBudget:
    """Return the limits on diagnosing one wrong answer: ``probes`` queries, and their time.

    Each query may take a few seconds more than three times what the key's query took.
    """
    each_s = _SECONDS_FOR_A_PROBE + 3 * key_duration_s
    return ProbeBudget(probes, SECONDS_FOR_A_MISS, each_s=each_s, queries_option="--okn-probes")


def first_rows(tree: Tree, rows: int) -> str:
    """Return a query for no more than that many of the tree's rows."""
    query = tree.query
    is_short = query.is_ask or (query.limit is not None and query.limit <= rows)
    return tree.alone(query if is_short else replace(query, limit=rows))


class ProbeLog(Stored):
    """What the probes of one miss showed, each under a hash of what it asked."""

    probes: dict[str, Probe]


@contextlib.contextmanager
def cache_in(path: Path | None) -> Iterator[ProbeCache]:
    """Yield a cache of diagnostic queries' results, loaded from ``path`` and saved there after.

    The file is locked meanwhile, so that another process with the same wrong answer waits and sends
    no queries of its own.
    """
    cache = ProbeCache()
    with contextlib.ExitStack() as stack:
        if path:
            with contextlib.suppress(OSError, DamagedFile):  # a full disk, or no log yet
                stack.enter_context(locked(path.parents[1] / ".locks" / path.name))
                cache.known = ProbeLog.load(path).probes
        before = len(cache.known)
        yield cache
        if path and len(cache.known) > before:
            text = ProbeLog(format=FORMAT, probes=cache.known).model_dump_json(exclude_unset=True)
            with contextlib.suppress(OSError):
                write_atomically(path, redact_json(text), durable=False)


class NoAnswer(Exception):
    """A probe failed, or may not be sent."""


class Probes:
    """Sends one miss's probes within its bounds, and remembers what cut the search short."""

    def __init__(self, prober: Prober) -> None:
        self._prober = prober
        self.first_check: tuple[str, Callable[[Table], bool]] | None = None  # or no other is sent
        self.stopped: str | None = None  # why no more can be sent
        self.failed: str | None = None  # why one that was sent gave no result
        self.gave_up: str | None = None  # why a detector left some of its own unsent
        self.has_no_graph = False  # whether they stopped for want of the key's graphs

    @property
    def count(self) -> int:
        return self._prober.count

    @property
    def per_search(self) -> int:
        """How many edited queries one search may run. All but the likeliest few seldom succeed."""
        return max(int(self._prober.budget.queries) // 8, 6)

    def has_spent(self, share: float) -> bool:
        """Return whether ``share`` of the allowed queries or time is spent, or no more can be sent.

        A limit that was reached is noted in ``gave_up``.
        """
        why = self._prober.limit_reached(share)
        self.gave_up = why or self.gave_up
        return bool(why or self.stopped)

    def ask(self, query: str, name: str, read: Callable[[Table], T]) -> T | None:
        """Run ``query``, and return ``read`` of its rows, or None if it fails or may not be sent.

        The value is cached under ``name`` and the query, so it must be plain JSON.
        """
        if self.first_check:
            (first, passes), self.first_check = self.first_check, None
            if not self.ask(first, "is the key", passes) and not self.stopped:
                self.stopped, self.has_no_graph = "these graphs do not give the key's rows", True
        if self.stopped:
            return None
        try:
            refuse_service(query)  # a part of it may be the agent's
            return cast(T, self._prober.finding(query, name, cast(Any, read)))
        except OutOfBudget as error:
            self.stopped = str(error)
        except EndpointError as error:
            self.stopped = f"the graph could not be asked: {one_line(str(error), 200)}"
            self.has_no_graph = True
        except QueryError as error:
            why = one_line(str(error), 200).partition(". ")[0]  # the rest advises an agent
            self.failed = self.failed or f"a probe failed: {why}"
        return None

    def finds_any(self, query: str) -> bool | None:
        """Return whether a query has a row, or None if that is unknown."""
        return self.ask(f"{query} LIMIT 1", "any", lambda table: bool(table.rows))

    def count_rows(self, tree: Tree) -> int | None:
        """Return how many rows a query has, or None if that is unknown."""

        def number(table: Table) -> int:
            return sum(int(t.value) for t, *_ in table.rows if t and t.value.isdecimal())

        counting = tree.asking("(COUNT(*) AS ?okn_n)", replace(tree.query, dataset=()))
        return self.ask(counting, "count", number)

    def select(self, query: str) -> Table:
        """Return the rows of a query that has only a few, or raise ``NoAnswer``."""
        rows = self.ask(query, "rows", lambda table: [[*map(format_term, r)] for r in table.rows])
        if rows is None:
            raise NoAnswer
        return Table((), [tuple(map(parse_term, row)) for row in rows])
