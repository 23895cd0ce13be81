"""The extra queries that explain one miss. One that fails proves nothing, and is no error."""

import contextlib
from collections.abc import Callable

from pytest_okn.core.table import Table
from pytest_okn.graph.prober import OutOfBudget
from pytest_okn.graph.prober import ProbeBudget
from pytest_okn.graph.prober import Prober
from pytest_okn.graph.readonly import refuse_service
from pytest_okn.graph.source import EndpointError
from pytest_okn.graph.source import QueryError
from pytest_okn.util.text import one_line

LOCAL_PROBES = 100
REMOTE_PROBES = 10
SECONDS_FOR_A_MISS = 30.0

_SECONDS_FOR_A_PROBE = 4.0  # beside a few times what the key took


def budget_for_a_miss(probes: int, key_duration_s: float) -> ProbeBudget:
    """Return what one miss may spend: so many probes, each about as slow as the key at most."""
    each_s = _SECONDS_FOR_A_PROBE + 3 * key_duration_s
    return ProbeBudget(probes, SECONDS_FOR_A_MISS, each_s=each_s, queries_option="--okn-probes")


class NoAnswer(Exception):
    """A probe failed, or may not be sent."""


class Probes:
    """One miss's prober, which remembers why it had to stop."""

    def __init__(self, prober: Prober) -> None:
        self._prober = prober
        self._check: tuple[str, Callable[[Table], bool]] | None = None
        self._gave_up = False
        self.stopped: str | None = None  # why one more was wanted, and not sent
        self.has_no_graph = False  # whether that was for want of the key's graphs

    @property
    def count(self) -> int:
        return self._prober.count

    @property
    def left(self) -> int:
        return 0 if self.stopped else int(self._prober.budget.queries) - self.count

    def require(self, query: str) -> Table:
        """Return a query's rows, or raise ``NoAnswer``."""
        if self._check:
            (first, passes), self._check = self._check, None
            if not ((table := self.select(first)) and passes(table)) and not self.stopped:
                self.stopped, self.has_no_graph = "these graphs do not give the key's rows", True
        try:
            if not self.has_no_graph:
                refuse_service(query)  # a part of it may be the agent's
                return self._prober.select(query)
        except OutOfBudget as error:
            self.stopped = str(error)
        except EndpointError as error:
            self.stopped = f"the graph could not be asked: {one_line(str(error), 200)}"
            self.has_no_graph = True
        except QueryError:
            pass
        raise NoAnswer

    def select(self, query: str) -> Table | None:
        """Return a query's rows, or None if it failed or may not be sent."""
        with contextlib.suppress(NoAnswer):
            return self.require(query)
        return None

    def finds_any(self, query: str) -> bool | None:
        """Return whether a query has a row, or None if that is unknown."""
        table = self.select(f"{query} LIMIT 1")
        return None if table is None else bool(table.rows)

    def check_first(self, query: str, passes: Callable[[Table], bool]) -> None:
        """Before any other probe, send ``query``; and no more unless its result passes."""
        self._check = (query, passes)

    def give_up(self) -> None:
        """Note that a search was cut short, to leave probes for the next."""
        self._gave_up = True

    @property
    def bound_hit(self) -> str | None:
        """Why the search was not carried to its end, if it was not."""
        out_of_probes = f"it reached --okn-probes {self._prober.budget.queries:.0f}"
        return self.stopped or (out_of_probes if self._gave_up else None)
