"""Rules about functions whose result the question does not decide.

Where a function can be harmless, the key runs again with another choice in its place.
"""

import re
from collections.abc import Iterable
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple
from typing import Self

from pytest_okn.checks.context import KeyRunner
from pytest_okn.checks.findings import Finding
from pytest_okn.core.table import INTEGER_TYPES
from pytest_okn.core.table import Table
from pytest_okn.core.table import is_numeric
from pytest_okn.graph.keys import Drift
from pytest_okn.graph.keys import Key
from pytest_okn.graph.source import SparqlError
from pytest_okn.kinds.rows.compare.strict import are_equal
from pytest_okn.kinds.rows.record import RowsRecord
from pytest_okn.query.nodes import FunctionCall
from pytest_okn.query.nodes import Literal
from pytest_okn.query.nodes import Node
from pytest_okn.query.nodes import cast
from pytest_okn.query.tree import Tree
from pytest_okn.query.uses import ROUNDING
from pytest_okn.query.uses import roundings
from pytest_okn.tables.numbers import exact_value
from pytest_okn.util.text import one_line

_VARYING = {
    "NOW": "Put a fixed date in its place, and state that date in the summary.",
    "RAND": "Choose the rows by an ORDER BY that the summary states.",
    "UUID": "Take it out: no agent can reproduce its value.",
    "STRUUID": "Take it out: no agent can reproduce its value.",
}

_COUNTS = ("zero", "one", "two", "three", "four", "five", "six")
_NOISE = Decimal("1e-3")  # of the last place kept: a float has few digits
_FLAGS = re.IGNORECASE | re.VERBOSE
_PLACES = re.compile(
    rf"""\b(?P<count>[0-9]|{"|".join(_COUNTS)})[ -]?
    (?: decimals?\b(?!\ (?:degree|number)) | d\.?p\b | (?:digit|place)s?\ after\ the )
    | \bto\ (?P<bare>[0-9]|{"|".join(_COUNTS)})\ places?\b""",
    _FLAGS,
)
_WHOLE = re.compile(
    r"\b(?: whole\ numbers? | (?:an|nearest|to|as)\ integers? | (?:no|without)\ decimals? )\b",
    _FLAGS,
)
_OTHER = re.compile(
    r"""\b(?: decimal\ places? | significant\ (?:digit|figure)s? | sig\.?\ figs? | to\ \w+\ digits
    | (?:to|the)\ nearest\ (?:[0-9.]+|whole|(?:ten|hundred|thousand|million)(?:th)?)
    | to\ the\ nearest\ (?:percent|cent|euro|dollar|year|day|hour|minute|second|\w*met(?:re|er))
    | (?:round(?:ed)?|(?:give|report|return)\ (?:it|them|each|both))\ to\ the\ nearest
    | round(?:ed)?\ [^.?]*?\ to\ the\ nearest | to\ the\ cent
    | (?:whole|full|completed?)\ (?:unit|year|month|week|day|hour|minute)s | whole\ percent\w*
    | (?:to|in)\ whole | (?:which|what|each|every|per|by|its|their)\ (?:decade|centur)\w*
    | the\ (?:decade|century) )\b
    | [,(]\s*to\ the\ nearest\b""",
    _FLAGS,
)
# Not "the first round" or "the floor area".
_ROUNDED = re.compile(
    r"""\b(?: round(?:ed|ing) | truncat\w+ | floored | (?:floor|ceiling)\ of )\b
    | (?:^|[.,;?(]\s*|\b(?:and|please)\ )round\b(?![ -]trip)""",
    _FLAGS,
)
_DIRECTED = re.compile(r"\b(?:down|up|downwards?|upwards?|truncat\w+|floor\w*|ceiling)\b", _FLAGS)


class Precision(NamedTuple):
    """The rounding that a summary asks for."""

    places: set[int]  # each number of decimal places that is named
    is_other: bool  # it is put in another way, such as "to the nearest ten"
    says_rounded: bool
    is_directed: bool  # up or down, and not to the nearest

    @classmethod
    def asked_in(cls, summary: str) -> Self:
        counts = (match["count"] or match["bare"] for match in _PLACES.finditer(summary))
        places = {int(n) if n.isdigit() else _COUNTS.index(n.lower()) for n in counts}
        places |= {0} if _WHOLE.search(summary) else set()
        is_other = not places and bool(_OTHER.search(summary))
        return cls(
            places, is_other, bool(_ROUNDED.search(summary)), bool(_DIRECTED.search(summary))
        )

    def problem(self, key: Table, exact: Table | None) -> str | None:
        """Return how the key's rounding departs from the summary, or None if it does not.

        ``exact`` is the key without its rounding, or None if that failed.
        """
        if not (self.places or self.says_rounded):
            return "and the summary does not say so"
        if exact is None or len(exact.rows) != len(key.rows):
            return None
        columns = ((_numbers(key, at), _numbers(exact, at)) for at in range(len(key.columns)))
        for rounded, values in columns:
            places = self.places or {0}  # "rounded" alone means to whole numbers
            if rounded != values and not any(self._gives(rounded, values, n) for n in places):
                if self.places or all(map(_is_whole, rounded)):
                    return "but not as the summary says"
                return "and the summary does not say to how many places"
        return None

    def _gives(self, rounded: list[Decimal], values: list[Decimal], places: int) -> bool:
        step = Decimal(1).scaleb(-places)
        reach = step if self.is_directed else step / 2
        return len(rounded) != len(values) or all(
            _is_whole(one / step) and abs(one - value) <= reach * (1 + _NOISE)
            for one, value in zip(rounded, values, strict=True)
        )


def _numbers(table: Table, at: int) -> list[Decimal]:
    """Return a column's finite numbers, sorted. Rounding keeps the order, so two lists pair up."""
    cells = (cell for row in table.rows if (cell := row[at]) and is_numeric(cell.datatype))
    values = (exact_value(cell.value) for cell in cells)
    return sorted(Decimal(value) for value in values if isinstance(value, int | Decimal))


def _is_whole(number: Decimal) -> bool:
    return abs(number - number.to_integral_value()) <= _NOISE


class FunctionRules:
    """Checks the functions that one key calls."""

    def __init__(self, record: RowsRecord, tree: Tree, key: Key, context: KeyRunner) -> None:
        self._record = record
        self._tree = tree
        self._key = key
        self._context = context
        self._named = tree.root.calls

    def check(self) -> Iterator[Finding]:
        yield from self._check_rounding()
        yield from self._check_concat()
        yield from self._check_sample()
        for name, remedy in _VARYING.items():
            if self._named(name):
                yield Finding(
                    rule="key-varies",
                    problem=f"the key uses {name}, so its rows can change from run to run",
                    remedy=remedy,
                )

    def _check_rounding(self) -> Iterator[Finding]:
        used = roundings(self._tree.root)
        asked = Precision.asked_in(self._record.summary)
        if not used or asked.is_other:
            return
        exact = self._run((call, _unrounded(call)) for call in used)
        # FLOOR and its kin also sort values into bands, of which there are then fewer.
        are_bands = exact and len(exact.rows) != len(self._key.rows)
        if self._agree(self._key, exact) or (are_bands and not self._named(*ROUNDING)):
            return
        if problem := asked.problem(self._key.table, exact.table if exact else None):
            yield Finding(
                rule="key-rounds",
                problem=f"the key rounds, {problem}",
                details=_differences(("rounded", self._key), ("exact", exact)),
                remedy='Take the rounding out, or ask for it, as in "to 2 decimal places".',
            )

    def _check_concat(self) -> Iterator[Finding]:
        """Run the key with another separator, which matters only if a group has two values."""
        used = self._named("GROUP_CONCAT")
        others = ((call, replace(call, separator=Literal(" ~okn~ "))) for call in used)
        if used and not self._agree(self._key, self._run(others)):
            yield Finding(
                rule="key-concat",
                problem="the key joins values with GROUP_CONCAT, in an order that the engine picks",
                remedy="Return one row for each value, or a count of them.",
            )

    def _check_sample(self) -> Iterator[Finding]:
        if not (used := self._named("SAMPLE")):
            return
        least, most = (
            self._run((call, replace(call, function=end)) for call in used)
            for end in ("MIN", "MAX")
        )
        if not self._agree(least, most):
            yield Finding(
                rule="key-sample",
                problem="the key uses SAMPLE, so the engine chooses among a group's values",
                details=_differences(("either", least), ("or", most)),
                remedy="Use MIN or MAX and say so in the summary, or return every value.",
            )

    def _run(self, swaps: Iterable[tuple[Node, Node]]) -> Key | None:
        """Run the key's query with each ``(old, new)`` in ``swaps`` applied, or None on failure."""
        try:
            return self._context.run(self._tree.replace_all((a, [b]) for a, b in swaps).text)
        except SparqlError:
            return None

    def _agree(self, one: Key | None, other: Key | None) -> bool:
        if one is None or other is None:
            return False
        return are_equal(one.table, other.table, tolerance=self._record.tolerance)


def without_rounding(tree: Tree) -> str:
    """Return the query with each of its roundings taken out."""
    return tree.replace_all((call, [_unrounded(call)]) for call in roundings(tree.root)).text


def _unrounded(call: FunctionCall) -> Node:
    """Return what a call rounds. A cast to an integer may read text, so it stays a cast."""
    if not call.arguments:
        return call
    return cast("decimal", call.arguments[0]) if call.name in INTEGER_TYPES else call.arguments[0]


def _differences(first: tuple[str, Key | None], second: tuple[str, Key | None]) -> list[str]:
    """Show, for each of two results, a row that only it has."""
    (first_name, one), (second_name, other) = first, second
    if one is None or other is None:
        return []
    drift = Drift.between(one, other)
    sides = ((first_name, drift.gone), (second_name, drift.new))
    return [f"{name:<7} {one_line(' '.join(rows[0]))}" for name, rows in sides if rows]
